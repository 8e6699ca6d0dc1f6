"""Foraging cohorts for the benchmarks, played through the real rules on pictures held out from training."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from human_foraging import write_study

from gazeforage.experiment import Study, Tables, read_tables, simulate
from gazeforage.experiment.analysis import measures
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS

FIRST_THREE = ("UnValEqPre", "UnValUnPre", "EqValUnPre")


@contextmanager
def foraging_study(
    conditions: Sequence[str] = FIRST_THREE, trials: int = 2, **foraging: Any
) -> Iterator[Study]:
    """Give a study with one block for each entry of `conditions`, on the published display."""
    held_out = {name: PUBLISHED_CONDITIONS[name].model_dump() | {"held_out": True} for name in conditions}
    blocks = [{"task": "foraging", "condition": name, "trials": trials} for name in conditions]
    with TemporaryDirectory() as folder:
        yield write_study(
            Path(folder), version=1, blocks=blocks, foraging={"conditions": held_out, **foraging}
        )


def play(study: Study, agent: str, n: int, *, layouts: bool = False, **options: Any) -> Tables:
    with TemporaryDirectory() as out:
        return read_tables(simulate(study, agent, n, out=out, device="cpu", options=options), layouts=layouts)


def scores(
    tables: Tables, conditions: Sequence[str] = FIRST_THREE, column: str = "norm_score"
) -> list[float]:
    """Return Norm.Score, or its `sd` between participants, in %."""
    return (100 * measures.norm_scores(tables).set_index("condition").loc[list(conditions), column]).tolist()


def top_bias(tables: Tables, condition: str) -> float:
    """Return the click bias ratio of the most valuable target."""
    ratios = measures.click_bias_ratios(tables).set_index(["condition", "target"])
    return float(ratios.loc[(condition, 4), "click_bias_ratio"])
