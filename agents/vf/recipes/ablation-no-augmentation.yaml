# An ablation: the (map, value) pairs are not permuted.
based_on: vf-small
augment: false
