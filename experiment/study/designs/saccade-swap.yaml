# Which way does the gap in the red ring face? During the first saccade it stays, or turns the other way.
# A trial whose change came after the landing has the flag `change_missed_saccade`.
version: 3
factors:
  gap:
    varies: trials
    levels:                 # how it faces before the saccade, and after it; the last is the right answer
      left_stays:
        search:
          correct_answer: left
          array: {kinds: {target: {rotation: 180}}}
          changes: [{when: {saccade: 1}, kinds: [target], set: {rotation: 180}}]
      right_stays:
        search:
          correct_answer: right
          changes: [{when: {saccade: 1}, kinds: [target], set: {rotation: 0}}]
      turns_left:
        search:
          correct_answer: left
          changes: [{when: {saccade: 1}, kinds: [target], set: {rotation: 180}}]
      turns_right:
        search:
          correct_answer: right
          array: {kinds: {target: {rotation: 180}}}
          changes: [{when: {saccade: 1}, kinds: [target], set: {rotation: 0}}]
blocks:
  - {task: search, trials: 80, cross: [gap]}
search:
  array:
    size: 6
    placement: ring
    radius_deg: 9           # a long saccade leaves time for the change
    item_deg: 0.6
    kinds:
      target: {shape: C, colour: red}
      other: {shape: C, rotation: {any_of: [0, 180]}}
  cue: none
  start: centre
  budgets: null
  stop_on_target: false
  answer_keys: {left: left, right: right}
  reports: []
texts:
  search_instructions: |
    Look at the dot to bring up some rings. Then look straight at the red one.

    Which way does its gap face when you look at it? Answer with the left or the right arrow key.
