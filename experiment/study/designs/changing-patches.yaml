# Patches grow richer and then poorer, in the table's order. Ripe berries are redder on average; some patches have none.
version: 3
blocks:                     # a row for each patch; the column with a setting's path gives its number of targets
  - {task: foraging, condition: berries, table: changing-patches.csv, order: table}
foraging:
  learn: show
  placement: scattered
  area_deg: [18, 18]
  item_deg: 0.8
  shuffle_period_s: null
  max_clicks: null
  time_limit_s: null
  leave: {travel_s: 3}      # the space bar goes on to the next patch
  conditions:
    berries:                # each berry draws its colour from the line on which green is 0 and red is 1
      targets:
        - {shape: disc, colour: {from: green, to: red, normal: [0.7, 0.1]}, count: 10}
      distractors:
        - {shape: disc, colour: {from: green, to: red, normal: [0.45, 0.1]}, count: 20}
