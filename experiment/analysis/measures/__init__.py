"""The measures of foraging and search, computed from the tidy tables, and so the same for people and agents.

Each counts the complete trials that were not practice.
"""

from gazeforage.experiment.analysis.measures.decisions import (
    accuracy_by_confidence,
    detection,
    times_by_set_size,
)
from gazeforage.experiment.analysis.measures.entropy import entropies
from gazeforage.experiment.analysis.measures.foraging import (
    click_bias_ratios,
    click_shares,
    norm_scores,
    score_curves,
    trial_time_fits,
)
from gazeforage.experiment.analysis.measures.gaze import durations_by_value, reward_near_fixation, saccades
from gazeforage.experiment.analysis.measures.maps import map_features
from gazeforage.experiment.analysis.measures.mixed import mixed_model, published_models
from gazeforage.experiment.analysis.measures.patches import patch_visits, rates_before_leaving
from gazeforage.experiment.analysis.measures.patterns import selection_patterns
from gazeforage.experiment.analysis.measures.persistence import persistence_bars
from gazeforage.experiment.analysis.measures.scanpaths import foraging_similarity, multimatch_scores
from gazeforage.experiment.analysis.measures.search import (
    found_by_budget,
    found_curve,
    radius_correlations,
    search_trials,
    trial_classes,
)

__all__ = [
    "accuracy_by_confidence",
    "click_bias_ratios",
    "click_shares",
    "detection",
    "durations_by_value",
    "entropies",
    "foraging_similarity",
    "found_by_budget",
    "found_curve",
    "map_features",
    "mixed_model",
    "multimatch_scores",
    "norm_scores",
    "patch_visits",
    "persistence_bars",
    "published_models",
    "radius_correlations",
    "rates_before_leaving",
    "reward_near_fixation",
    "saccades",
    "score_curves",
    "search_trials",
    "selection_patterns",
    "times_by_set_size",
    "trial_classes",
    "trial_time_fits",
]
