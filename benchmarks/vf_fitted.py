"""`vf-fitted` beside people, with its habits cross-validated.

The 13 people of Wang et al. (2025) are dealt into folds. Each fold is predicted by a cohort fitted to the
others. Pooling the folds nearly restores the mean that was fitted, so only the rows of single folds are
predictions. Saccades carry no participant, so their file is cut into consecutive parts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from foraging_runs import FIRST_THREE, foraging_study, play, scores, top_bias
from scipy import stats
from table import Row, at_most, between, main, within

from gazeforage.agents.parameters import write_parameters
from gazeforage.experiment import Tables
from gazeforage.experiment.analysis import measures
from gazeforage.experiment.analysis.tasks.foraging.read_wang import (
    DISTANCE_PX,
    read_foraging_clicks,
    read_saccade_sizes_deg,
)
from gazeforage.experiment.fitting.vf import fit_vf
from gazeforage.experiment.records.tables.dataframes import frame

FOLDS = 3
AGENTS_A_FOLD = 24
_NAMES = [field.name for field in fields(Tables) if field.name != "others"]


def only(tables: Tables, people: Sequence[str]) -> Tables:
    parts = {name: getattr(tables, name) for name in _NAMES}
    return replace(tables, **{name: rows[rows["participant"].isin(people)] for name, rows in parts.items()})


def pooled(cohorts: Sequence[Tables]) -> Tables:
    def joined(name: str) -> pd.DataFrame:
        parts = [getattr(cohort, name) for cohort in cohorts]
        return frame(
            name, pd.concat(p.assign(participant=f"{n}-" + p["participant"]) for n, p in enumerate(parts))
        )

    return Tables(**{name: joined(name) for name in _NAMES})


def gaps_s(tables: Tables) -> pd.Series:
    return tables.clicks.groupby(["participant", "trial"])["time_s"].diff().dropna()


def sizes_deg(tables: Tables) -> np.ndarray:
    return np.degrees(np.arctan(measures.saccades(tables)["size_px"].to_numpy() / DISTANCE_PX))


def others(parts: list[np.ndarray], fold: int) -> np.ndarray:
    return np.concatenate(parts[:fold] + parts[fold + 1 :])


def ks(first: Sequence[float], second: Sequence[float]) -> float:
    return stats.ks_2samp(first, second).statistic


def rows(data_dir: Path) -> Iterator[Row]:
    people = read_foraging_clicks(data_dir / "foraging-human")
    saccades = np.array_split(read_saccade_sizes_deg(data_dir / "foraging-human"), FOLDS)
    ids = sorted(people.participants["participant"], key=int)
    cohorts, unseen = [], [only(people, ids[fold::FOLDS]) for fold in range(FOLDS)]
    with foraging_study(FIRST_THREE * 2, trials=3) as study, TemporaryDirectory() as folder:
        for fold in range(FOLDS):
            seen = only(people, [name for name in ids if name not in ids[fold::FOLDS]])
            path = Path(folder, f"{fold}.json")
            fitted = fit_vf(study, seen, device="cpu", options={}, saccades_deg=others(saccades, fold))
            write_parameters(path, {"foraging": fitted}, fitted_to=f"all but fold {fold}")
            # Slots repeat their traits and arrays under one seed, so each fold gets its own.
            own = replace(study, protocol=study.protocol.model_copy(update={"seed": fold}))
            cohorts.append(play(own, "vf-fitted", AGENTS_A_FOLD, parameters=str(path)))
    model = pooled(cohorts)

    yield Row(f"Norm.Score: {' / '.join(FIRST_THREE)}, %", scores(people), scores(model), within(4), 1)
    for fold, (theirs, ours) in enumerate(zip(unseen, cohorts, strict=True), start=1):
        yield Row(
            f"… fold {fold} alone, {len(theirs.participants)} people", scores(theirs), scores(ours), None, 1
        )
    spreads = (scores(tables, FIRST_THREE[:1], "sd") for tables in (people, model))
    yield Row("SD of participants' scores in UnValEqPre, points", *spreads, between(4, 11), 1)
    distance = ks(np.concatenate(saccades), sizes_deg(model))
    yield Row("KS distance in saccade size", None, distance, at_most(0.12), 3)
    distances = [ks(theirs, sizes_deg(ours)) for theirs, ours in zip(saccades, cohorts, strict=True)]
    among_people = [ks(theirs, others(saccades, fold)) for fold, theirs in enumerate(saccades)]
    yield Row("… each fold alone (people: against the other two)", among_people, distances, at_most(0.12), 3)
    yield Row("KS distance in time between clicks", None, ks(gaps_s(people), gaps_s(model)), at_most(0.12), 3)
    distances = [ks(gaps_s(theirs), gaps_s(ours)) for theirs, ours in zip(unseen, cohorts, strict=True)]
    yield Row("… each fold alone", None, distances, None, 3)
    yield Row("Fixations in a trial", (47, 67), model.trials["n_fixations"].mean(), between(40, 75), 0)
    for outcome, limits in (("blank", (3, 5)), ("distractor", (1, 3))):
        shares = (100 * (tables.clicks["outcome"] == outcome).mean() for tables in (people, model))
        yield Row(f"Clicks on a {outcome}, %", *shares, between(*limits), 1)
    yield Row(
        "Click bias ratio of the top target in UnValEqPre",
        0.55,
        top_bias(model, FIRST_THREE[0]),
        within(0.15),
    )


if __name__ == "__main__":
    main(rows)
