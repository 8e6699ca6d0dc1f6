# Is the target there? Feature, conjunction and configuration search, at three set sizes.
# It needs no gaze: rig.yaml may say `tracker: none`.
version: 3
factors:
  set_size: {varies: trials, sets: search.array.size, levels: [6, 12, 18]}   # numbers, so it has a slope
  target_differs_in:
    varies: blocks
    levels:                 # `target` has one item; the other kinds share the rest equally
      feature: {search: {array: {kinds: {
        target: {shape: bar, colour: red},
        green: {shape: bar, colour: lime}}}}}
      conjunction: {search: {array: {kinds: {
        target: {shape: bar, colour: red},
        green: {shape: bar, colour: lime},
        flat: {shape: bar, colour: red, rotation: 90}}}}}
      configuration: {search: {array: {kinds: {
        target: {shape: T, rotation: {any_of: [90, 270]}},
        other: {shape: L, rotation: {any_of: [0, 90, 180, 270]}}}}}}
blocks:
  - {task: search, trials: 60, cross: [target_differs_in, set_size]}
search:
  array: {rows: 5, columns: 5, area_deg: [20, 20], item_deg: 2, jitter_deg: 0.6}
  absent_share: 0.5         # within each cell; a distractor then takes the target's place
  cue: none                 # each block opens by showing its target
  start: centre
  budgets: null             # any number of saccades
  stop_on_target: false     # looking at the target does not end the search
  answer_keys: {f: present, j: absent}
  reports: []               # nothing is asked afterwards
