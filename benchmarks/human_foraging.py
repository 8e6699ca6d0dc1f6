"""The designs and data of the three public foraging studies, as `guided` is fitted to and compared with."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gazeforage import experiment
from gazeforage.experiment import Study, Tables
from gazeforage.experiment.fitting.leaving import PatchStay

EVEN, UNEVEN, EQUAL = "UnValEqPre", "UnValUnPre", "EqValUnPre"
SHUFFLE_S = 3.25
"""The rhythm of the people's clicks in Wang et al. (2025), whose nominal period was 3 s."""
_FLOW_STEP_S = 0.2


def write_study(folder: Path, **protocol: Any) -> Study:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (("protocol.yaml", {"version": 2, **protocol}), ("rig.yaml", {"version": 1})):
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    return experiment.load_study(folder)


def wang_study(folder: Path) -> Study:
    blocks = [{"task": "foraging", "condition": name, "trials": 5} for name in (EVEN, UNEVEN, EQUAL) * 2]
    foraging = {"shuffle_period_s": SHUFFLE_S, "time_limit_s": 10 * SHUFFLE_S, "learn": "show"}
    return write_study(folder, blocks=blocks, foraging=foraging, dead_time_s=None)


def wang_people(data_dir: Path) -> Tables:
    tables = experiment.read_foraging_clicks(data_dir / "foraging-human")
    layout = (tables.clicks["time_s"] // SHUFFLE_S).astype("Int64")
    return replace(tables, clicks=tables.clicks.assign(layout=layout))


def wang_looks_s(data_dir: Path) -> pd.DataFrame:
    """Return samples × conditions: the mean length of a fixation on a target."""
    looks = pd.read_csv(data_dir / "foraging-human" / "fixation_durations.csv")
    return looks.pivot_table("mean_duration_ms", "sample", "condition")[[EVEN, UNEVEN, EQUAL]] / 1000


def hughes_study(folder: Path) -> Study:
    return experiment.load_study(experiment.init_study(folder, design="feature-conjunction"))


def hughes_people(data_dir: Path) -> Tables:
    """Return the blocks with ten of each target."""
    tables = experiment.read_hughes_foraging(data_dir / "hughes2024")
    return replace(tables, trials=tables.trials[tables.trials["scarce"] == "none"])


def flowing_patches(data_dir: Path) -> Iterator[PatchStay]:
    """Yield the patches that people left while earning for themselves. Reward flowed in them, and decayed."""
    patches = pd.read_csv(data_dir / "patch-leaving" / "patches.csv.gz").dropna(subset="stay_s")
    for row in patches[(patches["beneficiary"] == "self") & (patches["stay_s"] > 0)].itertuples():
        times_s = np.linspace(0, row.stay_s, 2 + int(row.stay_s / _FLOW_STEP_S))
        points = -np.diff(np.exp(-row.decay_per_s * times_s)) * row.start_rate / row.decay_per_s
        earnings = list(zip(points.tolist(), np.diff(times_s).tolist(), strict=True))
        yield PatchStay(
            f"{row.study} {row.participant}", row.environment, row.travel_s, earnings, was_left=True
        )
