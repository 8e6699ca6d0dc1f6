"""How often `power` rejects when there is no effect: within people, between groups, and in interactions."""

from collections.abc import Iterator
from pathlib import Path

from human_foraging import EVEN, UNEVEN, write_study
from table import Row, between

from gazeforage.experiment import power, simulate

COHORTS = 4000
GROUPS = {"by": "group", "contrast": ("a", "b")}
CONDITIONS = {"contrast": (EVEN, UNEVEN)}
BUDGETS = {"contrast": (2, 12)}
BY_GROUP = {"interaction": ("group", "a", "b")}
CONTRASTS = {
    "`norm_score`, two conditions": {"measure": "norm_score", **CONDITIONS, "effect": 0},
    "`norm_score`, two groups": {"measure": "norm_score", **GROUPS, "effect": 0},
    "`time_per_click_s`, condition by group": {
        "measure": "time_per_click_s",
        **CONDITIONS,
        **BY_GROUP,
        "effect": 0,
    },
    "`log_radius`, two budgets": {"measure": "log_radius", **BUDGETS, "effect": 0},
    "`found` as odds, two budgets": {"measure": "found", **BUDGETS, "odds_ratio": 1},
    "`found` as odds, two groups": {"measure": "found", **GROUPS, "odds_ratio": 1},
    "`found` as odds, budget by group": {"measure": "found", **BUDGETS, **BY_GROUP, "odds_ratio": 1},
}


def null_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    levels = {"a": {}, "b": {"foraging": {"time_limit_s": 20}, "search": {"target_margin_px": 40}}}
    blocks = [
        *({"task": "foraging", "condition": name, "trials": 5} for name in (EVEN, UNEVEN)),
        {"task": "search"},
    ]
    search = {"generated_scenes": 60, "budgets": {2: 1, 12: 1}}
    factors = {"group": {"varies": "participants", "levels": levels}}
    study = write_study(scratch / "null", factors=factors, blocks=blocks, search=search)
    pilot = simulate(study, "human-like", 100)
    for label, asked in CONTRASTS.items():
        table = power(study, pilot=pilot, sizes=(12, 40), cohorts=COHORTS, **asked).table
        yield Row(
            f"{label}: rejections with 12 / 40 participants, %", None, 100 * table["power"], between(3, 7), 1
        )
