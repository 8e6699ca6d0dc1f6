# The recipe of the shipped `ivsn-nn`. It needs --clone; the shipped weights imitate a pilot of `guided`.
version: 1
network: {kind: modulated, width: 16}
method: clone
conditions: [UnValEqPre]
stages:
  - {steps: 60_000, beta: 0, trials: 1, horizon: 64, minibatch: 64, updates: 1, learning_rate: 0.01, anneal: true}
