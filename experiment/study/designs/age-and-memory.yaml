# Two age groups with their own time limits; memory sets of 2, 4 and 8, interleaved; two visits.
version: 3
factors:
  age:
    varies: participants
    ask: true               # the operator gives it: --field age=old
    levels:
      young: {}
      old: {foraging: {time_limit_s: 45}}
  memory:
    varies: trials          # equally often in each block, shuffled
    levels:
      two: {foraging: {condition: Two}}
      four: {foraging: {condition: Four}}
      eight: {foraging: {condition: Eight}}
blocks:
  - task: pages
    pages:
      - text: Welcome. This study is about looking for several things at once.
  - task: foraging
    condition: Two
    practice: true
    trials: 6               # at most; it ends when the last two trials average 60 % of the best score
    until: {mean: norm_score, at_least: 0.6, of_last: 2}
  - {task: foraging, trials: 12, cross: [memory]}
  # `run` stops here, and `run --resume` begins the second visit.
  - {task: foraging, trials: 12, cross: [memory], visit: 2}
  - task: questions         # exported as answers.csv
    visit: 2
    questions:
      effort: {text: "How hard was it?", rating: 7, labels: [easy, hard]}
      plan: {text: "Did you look for one kind at a time?", choices: [always, sometimes, never]}
foraging:
  learn: show               # the targets are shown whenever they change, with no recognition test
  conditions:               # each has 32 targets among 105 items
    Two: {values: [4, 4], counts: [16, 16]}
    Four: {values: [4, 4, 4, 4], counts: [8, 8, 8, 8]}
    Eight: {values: [4, 4, 4, 4, 4, 4, 4, 4], counts: [4, 4, 4, 4, 4, 4, 4, 4]}
