# Take all 20 targets, told apart by colour or by colour and shape; a mistake starts the trial again.
# After Hughes, Statham & Clarke (2024), the 10:10 blocks. It needs no gaze: rig.yaml may say `tracker: none`.
version: 3
blocks:
  - {task: foraging, condition: feature, trials: 10}
  - {task: foraging, condition: conjunction, trials: 10}
foraging:
  learn: show
  rows: 5
  columns: 8
  area_px: [1000, 1000]     # the grid is stretched over this
  item_px: 50
  jitter_px: 30             # each item is moved off its cell's centre by up to this
  shuffle_period_s: null
  max_clicks: null          # the trial ends when no target is left
  time_limit_s: 60
  on_distractor: restart    # with a new array, up to `max_attempts` (5) times; trials.csv has `attempt`
  conditions:
    feature:
      targets:              # numbered as listed, and worth 1 point unless given a `value`
        - {shape: disc, colour: red, count: 10}
        - {shape: disc, colour: lime, count: 10}
      distractors:
        - {shape: disc, colour: blue, count: 10}
        - {shape: disc, colour: yellow, count: 10}
    conjunction:
      targets:
        - {shape: square, colour: red, count: 10}
        - {shape: disc, colour: lime, count: 10}
      distractors:
        - {shape: disc, colour: red, count: 10}
        - {shape: square, colour: lime, count: 10}
