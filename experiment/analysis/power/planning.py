"""From a study to its power curve."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gazeforage.experiment.analysis.power.contrasts import Contrast, contrast_of
from gazeforage.experiment.analysis.power.curve import PowerCurve, rejection_rates
from gazeforage.experiment.analysis.power.population import MIN_POOL, Population
from gazeforage.experiment.records.reading import read_tables
from gazeforage.experiment.simulation.pilot import simulate
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.protocols.design import factors_that_vary
from gazeforage.stimuli.errors import GazeforageError

SIZES = (6, 10, 15, 20, 30, 40)
_FITTED = {"foraging": "vf-fitted", "search": "nnelm-fitted"}
_OUTCOMES = ("found", "trial_class", "end_reason")
"""Factors whose levels depend on who plays."""
_PICTURES = (".png", ".svg", ".pdf")


def power(
    study: str | Path | Study,
    measure: str,
    contrast: tuple[str | int, str | int],
    *,
    by: str | None = None,
    effect: float | None = None,
    spread: float | None = None,
    sizes: Sequence[int] | None = None,
    alpha: float = 0.05,
    cohorts: int = 500,
    trial_level: bool = False,
    agent: str | None = None,
    pool: int = 100,
    pilot: str | Path | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    device: str = "auto",
    options: Mapping[str, Any] | None = None,
    jobs: int | None = None,
) -> PowerCurve:
    """Return how often a mixed model detects a within-participant contrast, at each sample size.

    `agent` (by default the fitted one) plays the study `pool` times, unless `pilot` names sessions to use.
    Cohorts are drawn from those participants. `contrast` is two levels of the trials' column `by`: by default
    `condition` in foraging and `max_saccades` in search. `effect` is the second minus the first, and
    `spread` its SD between people, in the measure's units; both default to the pilot's. `out` gets a chart.
    With `trial_level` the model is fitted to trials, crossed with scenes, and not to participants' means.
    """
    compared = contrast_of(measure, contrast, by)
    sizes = SIZES if sizes is None else sizes
    _check(sizes, effect, spread, alpha, cohorts, pool, seed)
    if out is not None and Path(out).suffix.lower() not in _PICTURES:
        raise GazeforageError(f"The chart's name must end in one of {', '.join(_PICTURES)}; found {out}.")
    study = load_study(study)
    if compared.by in factors_that_vary(study.protocol, "participants"):
        raise GazeforageError(
            f"{compared.by} varies between participants, and `power` covers contrasts within them only."
        )
    if pilot is None:
        agent = agent or _FITTED[compared.task]
        if compared.by not in _OUTCOMES:
            _played(study, compared, "chance", 1)  # so that a misspelt level costs no simulation
        needed = _blocks_for(compared, study)
        trials = _played(needed, compared, agent, pool, seed=seed, device=device, options=options, jobs=jobs)
    elif agent or options:
        raise GazeforageError("Give an agent to simulate or a pilot to draw from, not both.")
    else:
        tables = read_tables(pilot)
        trials, agent = compared.trials(tables), " and ".join(tables.participants["kind"].dropna().unique())
    population = Population(trials, trial_level=trial_level)
    effect = population.effect if effect is None else effect
    curve = PowerCurve(
        table=rejection_rates(
            population,
            sorted(set(sizes)),
            effect=effect,
            spread=spread,
            alpha=alpha,
            cohorts=cohorts,
            seed=seed,
        ),
        contrast=str(compared),
        source=f"{population.size} participants ({agent})",
        formula=population.formula,
        effect=effect,
        spread=population.spread if spread is None else spread,
        pilot_effect=population.effect,
        pilot_spread=population.spread,
        alpha=alpha,
        cohorts=cohorts,
    )
    if out is not None:
        curve.draw(Path(out))
    return curve


def _check(
    sizes: Sequence[int],
    effect: float | None,
    spread: float | None,
    alpha: float,
    cohorts: int,
    pool: int,
    seed: int,
) -> None:
    for name, given, low, high in (
        ("The number of sizes", len(sizes), 1, 100),
        *(("A size", size, 3, 1000) for size in sizes),
        ("effect", effect, -1e6, 1e6),
        ("spread", spread, 0, 1e6),
        ("alpha", alpha, 1e-6, 0.5),
        ("cohorts", cohorts, 10, 100_000),
        ("pool", pool, MIN_POOL, 1000),
        ("seed", seed, 0, math.inf),
    ):
        if given is not None and not low <= given <= high:
            raise GazeforageError(f"{name} must be from {low:g} to {high:g}; found {given}.")


def _blocks_for(compared: Contrast, study: Study) -> Study:
    """Return the study without the blocks that the contrast does not read, unless it is about their order."""
    if compared.by in ("block", "trial"):
        return study
    blocks = [block for block in study.protocol.blocks if block.task == compared.task]
    stand_alone = all(block.condition and not (block.cross or block.set) for block in blocks)
    if compared.task == "foraging" and compared.by == "condition" and stand_alone:
        blocks = [block for block in blocks if block.condition in compared.levels]
    return replace(study, protocol=study.protocol.model_copy(update={"blocks": tuple(blocks)}))


def _played(study: Study, compared: Contrast, agent: str, n: int, **settings: Any) -> pd.DataFrame:
    with tempfile.TemporaryDirectory(prefix="gazeforage-power-") as folder:
        return compared.trials(read_tables(simulate(study, agent, n, out=folder, **settings)))
