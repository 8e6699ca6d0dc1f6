# Which way does the line in the diamond lie? A red distractor draws the eyes, less so where it is frequent.
# The column `first_saccade_to` says which kind the eyes went to first.
version: 3
factors:
  singleton:
    varies: trials
    weights: {absent: 4, frequent: 5, rare: 3}   # of every 12 trials
    levels:                 # places count clockwise from the top
      absent: {search: {array: {kinds: {red: {count: 0}}}}}
      frequent: {search: {array: {kinds: {red: {places: [3]}}}}}
      rare: {search: {array: {kinds: {red: {places: [1, 2, 4, 5, 6, 7, 8]}}}}}
  line:
    varies: trials
    levels:
      upright: {search: {correct_answer: upright}}
      flat: {search: {correct_answer: flat, array: {kinds: {target: {inside: {rotation: 90}}}}}}
blocks:
  - {task: search, trials: 72, times: 3, cross: [singleton, line]}
search:
  array:
    size: 8
    placement: ring
    radius_deg: 5
    places_turn: true       # so the frequent place moves on by one for each participant
    item_deg: 2
    kinds:
      target: {shape: diamond, colour: lime, inside: {shape: bar, size_deg: 1}}
      green: {shape: disc, colour: lime, inside: {shape: bar, size_deg: 1, rotation: {any_of: [0, 90]}}}
      red: {shape: disc, colour: red, count: 1, inside: {shape: bar, size_deg: 1, rotation: {any_of: [0, 90]}}}
  cue: none
  start: centre
  budgets: null
  stop_on_target: false
  time_limit_s: 3           # a deadline for the key
  answer_keys: {up: upright, left: flat}
  reports: []
