"""Fit the shipped parameters of `nnelm-fitted`: search to Interiors, and then the load on memory to HSEM."""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))

import numpy as np
from interiors import interiors_study
from memory_scenes import found_within_8, memory_study, people_found_within_8
from table import data_dir

from gazeforage import experiment
from gazeforage.agents.nnelm.fitted.parameters import FITTED_FILE, MemoryLoad
from gazeforage.agents.parameters import write_parameters
from gazeforage.experiment.fitting.search import fit_search

CREDIT = (
    "the corrected scanpaths of 38 people (Interiors; Bujia et al., 2022; MIT licence), and for several "
    "objects in memory to 44 (HSEM; Ruarte et al.; MIT licence)"
)
POWERS = (0.0, 0.3, 0.6)


def slowing(found: np.ndarray) -> float:
    """Return how much the log rate of finding falls with 2 and 4 objects. The scenes' level drops out."""
    log_rates = np.log(-np.log1p(-found))
    return float(log_rates[0] - log_rates[1:].mean())


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    folder = data_dir()
    with TemporaryDirectory() as scratch:
        people = experiment.read_visions(folder / "interiors" / "human_scanpaths_corrected")
        study = interiors_study(folder, Path(scratch))
        sections = fit_search(study, people, device="cpu", options={}, scene_maps=False)
        stand_ins = memory_study(folder, Path(scratch, "memory"))
        slowings = []
        for power in POWERS:
            write_parameters(FITTED_FILE, sections | {"memory": MemoryLoad(power)}, fitted_to=CREDIT)
            pilot = experiment.simulate(stand_ins, "nnelm-fitted", 24, out=Path(scratch, str(power)), jobs=1)
            found = found_within_8(experiment.read_tables(pilot))
            slowings.append(slowing(found))
            print(f"With a power of {power}, found within 8 saccades: {found.round(2)}")
    best = np.polyval(np.polyfit(slowings, POWERS, 1), slowing(people_found_within_8(folder)))
    write_parameters(FITTED_FILE, sections | {"memory": MemoryLoad(round(float(best), 2))}, fitted_to=CREDIT)
