# Half the distractors come a second early, or with the rest. A right answer earns points and a tone.
# It needs a speaker, and no gaze: rig.yaml may say `tracker: none`.
version: 3
factors:
  old_items:
    varies: blocks
    levels:
      early: {search: {array: {kinds: {target: {visible: false}, new: {visible: false}}}}}
      together: {}
blocks:
  - {task: search, trials: 40, cross: [old_items]}
search:
  array:
    size: 16
    rows: 6
    columns: 6
    area_deg: [16, 16]
    item_deg: 1
    kinds:
      target: {text: H, colour: blue}
      new: {text: A, colour: blue}
      old: {text: H, colour: green, count: 8}
  changes:                  # `answer_time_s` runs from when the last kind became visible
    - {when: {time_s: 1}, kinds: [target, new], set: {visible: true}}
  absent_share: 0.5
  cue: none
  start: centre
  budgets: null
  stop_on_target: false
  answer_keys: {f: present, j: absent}
  reports: []
  points: {right: 10, wrong: -5}
sounds:
  right: {pitch_hz: 880, duration_s: 0.1}
