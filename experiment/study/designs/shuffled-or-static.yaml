# The published foraging task, with and without its shuffles.
version: 3
factors:
  display:                  # becomes a column of trials.csv
    varies: blocks          # one block for each level; their order is balanced over participants
    levels:
      shuffled: {}          # changes nothing, so the items change places every 3 s
      static: {foraging: {shuffle_period_s: null}}
blocks:
  # Four targets worth 2, 4, 8 and 16 points, eight of each. `trials` is for each block.
  - {task: foraging, condition: UnValEqPre, trials: 5, cross: [display]}
