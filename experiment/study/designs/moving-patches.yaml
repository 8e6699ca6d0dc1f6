# Hybrid foraging among moving pictures. Leave a patch at will; the next is near or far.
# It needs no gaze: rig.yaml may say `tracker: none`.
version: 3
factors:
  travel:
    varies: blocks
    levels:                 # the space bar leaves a patch, and the next comes after `travel_s`
      near: {foraging: {leave: {travel_s: 2}}}
      far: {foraging: {leave: {travel_s: 10}}}
blocks:
  # Each patch is a trial. A block ends after 240 s, travel included, or after 100 patches.
  - {task: foraging, condition: Eight, trials: 100, until: {time_s: 240}, cross: [travel]}
foraging:
  learn: show
  placement: scattered
  area_px: [1000, 1000]
  item_px: 56
  speed_deg_s: 1.25         # in straight lines, bouncing off the edges
  shuffle_period_s: null
  max_clicks: null
  time_limit_s: null
  conditions:
    # Eight targets of 2 points. Each patch draws its number of items, and a quarter are targets.
    Eight: {values: [2, 2, 2, 2, 2, 2, 2, 2], items: [60, 75, 90, 105], target_fraction: 0.25}
