"""After a fit to five of a lab's people, how well `guided` predicts the others."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from array_studies import BY_KEYS, write_array_study
from human_foraging import hughes_people, hughes_study
from table import Row

from gazeforage import experiment
from gazeforage.agents.guided.agent import GuidedOptions
from gazeforage.agents.guided.parameters import (
    SEARCH_SECTION,
    SECTION,
    SHIPPED_FILE,
    GuidedParameters,
    read_habits,
    read_search_habits,
)
from gazeforage.agents.parameters import write_parameters
from gazeforage.experiment import Study, Tables, measures
from gazeforage.experiment.fitting.arrays import fit_arrays
from gazeforage.experiment.fitting.guided import SIMULATED, fit_guided, kinds_of
from gazeforage.experiment.study.analysis_plan import AnalysisPlan

N_OWN = 5
N_DRAWS = 1
_SLOWER = 1.3
_TIMES = ("reject_s", "accept_s", "hand_s", "press_s", "onset_s")


def _pilot(study: Study, section: str, habits: object, n: int, out: Path, seed: int = 0) -> Tables:
    file = out.with_suffix(".json")
    write_parameters(file, {section: GuidedParameters(dict(habits), [])}, fitted_to="a benchmark")
    options = {"parameters": str(file)}
    return experiment.read_tables(
        experiment.simulate(study, "guided", n, out=out, seed=seed, options=options)
    )


def _only(tables: Tables, people: np.ndarray) -> Tables:
    return replace(tables, trials=tables.trials[tables.trials["participant"].isin(people)])


def _error_in_sds(predicted: pd.DataFrame, others: pd.DataFrame) -> float:
    """Both are people × scores."""
    return float((abs(predicted.mean() - others.mean()) / others.std()).mean())


def _foraging_scores(tables: Tables) -> pd.DataFrame:
    scores = ["gap_s", "switch_rate", "switch_cost_s", "nearest_rate"]
    return measures.selection_patterns(tables).pivot_table(scores, "participant", "condition").astype(float)


def foraging_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    """The shipped fit saw these people. So this one starts from habits that are wrong for them."""
    study, people = hughes_study(scratch / "hughes"), hughes_people(data_dir)
    shipped, _ = read_habits(SHIPPED_FILE)
    wrong = {name: _SLOWER * getattr(shipped, name) for name in _TIMES} | {"narrowing": shipped.narrowing / 2}
    start = shipped.model_copy(update=wrong)
    theirs = _foraging_scores(people)
    before = _foraging_scores(_pilot(study, SECTION, start, 16, scratch / "before"))
    errors = []
    for draw, own in enumerate(
        np.random.default_rng(0).choice(theirs.index, (N_DRAWS, N_OWN), replace=False)
    ):
        habits, _ = fit_guided([kinds_of(study, _only(people, own), GuidedOptions(), SIMULATED)], start)
        after = _foraging_scores(_pilot(study, SECTION, habits, 16, scratch / f"after{draw}"))
        errors.append([_error_in_sds(each, theirs.drop(own)) for each in (before, after, theirs.loc[own])])
    name = "Foraging, 31 real people: error in their SDs, before the fit / after / of the five's mean"
    yield Row(f"{name} (predicted)", None, np.mean(errors, 0))


def _search_scores(tables: Tables) -> pd.DataFrame:
    right = tables.trials[tables.trials["correct"]]
    return right.pivot_table("answer_time_s", "participant", ["n_items", "target_present"]).astype(float)


def array_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    """No study gives each person's trials, so this lab is simulated: slower, and more cautious."""
    kinds = {"target": {"shape": "T"}, "other": {"shape": "L", "rotation": {"any_of": [0, 90, 180, 270]}}}
    array = {"rows": 5, "columns": 5, "area_deg": [20, 20], "item_deg": 1.5, "kinds": kinds}
    protocol = {
        "factors": {"set_size": {"varies": "trials", "sets": "search.array.size", "levels": [4, 12]}},
        "blocks": [{"task": "search", "trials": 80, "cross": ["set_size"]}],
        "search": BY_KEYS
        | {"answer_keys": {"f": "present", "j": "absent"}, "absent_share": 0.5, "array": array},
    }
    study = write_array_study(scratch / "lab", protocol)
    shipped, _ = read_search_habits(SHIPPED_FILE)
    of_lab = {"pace": 1.6, "remainder_s": _SLOWER * shipped.remainder_s, "caution": shipped.caution + 1}
    people = _pilot(study, SEARCH_SECTION, shipped.model_copy(update=of_lab), 25, scratch / "people", seed=1)
    theirs = _search_scores(people)
    own = theirs.index[:N_OWN]
    habits = fit_arrays(study, _only(people, own), AnalysisPlan())
    before, after = (
        _search_scores(_pilot(study, SEARCH_SECTION, each, 20, scratch / name))
        for name, each in (("before", shipped), ("after", habits))
    )
    name = "Arrays, 20 simulated people: error in their SDs, before the fit / after / of the five's mean"
    yield Row(
        f"{name} (predicted)",
        None,
        [_error_in_sds(each, theirs.drop(own)) for each in (before, after, theirs.loc[own])],
    )
