"""Fit the shipped parameters of `guided` in arrays to four studies, and then to each three of them.

The shipped values came from a few such fits in a row, and three were then adjusted. A new run will differ.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))

from array_effects import peoples_scores
from array_fit import STEPS, Rehearsal, fit_arrays, recorded_sessions
from array_studies import DESIGNS, STUDIES
from likeness_arrays import LEFT_OUT_FILE
from table import data_dir

from gazeforage.agents.guided.parameters import SEARCH_SECTION, SECTION, SHIPPED_FILE, GuidedParameters
from gazeforage.agents.parameters import write_parameters

CREDIT = (
    "the mean response times and errors of 112 people in four studies of search in arrays (Wolfe, Palmer and "
    "Horowitz, 2010; Zhang et al., 2019; Ng, 2019; Hughes, Nowakowska and Clarke, 2024)"
)

if __name__ == "__main__":
    people = peoples_scores(data_dir())
    with TemporaryDirectory() as scratch:
        rehearsals = {name: Rehearsal(name, recorded_sessions(name, Path(scratch))) for name in DESIGNS}
    section = GuidedParameters(fit_arrays(people, rehearsals, STUDIES).model_dump(), list(STEPS))
    write_parameters(SHIPPED_FILE, {SEARCH_SECTION: section}, fitted_to=CREDIT, keep=[SECTION])
    left_out = {
        study: fit_arrays(people, rehearsals, set(STUDIES) - {study}, rounds=3).model_dump(include=set(STEPS))
        for study in STUDIES
    }
    LEFT_OUT_FILE.write_text(json.dumps(left_out, indent=1) + "\n", encoding="utf-8")
