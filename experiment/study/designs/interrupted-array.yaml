# Interrupted search among Gabors: the array goes after a few saccades, and a click and a circle say where the target was.
version: 3
factors:
  tilt: {varies: trials, sets: search.array.kinds.target.rotation, levels: [10, 30]}   # degrees, clockwise
blocks:
  - {task: search, trials: 48, cross: [tilt]}
search:
  array:
    size: 24
    placement: scattered
    area_deg: [22, 18]
    item_deg: 1.5
    kinds:                  # each distractor draws its own tilt, with an SD of 3 degrees
      target: {shape: gabor, period_deg: 0.33, contrast: 0.5}
      other: {shape: gabor, period_deg: 0.33, contrast: 0.5, rotation: {normal: [0, 3]}}
  cue_s: 1
  cue_scale: 1              # the cue is the target itself, at its own size
  budgets: {2: 1, 4: 1, 8: 1}   # saccades, in equal shares
