# An ablation: vision is sharp everywhere.
based_on: vf-small
every_stage: {beta: 0}
