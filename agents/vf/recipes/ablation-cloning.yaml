# An ablation: cloning in place of reinforcement. It needs --clone.
based_on: vf-small
method: clone
