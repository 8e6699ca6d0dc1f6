# Search interrupted by time: brief looks alternate with blanks until the participant answers.
# It needs no gaze: rig.yaml may say `tracker: none`.
version: 3
factors:
  look:
    varies: blocks
    levels:
      short: {search: {looks: {on_s: 0.1, off_s: 0.9}}}
      long: {search: {looks: {on_s: 0.5, off_s: 0.9}}}
blocks:
  - {task: search, trials: 20, cross: [look]}
search:
  generated_scenes: 40
  absent_share: 0.5
  budgets: null
  stop_on_target: false
  answer_keys: {f: present, j: absent}   # `answer_time_s - last_look_s` is the time from the latest look
  reports: []
