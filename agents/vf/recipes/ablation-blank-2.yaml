# An ablation: a click on a blank costs 2.
based_on: vf-small
blank_reward: -2
