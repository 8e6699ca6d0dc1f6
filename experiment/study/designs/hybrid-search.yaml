# Is any of 1, 2 or 4 remembered objects in the scene? Half the time none is.
# It needs no gaze: rig.yaml may say `tracker: none`.
version: 3
factors:
  memory:
    varies: trials
    levels:                 # so many pictures are cued, and at most one of them is in the scene
      one: {search: {memory_set: 1}}
      two: {search: {memory_set: 2}}
      four: {search: {memory_set: 4}}
blocks:
  - {task: search, trials: 60, cross: [memory]}
search:
  generated_scenes: 60      # no scene is shown twice
  absent_share: 0.5         # within each level
  budgets: null             # any number of saccades
  stop_on_target: false     # looking at the target does not end the search
  answer_keys: {f: present, j: absent}
  reports: []               # nothing is asked afterwards
