"""Foraging blocks in words, for `check`."""

from collections.abc import Iterator
from itertools import product
from statistics import fmean

from gazeforage.protocols.balance import apportion, has_share
from gazeforage.protocols.foraging.settings import ForagingSettings
from gazeforage.protocols.task import BlockPlan, Summary

# What people take, for the estimate of a session's length.
_LEARNING_S = {"tests": 40.0, "show": 10.0, "none": 0.0}
_START_DOT_S = 1.0
_CLICK_S = 1.3
_TRIAL_MB = 6.0


def summary_of(block: BlockPlan) -> Summary:
    cells = [cell.settings.foraging for cell in block.design.cells]
    learning_s = fmean(_LEARNING_S[settings.learn] for settings in cells)
    n_conditions = len({settings.condition for settings in cells})
    relearning_s = learning_s * (n_conditions - 1) / n_conditions
    return Summary(
        label=" | ".join(dict.fromkeys(map(_condition_in_words, cells))),
        trial_s=fmean(map(_trial_s, cells)) + relearning_s,
        opening_s=learning_s,
        sizes_px={"array": [each.size_px for each in cells], **_item_sizes(cells)},
        trial_mb=_TRIAL_MB,
    )


def uneven_shares(block: BlockPlan) -> Iterator[str]:
    """Yield a sentence on each condition whose targets cannot be split as its `shares` ask."""
    for cell in block.design.cells:
        settings = cell.settings.foraging
        condition = settings.played
        for shares, n_items in product(condition.shares or (), condition.items):
            n_targets = condition.target_total(n_items)
            counts = tuple(apportion(n_targets, shares))
            pairs = zip(counts, shares, strict=True)
            if not all(has_share(count, n_targets, share / sum(shares)) for count, share in pairs):
                yield (
                    f"The shares of {settings.condition} are {_listed((shares,))}, but the {n_targets} "
                    f"targets among {n_items} items come to {_listed((counts,))} for everyone. "
                    "`counts` gives exact numbers."
                )


def _trial_s(settings: ForagingSettings) -> float:
    condition = settings.played
    n_targets = max(map(sum, condition.counts or ()), default=condition.target_total(max(condition.items)))
    n_clicks = min(settings.most_clicks, n_targets)
    between_s = _START_DOT_S + settings.summary_s if settings.leave is None else settings.leave.travel_s
    return between_s + min(settings.longest_s, _CLICK_S * n_clicks)


def _item_sizes(cells: list[ForagingSettings]) -> dict[str, list[tuple[int, ...]]]:
    sizes: dict[str, list[tuple[int, ...]]] = {}
    for settings in cells:
        sizes.setdefault("cell" if settings.fills_cells else "item", []).append((settings.side_px,))
    return sizes


def _condition_in_words(settings: ForagingSettings) -> str:
    condition = settings.played
    if condition.targets:
        targets = ", ".join(f"{kind.count} {kind.name} ({kind.value})" for kind in condition.targets)
        distractors = ", ".join(f"{kind.count} {kind.name}" for kind in condition.distractors)
        return f"{settings.condition}: {targets}" + (f" among {distractors}" if distractors else "")
    prevalence = "random shares"
    if split := condition.counts or condition.shares:
        prevalence = f"{'counts' if condition.counts else 'shares'} {_listed(split)}"
    items = " or ".join(map(str, condition.items))
    return f"{settings.condition}: values {_listed(condition.values)}; {prevalence}; {items} items"


def _listed(numbers: tuple[tuple[float, ...], ...]) -> str:
    return " or ".join("/".join(f"{number:g}" for number in each) for each in numbers)
