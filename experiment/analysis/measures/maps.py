"""The nine features of the decision map at the end of each search."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazeforage.experiment.analysis.measures.entropy import ENTROPIES, entropies
from gazeforage.experiment.analysis.measures.persistence import (
    PERSISTENCE,
    persistence_bars,
    persistence_features,
)
from gazeforage.experiment.analysis.measures.selection import TRIAL

MAP_FEATURES = (*ENTROPIES, *PERSISTENCE)


def map_features(maps: Iterable[tuple[str, int, Sequence[ArrayLike]]]) -> pd.DataFrame:
    """Return the entropies and persistence features of each trial's last decision map.

    `maps` gives a participant, a trial and the map after each of its fixations. The threshold of `h0f` and
    `pef` is the mean bar of all the earlier maps, pooled; with no earlier map those two are missing.
    """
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
