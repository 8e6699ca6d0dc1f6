# The published network and arrays, at a size that PPO can train on a CPU. The ablations start from it.
version: 1
network: {kind: published, blocks: 1, width: 32, heads: 1}
foraging:
  conditions:
    RandomPrevalence: {values: [2, 4, 8, 16]}
conditions: [RandomPrevalence]
fixed_pictures: true
augment: true
blank_reward: -0.01
stages:
  - steps: 40_000
    trials: 32
    horizon: 8
    minibatch: 64
    updates: 4
    learning_rate: 0.003
    anneal: true
    clip: 0.2
    discount: 0.9
    gae_lambda: 0.3
    fixation_entropy: 0.01
    click_entropy: 0.01
    max_gradient_norm: 10
