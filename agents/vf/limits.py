"""What VF and its baselines can forage for."""

from gazeforage.protocols.tasks.foraging.settings import ForagingSettings

PUBLISHED_SLOTS = 4
"""The published networks have a place for so many targets."""
MAX_TARGETS = 8
PAPER_SIDE = 16
"""The published network has a position embedding for each cell of a square array."""


def slots_for(n_targets: int) -> int:
    """Return the number of places for targets, of which some may be unused."""
    return PUBLISHED_SLOTS if n_targets <= PUBLISHED_SLOTS else MAX_TARGETS


def targets_refusal(settings: ForagingSettings, most_targets: int) -> str | None:
    condition = settings.played
    if condition.n_targets > most_targets:
        return f"{settings.condition} has {condition.n_targets} targets, and it can hold {most_targets}"
    if min(map(min, condition.values)) <= 0:
        return f"{settings.condition} has `values` of 0 or less"
    return None
