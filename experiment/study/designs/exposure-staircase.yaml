# Find how long each person needs to see the array for 79 % right, then keep that time.
# It needs no gaze: rig.yaml may say `tracker: none`.
version: 3
staircases:                 # a step shorter after three right answers in a row, and longer after a wrong one
  exposure: {sets: search.show_s, by: correct, start: 1.0, step: 0.05, down: 3, min: 0.05, max: 2.0}
blocks:
  - {task: search, trials: 100, adapt: exposure}
  - {task: search, trials: 100, hold: exposure}   # at the mean of the last six reversals
block_order: fixed
search:
  array:
    size: 8
    placement: ring
    radius_deg: 5
    item_deg: 1.5
    kinds:
      target: {shape: T, rotation: {any_of: [90, 270]}}
      other: {shape: L, rotation: {any_of: [0, 90, 180, 270]}}
  absent_share: 0.5
  mask_s: 0.1               # noise follows the array; the answer may come at any time
  cue: none
  start: centre
  budgets: null
  stop_on_target: false
  answer_keys: {f: present, j: absent}
  reports: []
