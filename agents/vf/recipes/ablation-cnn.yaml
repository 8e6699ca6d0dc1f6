# An ablation: a CNN for the transformer.
based_on: vf-small
network: {mixer: cnn}
