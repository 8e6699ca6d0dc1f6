"""The data from which the page's script draws any participant's trial."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.effects.counting import as_levels
from gazeforage.experiment.analysis.effects.results import Analysis
from gazeforage.experiment.analysis.figures.cohorts import Cohort, factor_column
from gazeforage.experiment.analysis.selection import TRIAL
from gazeforage.experiment.analysis.task import analyses_of
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.protocols.planning.prose import counted

MOST_MB = 20
_MOST_TRIALS_WITH_AREAS = 3000
_TOLD = (
    *("task", "condition", "scene", "status", "end_reason", "flags", "answer", "correct", "answer_time_s"),
    *("score", "duration_s"),
)
_PLACES = ["width_px", "height_px", "response_x_px", "response_y_px", "radius_px"]
_TARGET = ["target_x_px", "target_y_px", "target_width_px", "target_height_px"]
_OUTCOMES = ["target", "distractor", "blank"]
_Key = tuple[str, int]


class TrialChooser(NamedTuple):
    """`data` has the `columns` that are told, the `kinds` of area, and each person's trials."""

    title: str
    caption: str
    data: dict[str, Any]
    wide: bool = True


def has_few_areas(runs: Runs) -> bool:
    """Return whether every item of every trial is quick enough to read."""
    first = next(iter(runs))
    is_small = sum(first.block_sizes) * len(runs.folders) <= _MOST_TRIALS_WITH_AREAS
    return is_small and all(each.has_few_areas for each in analyses_of(first.protocol.task_order))


def trial_chooser(cohort: Cohort, analysis: Analysis) -> Iterator[TrialChooser]:
    """`cohort` has the trials that do not count, too."""
    tables = cohort.tables
    trials = tables.trials
    if trials.empty:
        return
    told = {name: trials.get(factor_column(name), trials.get(name)) for name in analysis.levels.columns}
    told |= {name: trials[name] for name in _TOLD if name not in told}
    texts = {
        name: _as_text(column) for name, column in told.items() if column is not None and column.notna().any()
    }
    kinds = sorted({*tables.areas["kind"].dropna().unique(), *tables.fixations["kind"].dropna().unique()})
    fixations = _by_trial(
        tables.fixations.assign(code=_codes(tables.fixations["kind"], kinds)), ["x_px", "y_px", "code"]
    )
    clicks = _by_trial(
        tables.clicks.assign(code=_codes(tables.clicks["outcome"], _OUTCOMES)), ["x_px", "y_px", "code"]
    )
    areas = _by_trial(
        tables.areas.assign(code=_codes(tables.areas["kind"], kinds)),
        ["x_px", "y_px", "width_px", "height_px", "code"],
    )
    reasons: dict[tuple[str, int | None], dict[str, None]] = defaultdict(dict)
    for each in analysis.exclusions:
        if each.measure is None or each.trial is not None:
            reasons[each.participant, each.trial][
                f"{each.reason}{'' if each.measure is None else ' (some measures)'}"
            ] = None

    people: dict[str, list[Any]] = defaultdict(list)
    places = trials[[*_PLACES, *_TARGET]].astype(float).fillna(-1).round().astype(int).to_numpy().tolist()
    rows = zip(trials[TRIAL].to_numpy().tolist(), zip(*texts.values(), strict=True), places, strict=True)
    for (participant, trial), cells, own_places in rows:
        key = (participant, trial)
        left_out = "; ".join([*reasons.get((participant, None), ()), *reasons.get(key, ())])
        marks = [each.get(key, []) for each in (fixations, clicks, areas)]
        people[participant].append([trial, cells, left_out, own_places, *marks])

    kept = dict(_within_the_size(people))
    caption = (
        "Numbers are fixations, ringed by the kind that each was on. Crosses are clicks. Frames are areas, "
        "where they first were. The stimuli themselves are drawn in the examples below."
    )
    if len(kept) < len(people):
        caption += (
            f" The page holds {MOST_MB} MB of trials, which is the first {counted(len(kept), 'participant')}."
        )
    data = {
        "columns": [name.replace("_", " ") for name in texts],
        "kinds": kinds,
        "people": list(kept.items()),
    }
    yield TrialChooser("Any trial", caption, data)


def _as_text(column: pd.Series) -> list[str]:
    rounded = column.round(3) if pd.api.types.is_float_dtype(column) else column
    return as_levels(rounded).fillna("").tolist()


def _codes(column: pd.Series, known: Sequence[str]) -> np.ndarray:
    return np.asarray(pd.Index(list(known)).get_indexer(pd.Index(column)))


def _by_trial(table: pd.DataFrame, columns: list[str]) -> dict[_Key, list[int]]:
    """Return each trial's rows end to end, in whole pixels."""
    table = table.dropna(subset=columns)
    numbers = table[columns].to_numpy(float).round().astype(int)
    return {key: numbers[rows].ravel().tolist() for key, rows in table.groupby(TRIAL).indices.items()}  # type: ignore[misc]


def _within_the_size(people: dict[str, list[Any]]) -> Iterator[tuple[str, list[Any]]]:
    size = 0
    for participant, trials in people.items():
        size += len(json.dumps(trials, separators=(",", ":")))
        if size > MOST_MB * 10**6:
            return
        yield participant, trials
