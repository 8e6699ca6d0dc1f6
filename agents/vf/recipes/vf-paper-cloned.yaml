# The recipe of the shipped `vf-paper`: the published network, cloned from `vf` at a size that a CPU allows.
version: 1
network: {kind: published, blocks: 12, width: 128, heads: 4}
method: teacher
conditions: [UnValEqPre, UnValUnPre, EqValUnPre, UValues, UItemNum, USetSize]
augment: true
stages:
  - steps: 16_384
    trials: 64
    horizon: 4
    minibatch: 8
    updates: 32
    learning_rate: 0.0005
    anneal: true
    max_gradient_norm: 1
    bf16: true
