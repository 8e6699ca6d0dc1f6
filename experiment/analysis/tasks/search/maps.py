"""The nine features of the decision map at the end of each search."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazeforage.experiment.analysis.decision_maps import load_player
from gazeforage.experiment.analysis.selection import TRIAL
from gazeforage.experiment.analysis.tasks.search.entropy import ENTROPIES, entropies
from gazeforage.experiment.analysis.tasks.search.paths import follow, searches_to_score
from gazeforage.experiment.analysis.tasks.search.persistence import (
    PERSISTENCE,
    persistence_bars,
    persistence_features,
)
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study, load_study

MAP_FEATURES = (*ENTROPIES, *PERSISTENCE)


def map_features(
    study: str | Path | Study,
    tables: Tables,
    agent: str = "nnelm",
    *,
    seed: int = 0,
    device: str = "auto",
    options: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Lead an agent along each search, and return the features of its map after the last fixation.

    They are the five `entropies`, the number of `persistence_bars` `h0`, the entropy `pe` of their lengths,
    and `h0f` and `pef`: the same for bars at least as long as the mean bar of all the earlier maps.

    Parameters
    ----------
    study, tables
        The study in which the searches were made, and their `Tables`.
    agent, seed, device, options
        As for `simulate`.

    Raises
    ------
    GazeforageError
        If the agent gives no decision maps, or the scenes are not the study's.
    """
    study = load_study(study)
    model = load_player(agent, study, "search", device, options)
    searches = searches_to_score(study, tables)
    return features_of(
        (t.participant, t.trial, list(t.maps)) for t in follow(study, searches, model, seed=seed)
    )


def features_of(maps: Iterable[tuple[str, int, Sequence[ArrayLike]]]) -> pd.DataFrame:
    """Return `map_features` given each participant, trial and the map after each of its fixations."""
    rows, last_bars = [], []
    total, count = 0.0, 0
    for participant, trial, path_maps in maps:
        bars = [persistence_bars(each) for each in path_maps]
        total += sum(each.sum() for each in bars[:-1])
        count += sum(map(len, bars[:-1]))
        rows.append(
            {"participant": participant, "trial": trial, **(entropies(path_maps[-1]) if bars else {})}
        )
        last_bars.append(bars[-1] if bars else None)
    for row, own in zip(rows, last_bars, strict=True):
        if own is not None:
            row.update(persistence_features(own, total / count if count else np.inf))
    features = pd.DataFrame(rows, columns=[*TRIAL, *MAP_FEATURES])
    return features if count else features.assign(h0f=np.nan)
