"""Drawing the array of a foraging trial."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from gazeforage.protocols.balance import apportion
from gazeforage.protocols.foraging.conditions import Condition
from gazeforage.protocols.foraging.dealing import BlockPictures
from gazeforage.protocols.foraging.records import ForagingStarted
from gazeforage.protocols.foraging.settings import ForagingSettings
from gazeforage.protocols.randomness import one_of, shuffled
from gazeforage.protocols.trial import TrialSpec


@dataclass(kw_only=True)
class ForagingTrial(TrialSpec):
    record: ForagingStarted
    dealt: BlockPictures
    layouts: NDArray[np.intp]
    """The cell of each of `record.items` in each layout."""


def draw_array(trial: TrialSpec) -> ForagingTrial:
    settings = trial.settings.foraging
    pictures: BlockPictures = trial.dealt
    rng = trial.rng()
    items = draw_items(settings.played, len(pictures.targets), len(pictures.distractors), rng)
    worth = [pictures.values[item] for item in items if item < len(pictures.values)]
    best = sorted((value for value in worth if value > 0), reverse=True)[: settings.max_clicks]
    record = ForagingStarted(
        **structs.asdict(trial.record),
        condition=settings.condition or "",
        targets=pictures.targets,
        values=pictures.values,
        distractors=pictures.distractors,
        items=items,
        upper_bound=sum(best),
    )
    common = trial.changed(record=record, size_px=settings.size_px, band_px=settings.status_band_px)
    return ForagingTrial(**common, layouts=draw_layouts(settings, len(items), rng))


def _target_counts(condition: Condition, n_targets: int, n_items: int, rng: np.random.Generator) -> list[int]:
    if condition.counts:
        return list(one_of(rng, condition.counts))
    left = condition.target_total(n_items)
    if condition.shares:
        return apportion(left, one_of(rng, condition.shares))
    counts = []
    for _ in range(n_targets - 1):
        counts.append(one_of(rng, range(left + 1)))
        left -= counts[-1]
    return shuffled(rng, [*counts, left])


def draw_items(
    condition: Condition, n_targets: int, n_distractors: int, rng: np.random.Generator
) -> tuple[int, ...]:
    """Return, for each thing in an array, its index into `targets + distractors`."""
    n_items = one_of(rng, condition.items)
    counts = _target_counts(condition, n_targets, n_items, rng)
    targets = [target for target, count in enumerate(counts) for _ in range(count)]
    distractors = n_targets + (rng.random(n_items - len(targets)) * n_distractors).astype(int)
    return (*targets, *distractors.tolist())


def draw_layouts(settings: ForagingSettings, n_items: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the cell of each thing in each layout: layouts × things."""
    period_s = settings.shuffle_period_s
    n_layouts = max(1, int(np.ceil(round(settings.time_limit_s / period_s, 6)))) if period_s else 1
    return np.argsort(rng.random((n_layouts, settings.rows * settings.columns)))[:, :n_items]
