"""`guided` beside the people of four studies of search in arrays."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from array_effects import Scoring, peoples_scores, trials_to_score
from array_fit import Rehearsal, recorded_sessions, rehearsed, summary
from array_studies import DESIGNS, write_array_study
from array_textbook import CONTRASTS, means_of
from table import Row, above, at_least, at_most

from gazeforage.agents.guided.parameters import SHIPPED_FILE, SearchHabits, read_search_habits
from gazeforage.experiment.fitting.arrays import TypicalCohort

LEFT_OUT_FILE = Path(__file__).with_name("arrays_left_out.json")
"""For each study, the parameters of a fit to the other three. `scripts/fit_guided_arrays.py` writes it."""
COHORTS = {"feature": 3, "conjunction": 5, "2v5": 4, "hughes2024tcs": 10, "zhang2019": 5, "ng2019": 12}
"""People whose traits cover their range evenly. Each plays a whole session, of up to 4,000 trials."""


def played(design: str, scratch: Path, habits: SearchHabits) -> pd.DataFrame:
    """Return the mean and the SD of each score, under the real rules."""
    cohort = TypicalCohort(write_array_study(scratch / design, DESIGNS[design].protocol), COHORTS[design])
    trials = trials_to_score(design, cohort.play(habits, layouts=design == "zhang2019"), cohort.px_per_deg)
    scoring = Scoring(design, trials)
    return summary({design: (scoring, scoring.of_trials(trials))})


def beside(people: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    both = people.join(ours, how="inner", rsuffix="_ours").reset_index()
    return both.assign(
        ratio=both["mean_ours"] / both["mean"], is_slope=both["measure"].str.startswith("slope")
    )


def count_rows(both: pd.DataFrame, label: str, *, least: tuple[int, int, int] | None = None) -> Iterator[Row]:
    """Slopes and effects count only where the interval of people's leaves out zero."""
    times = both[both["measure"] == "rt_ms"]
    slopes = both[both["is_slope"] & both["is_clear"]]
    effects = both[(both["measure"] == "effect_ms") & both["is_clear"]]
    errors = both[both["measure"] == "error_pct"]
    counts = {
        "Response times within one SD": abs(times["mean_ours"] - times["mean"]) <= times["sd"],
        "Slopes within a factor of 1.5": slopes["ratio"].between(1 / 1.5, 1.5),
        "Effects within a factor of 2": effects["ratio"].between(1 / 2, 2),
        "Effects with people's sign": effects["ratio"] > 0,
        "Error rates within one SD": abs(errors["mean_ours"] - errors["mean"]) <= errors["sd"],
    }
    bounds = (*least, len(effects), None) if least else (None,) * len(counts)
    for (name, are_met), bound in zip(counts.items(), bounds, strict=True):
        if len(are_met):
            yield Row(
                f"{name}, of {len(are_met)} ({label})",
                None,
                are_met.sum(),
                at_least(bound) if bound else None,
                0,
            )
    yield Row(
        f"Median error in response times, % ({label})",
        None,
        100 * abs(times["ratio"] - 1).median(),
        at_most(25),
        0,
    )


def fitted_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    habits, _ = read_search_habits(SHIPPED_FILE)
    ours = pd.concat(played(design, scratch, habits) for design in DESIGNS)
    yield from detailed_rows(beside(peoples_scores(data_dir), ours))


def detailed_rows(both: pd.DataFrame) -> Iterator[Row]:
    yield from count_rows(both, "fitted", least=(74, 14, 18))
    slopes = both[both["is_slope"] & both["is_clear"]]
    spreads = slopes["sd_ours"] / slopes["sd"]
    yield Row("Slopes' SD between people over theirs: median (fitted)", None, spreads.median(), at_least(0.5))
    yield Row(f"… slopes at 0.5 or more, of {len(spreads)}", None, (spreads >= 0.5).sum(), None, 0)
    for row in both[both["is_clear"] & (both["is_slope"] | (both["measure"] == "effect_ms"))].itertuples():
        name = f"{row.study}, {row.measure}: {row.cell} (fitted)"
        yield Row(name, (row.mean, row.sd), (row.mean_ours, row.sd_ours), None, 1)


def left_out_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    """These are searched in batches, as in the fit, on arrays that the real rules have shown."""
    rehearsals = {design: Rehearsal(design, recorded_sessions(design, scratch)) for design in DESIGNS}
    yield from predicted_rows(peoples_scores(data_dir), rehearsals)


def predicted_rows(people: pd.DataFrame, rehearsals: dict[str, Rehearsal]) -> Iterator[Row]:
    ours = [
        rehearsed(
            {name: each for name, each in rehearsals.items() if each.study == study}, SearchHabits(**habits)
        )
        for study, habits in json.loads(LEFT_OUT_FILE.read_bytes()).items()
    ]
    both = beside(people, pd.concat(ours))
    for study, own in both.groupby("study", sort=False):
        yield from count_rows(own, f"{study}, predicted")
    yield from count_rows(both, "all four, predicted")


def textbook_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    habits, _ = read_search_habits(SHIPPED_FILE)
    for number, (name, contrast) in enumerate(CONTRASTS.items()):
        means = means_of(contrast, scratch / str(number), habits, 6)
        yield Row(f"{name}, {contrast.unit} (assumed)", None, np.diff(means), above(0), 0)
