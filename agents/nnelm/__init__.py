"""nnELM, a Bayesian searcher that looks where it expects to learn most, and its relatives."""
