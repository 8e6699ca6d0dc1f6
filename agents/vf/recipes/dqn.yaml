# The recipe of the shipped `dqn`. To learn on a CPU, it has a smaller batch, a higher learning rate and a
# shorter horizon than the paper's 512, 0.0001 and 0.99.
version: 1
network: {kind: q, width: 16}
method: dqn
conditions: [UnValEqPre, UnValUnPre, EqValUnPre]
relative_reward: true
stages:
  - {steps: 60_000, trials: 32, horizon: 4, minibatch: 32, updates: 8, learning_rate: 0.003, anneal: true, discount: 0.5}
