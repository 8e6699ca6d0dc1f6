# Which way does the T point? Half the arrays come back in every block.
# It needs no gaze: rig.yaml may say `tracker: none`.
version: 3
factors:
  context:
    varies: trials
    levels:                 # new arrays keep their target's place too, so that only the context differs
      old: {search: {array: {recurs: {name: old, arrays: 8, keep: layout}}}}
      new: {search: {array: {recurs: {name: new, arrays: 8, keep: target_place}}}}
  points_to:
    varies: trials
    levels:                 # the T's stem; an array says nothing of it
      left: {search: {correct_answer: left, array: {kinds: {target: {rotation: 90}}}}}
      right: {search: {correct_answer: right, array: {kinds: {target: {rotation: 270}}}}}
blocks:                     # the column `repetition` counts the 20; analysis.yaml can group them into epochs
  - {task: search, trials: 16, times: 20, cross: [context, points_to]}
search:
  array:
    size: 12
    rows: 6
    columns: 8
    area_deg: [24, 18]
    item_deg: 1.5
    jitter_deg: 0.4
    kinds:
      target: {shape: T}
      other: {shape: L, rotation: {any_of: [0, 90, 180, 270]}}
  cue: none
  start: centre
  budgets: null
  stop_on_target: false
  answer_keys: {left: left, right: right}
  reports: []
