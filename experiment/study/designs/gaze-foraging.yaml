# Items are taken by hand in one block, and by looking at them in the other.
version: 3
factors:
  effector:
    varies: blocks
    levels:
      hand: {}
      # Gaze must stay within an item's square. `select_margin_px` allows for the tracker's error.
      gaze: {foraging: {select: gaze, select_dwell_s: 0.1}}
blocks:
  - {task: foraging, condition: colours, trials: 8, cross: [effector]}
foraging:
  learn: show
  placement: scattered      # anywhere, with no overlap; or clumped, by kind
  area_px: [1000, 900]
  item_deg: 1               # converted with the viewing distance in rig.yaml
  shuffle_period_s: null
  max_clicks: null
  goal_points: 16           # the trial ends at this score
  conditions:
    colours:
      targets:
        - {shape: disc, colour: red, count: 8}
        - {shape: disc, colour: lime, count: 8}
      distractors:
        - {shape: disc, colour: blue, count: 8}
        - {shape: disc, colour: yellow, count: 8}
