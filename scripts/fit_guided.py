"""Fit the shipped parameters of `guided` to the three public foraging studies. It takes some minutes.

Seven of the shipped values were adjusted after the fit, so a new run gives like values and not the same.
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))

import human_foraging as data
import numpy as np
from table import data_dir

from gazeforage.agents.guided.agent import GuidedOptions
from gazeforage.agents.guided.parameters import (
    SEARCH_SECTION,
    SECTION,
    SHIPPED_FILE,
    GuidedParameters,
    read_habits,
)
from gazeforage.agents.parameters import write_parameters
from gazeforage.experiment.fitting.guided import fit_guided, kinds_of
from gazeforage.experiment.fitting.leaving import fit_leaving

CREDIT = (
    "the clicks of 13 people (Wang et al., 2025) and of 36 (Hughes, Statham and Clarke, 2024; CC BY 4.0), "
    "and the patch leaving of 68 (Le Heron et al., 2020; Contreras-Huerta et al., 2022)"
)
SIMULATED = 40

if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    folder = data_dir()
    with TemporaryDirectory() as scratch:
        studies = [
            kinds_of(
                data.wang_study(Path(scratch, "wang")), data.wang_people(folder), GuidedOptions(), SIMULATED
            ),
            kinds_of(
                data.hughes_study(Path(scratch, "hughes")),
                data.hughes_people(folder),
                GuidedOptions(),
                SIMULATED,
            ),
        ]
    for kind, (_, looks_s) in zip(studies[0], data.wang_looks_s(folder).items(), strict=True):
        kind.people["look at a target"] = np.resize(looks_s.to_numpy(), len(kind.names))
    habits, tuned = fit_guided(studies, read_habits(SHIPPED_FILE)[0], rounds=6, tries=60)
    leaving = fit_leaving(data.flowing_patches(folder), habits)
    section = GuidedParameters(habits.model_dump() | leaving, [*tuned, *leaving])
    write_parameters(SHIPPED_FILE, {SECTION: section}, fitted_to=CREDIT, keep=[SEARCH_SECTION])
