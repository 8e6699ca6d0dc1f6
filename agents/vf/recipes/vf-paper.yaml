# The network, arrays, rewards and PPO settings of Wang et al. (2025). It needs a GPU.
# Ours: the pictures, the backbone, vision by the fast table, and the split of an iteration's 600 steps.
version: 1
network: {kind: published, blocks: 12, width: 128, heads: 4}
foraging:
  time_limit_s: 24
  shuffle_period_s: null
  conditions:
    RandomPrevalence: {values: [2, 4, 8, 16]}
conditions: [RandomPrevalence]
fixed_pictures: true
augment: true
blank_reward: -0.01
stages:
  - steps: 3_000_000
    plateau_steps: 500_000
    beta: 0
    always_click: true
    trials: 60
    horizon: 10
    minibatch: 512
    updates: 5
    learning_rate: 0.0002
    clip: 0.05
    discount: 0.99
    gae_lambda: 0.95
    max_kl: 0.015
  - steps: 600_000
    plateau_steps: 150_000
    trials: 60
    horizon: 10
    minibatch: 512
    updates: 1
    learning_rate: 0.0002
    clip: 0.05
    discount: 0.99
    gae_lambda: 0.95
    click_entropy: 0.001
    max_kl: 0.015
