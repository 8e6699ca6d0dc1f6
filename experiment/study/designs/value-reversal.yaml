# Halfway through, the two targets swap their values, and nobody is told.
version: 3
block_order: fixed          # Before always comes first
blocks:
  - {task: foraging, condition: Before, trials: 8}
  # With `learn: none`, the new values are not shown.
  - {task: foraging, condition: After, trials: 8, set: {foraging: {learn: none}}}
foraging:
  max_clicks: 12            # fewer than there are targets, so that the choice matters
  conditions:
    # One `picture_set` gives both conditions the same pictures, in the same order.
    Before: {values: [2, 16], counts: [16, 16], picture_set: A}
    After: {values: [16, 2], counts: [16, 16], picture_set: A}
