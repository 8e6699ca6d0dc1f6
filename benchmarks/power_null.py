"""How often `power` rejects with no effect: for every measure, in a within, a mixed and a slope design."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from human_foraging import EQUAL, EVEN, UNEVEN, write_study
from table import Row, between, markdown

from gazeforage.experiment import Study, read_tables, simulate
from gazeforage.experiment.analysis.effects.counting import Sample
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.power.curve import rejection_rates
from gazeforage.experiment.analysis.power.population import Population
from gazeforage.experiment.analysis.power.question import Question
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.stimuli.errors import GazeforageError

COHORTS = 5000
SIZES = (12, 40)
POOL = 60
_LETTERS = {"target": {"shape": "T"}, "other": {"shape": "L", "rotation": {"any_of": [0, 90, 180, 270]}}}
DESIGNS: dict[str, tuple[str, dict[str, Any]]] = {
    "Within: patches at two travel times": (
        "travel",
        {
            "factors": {"travel": {"varies": "blocks", "sets": "foraging.leave.travel_s", "levels": [2, 10]}},
            "blocks": [{"task": "foraging", "condition": EVEN, "trials": 4, "cross": "travel"}],
            "foraging": {
                "learn": "show",
                "shuffle_period_s": None,
                "max_clicks": None,
                "leave": {"travel_s": 2},
            },
        },
    ),
    "Mixed: two groups by three conditions": (
        "group:condition",
        {
            "factors": {
                "group": {"varies": "participants", "sets": "foraging.time_limit_s", "levels": [20, 30]}
            },
            "blocks": [
                {"task": "foraging", "condition": name, "trials": 3} for name in (EVEN, UNEVEN, EQUAL)
            ],
            "foraging": {"learn": "show"},
        },
    ),
    "Slope: a T among Ls, at three set sizes": (
        "set_size.slope",
        {
            "factors": {"set_size": {"varies": "trials", "sets": "search.array.size", "levels": [6, 12, 18]}},
            "blocks": [{"task": "search", "trials": 48, "cross": "set_size"}],
            "search": {
                "array": {"rows": 5, "columns": 5, "area_deg": [20, 20], "item_deg": 2, "kinds": _LETTERS},
                "absent_share": 0.5,
                "cue": "none",
                "start": "centre",
                "budgets": None,
                "stop_on_target": False,
                "answer_keys": {"f": "present", "j": "absent"},
                "reports": ["location", "circle", "confidence"],
            },
        },
    ),
}


def _rates(study: Study, term: str) -> Iterator[tuple[str, list[float]]]:
    """Yield each measure with its false alarms, in %, at the sizes that `power` would give."""
    tables, planned = read_tables(simulate(study, "human-like", POOL)), Planned(AnalysisPlan())
    for measure in Sample(tables, planned.plan).tasks[0].measures:
        try:
            asked = Question(study, planned, measure, None, term, None, None, None).of(tables)
            population = Population(asked.sorted.cells, asked.term, asked.n_groups)
        except GazeforageError:
            yield measure, []
            continue
        sizes = [n for n in SIZES if population.keeps_its_level(n, population.false_alarms(n, None, 0))]
        table = rejection_rates(population, sizes, effect=0, spread=None, alpha=0.05, cohorts=COHORTS, seed=0)
        yield measure, (100 * table["power"]).tolist()


def null_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    for number, (name, (term, protocol)) in enumerate(DESIGNS.items()):
        rates = dict(_rates(write_study(scratch / f"null{number}", version=3, **protocol), term))
        every = [rate for own in rates.values() for rate in own]
        refused = ", ".join(f"`{measure}`" for measure, own in rates.items() if not own) or "none"
        n_accepted = sum(map(bool, rates.values()))
        label = f"{name}. Least / most rejections, %, of {n_accepted} measures (refused: {refused})"
        yield Row(label, None, [min(every), max(every)], between(3.5, 6.5), 1)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(markdown(null_rows(Path(), Path(folder))))
