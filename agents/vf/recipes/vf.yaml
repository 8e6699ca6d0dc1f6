# The recipe of the shipped `vf`: one stage under the human protocol, with fresh pictures in every array.
version: 1
network: {kind: compact, blocks: 2, width: 16, heads: 1}
conditions: [UnValEqPre, UnValUnPre, EqValUnPre, UValues, UItemNum, USetSize]
varied_share: 0.6
shape_share: 0.15
relative_reward: true
blank_reward: -0.05
stages:
  - steps: 100_000
    trials: 32
    horizon: 16
    minibatch: 64
    updates: 8
    learning_rate: 0.002
    anneal: true
    clip: 0.2
    discount: 0.995
    gae_lambda: 0.7
    fixation_entropy: 0.01
    click_entropy: 0.01
