# The network of `vf-fitted`, trained with human limits in place. `gazeforage fit` then tunes the habits.
version: 1
network: {kind: compact, blocks: 2, width: 16, heads: 1}
conditions: [UnValEqPre, UnValUnPre, EqValUnPre, UValues, UItemNum, USetSize]
blank_reward: -0.5
habits:
  pickiness_s: 0.4
  pickiness_spread: 1.0
  saccade_cells: 2.2
  saccade_spread: 0.9
  fixation_s: 0.23
  click_s: 0.44
  recovery_s: 0.5
  slip_rate: 0.05
stages:
  - steps: 100_000
    fovea_px: 180  # 2.8 cells
    beta: 1.4
    trials: 32
    horizon: 16
    minibatch: 64
    updates: 8
    learning_rate: 0.002
    anneal: true
    clip: 0.2
    discount: 0.8
    gae_lambda: 0.7
    fixation_entropy: 0.1
    click_entropy: 0.01
