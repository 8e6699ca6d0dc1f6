# Which way does the line in the odd colour lie? Answers are quicker when the target's colour repeats.
# It needs no gaze: rig.yaml may say `tracker: none`.
version: 3
factors:
  colour:
    varies: trials
    repeat_share: 0.75      # of the trials have the colour of the one before
    levels:
      red: {search: {array: {kinds: {target: {colour: red}, other: {colour: lime}}}}}
      green: {search: {array: {kinds: {target: {colour: lime}, other: {colour: red}}}}}
  history: {repeats: colour}   # `repeat` or `switch`: it follows from the order, and is not crossed
  line:
    varies: trials
    levels:
      upright: {search: {correct_answer: upright}}
      flat: {search: {correct_answer: flat, array: {kinds: {target: {inside: {rotation: 90}}}}}}
blocks:
  - {task: search, trials: 80, times: 2, cross: [colour, line]}
search:
  array:
    size: 6
    placement: ring
    radius_deg: 4
    item_deg: 1.4
    kinds:
      target: {shape: disc, inside: {shape: bar, size_deg: 0.6}}
      other: {shape: disc, inside: {shape: bar, size_deg: 0.6, rotation: {any_of: [0, 90]}}}
  cue: none
  start: centre
  budgets: null
  stop_on_target: false
  answer_keys: {up: upright, left: flat}
  reports: []
