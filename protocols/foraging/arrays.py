"""Drawing the array of a foraging trial."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from gazeforage.protocols.balance import apportion
from gazeforage.protocols.foraging import placing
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
    """The cell of each of `record.items` in each layout. Items that are placed freely have 0."""
    corners_px: NDArray[np.intp] | None = None
    """Unless the items fill their cells, the top left of each: layouts × things × (x, y)."""
    velocities_px_s: NDArray[np.float64] | None = None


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
    return _placed(ForagingTrial(**common, layouts=draw_layouts(settings, len(items), rng)), rng)


def _placed(trial: ForagingTrial, rng: np.random.Generator) -> ForagingTrial:
    settings = trial.settings.foraging
    if settings.fills_cells:
        return trial
    if settings.placement == "grid":
        trial.corners_px = placing.in_cells(settings, trial.layouts, rng)
    else:
        trial.corners_px = np.array(
            [placing.anywhere(settings, trial.record.items, rng) for _ in trial.layouts]
        )
    if settings.speed_px_s:
        trial.velocities_px_s = placing.velocities(settings.speed_px_s, trial.layouts.shape, rng)
    return trial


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
    if condition.targets:
        return tuple(index for index, kind in enumerate(condition.kinds) for _ in range(kind.count))
    n_items = one_of(rng, condition.items)
    counts = _target_counts(condition, n_targets, n_items, rng)
    targets = [target for target, count in enumerate(counts) for _ in range(count)]
    distractors = n_targets + (rng.random(n_items - len(targets)) * n_distractors).astype(int)
    return (*targets, *distractors.tolist())


def draw_layouts(settings: ForagingSettings, n_items: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the cell of each thing in each layout: layouts × things."""
    if settings.placement != "grid":
        return np.zeros((settings.n_layouts, n_items), dtype=np.intp)
    return np.argsort(rng.random((settings.n_layouts, settings.rows * settings.columns)))[:, :n_items]
