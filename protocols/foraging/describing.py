"""Foraging blocks in words: for `check`, and for the participant."""

from statistics import fmean

from gazeforage.protocols.foraging.settings import ForagingSettings
from gazeforage.protocols.task import BlockPlan, Summary
from gazeforage.protocols.texts import fill

# What people take, for the estimate of a session's length.
_LEARNING_S = {"tests": 40.0, "show": 10.0, "none": 0.0}
_START_DOT_S = 1.0
_CLICK_S = 1.3
_TRIAL_MB = 6.0


def instructions_for(block: BlockPlan) -> str:
    """Where a number differs between the block's trials, all its values are given."""
    cells = [cell.settings.foraging for cell in block.design.cells]
    names = ("max_clicks", "time_limit_s", "distractor_points")
    numbers = {name: sorted({getattr(settings, name) for settings in cells}) for name in names}
    return fill(block.design.settings.texts.foraging_instructions, **numbers)


def summary_of(block: BlockPlan) -> Summary:
    cells = [cell.settings.foraging for cell in block.design.cells]
    learning_s = fmean(_LEARNING_S[settings.learn] for settings in cells)
    n_conditions = len({settings.condition for settings in cells})
    relearning_s = learning_s * (n_conditions - 1) / n_conditions
    return Summary(
        label=" | ".join(dict.fromkeys(map(_condition_in_words, cells))),
        trial_s=fmean(map(_trial_s, cells)) + relearning_s,
        opening_s=learning_s,
        sizes_px={"array": [each.size_px for each in cells], "cell": [(each.cell_px,) for each in cells]},
        trial_mb=_TRIAL_MB,
    )


def _trial_s(settings: ForagingSettings) -> float:
    return _START_DOT_S + min(settings.time_limit_s, _CLICK_S * settings.max_clicks) + settings.summary_s


def _condition_in_words(settings: ForagingSettings) -> str:
    condition = settings.played
    prevalence = "random shares"
    if split := condition.counts or condition.shares:
        prevalence = f"{'counts' if condition.counts else 'shares'} {_listed(split)}"
    items = " or ".join(map(str, condition.items))
    return f"{settings.condition}: values {_listed(condition.values)}; {prevalence}; {items} items"


def _listed(numbers: tuple[tuple[float, ...], ...]) -> str:
    return " or ".join("/".join(f"{number:g}" for number in each) for each in numbers)
