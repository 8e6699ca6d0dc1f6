# An ablation: raw values for the value encoder.
based_on: vf-small
network: {value_encoder: false}
