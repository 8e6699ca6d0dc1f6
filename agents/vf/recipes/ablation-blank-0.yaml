# An ablation: a click on a blank costs nothing.
based_on: vf-small
blank_reward: 0
