"""Measures, models and pictures made from the tidy tables."""

import lazy_loader

# `gazeforage.experiment.measures` is looked up here as an attribute, before anything has imported it.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["measures"])
