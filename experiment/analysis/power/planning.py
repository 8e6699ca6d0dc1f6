"""From a study to its power curve."""

import logging
import math
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazeforage.agents.registry import names_by_task
from gazeforage.experiment.analysis.power.contrasts import Contrast, contrast_of
from gazeforage.experiment.analysis.power.curve import PowerCurve, rejection_rates
from gazeforage.experiment.analysis.power.population import (
    MIN_POOL,
    OddsPopulation,
    Population,
    compares_kinds_of_scene,
)
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep
from gazeforage.experiment.simulation.pilot import run_pilot
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.protocols.planning.design import groups_of
from gazeforage.stimuli.errors import GazeforageError

if TYPE_CHECKING:
    from gazeforage.experiment.analysis.power.trial_model import TrialPopulation

SIZES = (6, 10, 15, 20, 30, 40)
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
    interaction: tuple[str, str | int, str | int] | None = None,
    odds_ratio: float | None = None,
    task: str | None = None,
) -> PowerCurve:
    """Return how often a contrast is detected, at each sample size.

    Parameters
    ----------
    study
        A study's folder.
    measure, task
        One of a task's measures, such as `norm_score` or `found`; and whose, if several of the study's tasks
        have one of that name. By default, the first in the report's order.
    contrast, by
        Two levels of the trials' column `by`, which may vary within or between participants. By default it
        is `condition`, and in search `max_saccades`.
    interaction
        A second column and two of its levels. The effect is then the difference between two differences.
    effect, spread
        The second level minus the first, and its SD between people, in the measure's units. By default, the
        pilot's.
    odds_ratio
        In place of those, for a measure that is true or false, such as `found` or `correct`.
    sizes
        Numbers of participants, over all groups.
    alpha, cohorts, seed
        The level of the two-sided test, the cohorts that are drawn at each size, and the seed of the draws.
    trial_level
        Fit a mixed model to trials, crossed with scenes, and do not test participants' means.
    agent, pool, device, options, jobs
        Who plays the pilot, by default `human-like`, and how many times; the rest as for `simulate`.
    pilot
        Sessions to draw cohorts from, in place of playing any.
    out
        A `.png`, `.svg` or `.pdf` file for the chart.

    Raises
    ------
    GazeforageError
        If a name or level is unknown, the effect is impossible, or the measure hardly varies in the pilot.
    """
    study = load_study(study)
    compared = contrast_of(measure, contrast, by, interaction, tasks=study.protocol.task_order, task=task)
    _check(SIZES if sizes is None else sizes, effect, spread, alpha, cohorts, pool, seed)
    _check_kind_of_effect(compared, effect, spread, odds_ratio, trial_level=trial_level)
    if out is not None and Path(out).suffix.lower() not in _PICTURES:
        raise GazeforageError(f"The chart's name must end in one of {', '.join(_PICTURES)}; found {out}.")
    if pilot is None:
        agent = agent or "human-like"
        with tempfile.TemporaryDirectory(prefix="gazeforage-power-") as folder:
            _try_the_names(study, compared, Path(folder, "trial run"))
            n = max(pool, MIN_POOL * len(groups_of(study.protocol)))
            played = Path(folder, "pilot")
            needed = compared.study_needed(study)
            skips = compared.trials_to_skip(needed)
            run_pilot(Pilot(needed, played, agent, seed, device, dict(options or {}), skips), n, jobs)
            trials, warnings = compared.trials(read_tables(played)), _blind_spots(played)
        if names_by_task(agent, study.protocol).get(compared.analysis.task) == "chance":
            agent = "chance"  # a team such as `human-like` has no model of another package's task
    elif agent or options:
        raise GazeforageError("Give an agent to simulate or a pilot to draw from, not both.")
    else:
        tables = read_tables(pilot)
        trials, agent = compared.trials(tables), " and ".join(tables.participants["kind"].dropna().unique())
        warnings = _blind_spots(Path(pilot))
        for warning in warnings:
            logging.getLogger(__name__).warning(warning)
    population: Population | TrialPopulation
    if trial_level or compares_kinds_of_scene(trials):
        from gazeforage.experiment.analysis.power import trial_model  # slow to import

        population = trial_model.TrialPopulation(trials)
    else:
        population = Population(trials) if odds_ratio is None else OddsPopulation(trials)
    if odds_ratio is not None and not isinstance(population, OddsPopulation):
        raise GazeforageError(
            "Kinds of scene are compared by a model of trials, which takes --effect and no odds."
        )
    if effect is not None:
        _refuse_an_impossible_effect(compared, effect, population.cell_means[-1] - population.effect)
    effect = next(each for each in (effect, odds_ratio, population.effect) if each is not None)
    sizes = sorted({size * population.n_groups for size in SIZES} if sizes is None else set(sizes))
    if sizes[0] < 3 * population.n_groups:
        raise GazeforageError(
            f"A size counts all {population.n_groups} groups, and each needs 3; found {sizes[0]}."
        )
    curve = PowerCurve(
        table=rejection_rates(
            population, sizes, effect=effect, spread=spread, alpha=alpha, cohorts=cohorts, seed=seed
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
        is_odds_ratio=odds_ratio is not None,
        warnings=warnings,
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


def _check_kind_of_effect(
    compared: Contrast,
    effect: float | None,
    spread: float | None,
    odds_ratio: float | None,
    *,
    trial_level: bool,
) -> None:
    measure = compared.measure
    if odds_ratio is not None:
        if not measure.is_yes_or_no:
            raise GazeforageError(
                f"An odds ratio is for a measure that is true or false. For {measure.name}, give --effect."
            )
        if effect is not None or spread is not None or trial_level:
            raise GazeforageError("An odds ratio goes with none of --effect, --spread and --trial-level.")
        if not 1e-3 <= odds_ratio <= 1e3:
            raise GazeforageError(
                f"An odds ratio must be from 0.001 to 1000, and 1 is no effect; found {odds_ratio}."
            )
    if effect is not None and abs(effect) > len(compared.factors) * (measure.high - measure.low):
        raise GazeforageError(
            f"An effect of {effect:g} is impossible: {measure.name} runs from {measure.low:g} to "
            f"{measure.high:g}. For 5 points in a hundred, write 0.05."
        )


def _refuse_an_impossible_effect(compared: Contrast, effect: float, with_no_effect: float) -> None:
    """`with_no_effect` is the mean that the last cell would then have."""
    measure = compared.measure
    if effect and not measure.low <= with_no_effect + effect <= measure.high:
        limit = (
            f"over {measure.high:g}" if with_no_effect + effect > measure.high else f"under {measure.low:g}"
        )
        raise GazeforageError(
            f"An effect of {effect:g} is impossible: it would take {measure.name} from the pilot's "
            f"{with_no_effect:.3g} to {with_no_effect + effect:.3g}, and that cannot be {limit}."
        )


def _try_the_names(study: Study, compared: Contrast, folder: Path) -> None:
    """Let `chance` play once in each group, so that a misspelt level costs no simulation."""
    if not compared.depends_on_who_plays:
        pilot = Pilot(study, folder, "chance", 0, "cpu", {})
        list(play_in_lockstep(pilot, pilot.load_agent(), range(1, len(groups_of(study.protocol)) + 1)))
        compared.trials(read_tables(folder))


def _blind_spots(runs: Path) -> tuple[str, ...]:
    return next((session.header.blind_spots for session in Runs(runs)), ())
