"""What VF and its baselines can forage for."""

from gazeforage.protocols.foraging.settings import ForagingSettings

MAX_TARGETS = 4
"""Their networks and tables have a place for so many."""


def targets_refusal(settings: ForagingSettings) -> str | None:
    condition = settings.played
    if condition.n_targets > MAX_TARGETS:
        return f"{settings.condition} has {condition.n_targets} targets, and it can hold {MAX_TARGETS}"
    if min(map(min, condition.values)) <= 0:
        return f"{settings.condition} has `values` of 0 or less"
    return None
