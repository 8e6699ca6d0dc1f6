# An ablation: a click on a blank costs 1.
based_on: vf-small
blank_reward: -1
