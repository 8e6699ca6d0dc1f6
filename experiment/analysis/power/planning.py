"""From a study to its power curve."""

import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.power.curve import HALF, PowerCurve, rejection_rates
from gazeforage.experiment.analysis.power.pilots import recorded, refuse_if_out_of_range, simulated
from gazeforage.experiment.analysis.power.population import (
    MIN_POOL,
    REMEDY,
    OddsPopulation,
    Population,
    span_of,
)
from gazeforage.experiment.analysis.power.question import Asked, Question
from gazeforage.experiment.simulation.lockstep import Pilot
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.protocols.planning.prose import listed
from gazeforage.stimuli.errors import GazeforageError, concerning

if TYPE_CHECKING:
    from gazeforage.experiment.analysis.power.trial_model import TrialPopulation

logger = logging.getLogger(__name__)
_MODELS_EFFECT = "the model's own guess, and no evidence that people will show it"
_PEOPLES_EFFECT = "the pilot's own effect, which a small pilot often overstates"
SIZES = (6, 10, 15, 20, 30, 40)
_PICTURES = (".png", ".svg", ".pdf")


def power(
    study: str | Path | Study,
    measure: str,
    contrast: tuple[str | int, str | int] | None = None,
    *,
    term: str | None = None,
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
    """Return how often a term of the study's analysis, or a contrast, is detected, at each sample size.

    Parameters
    ----------
    study
        A study's folder.
    measure, task
        One of a task's measures, such as `norm_score` or `found`; and whose, if several of the study's tasks
        have one of that name. By default, the first in the report's order.
    term
        As in `effects.csv`: `view`, or `view:glimpse`. Or a slope, `set_size.slope`; or its change with a
        factor, `set_size.slope:view`. By default, the only one.
    contrast, by
        In place of a term: two levels of the trials' column `by`, within or between participants. By default
        it is `condition`, and in search `max_saccades`.
    interaction
        A second column and two of its levels. The effect is then the difference between two differences.
    effect, spread
        The last level minus the first, with any others evenly between, or a slope; and its SD between people.
        Both are in the measure's units. By default, the pilot's, with a second curve for half its effect.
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
        If a name or level is unknown, the effect is impossible, the pilot is of another design or outside its
        agent's range, or the test does not keep its level with this measure.
    """
    study = load_study(study)
    planned = Planned.of_study(study.folder)
    question = Question(study, planned, measure, task, term, contrast, by, interaction)
    _check(SIZES if sizes is None else sizes, effect, spread, alpha, cohorts, pool, seed)
    if out is not None and Path(out).suffix.lower() not in _PICTURES:
        message = f"The chart's name must end in one of {', '.join(_PICTURES)}; found {out}."
        raise GazeforageError(message, field="out")
    if pilot is not None and (agent or options):
        raise GazeforageError("Give an agent to simulate or a pilot to draw from, not both.", field="agent")

    if pilot is None:
        rehearsed = question.rehearsed()
        _check_kind_of_effect(rehearsed, effect, spread, odds_ratio, trial_level=trial_level)
        player = Pilot(study, Path(), agent or "human-like", seed, device, dict(options or {}))
        source = simulated(player, rehearsed, pool, jobs)
    else:
        source = recorded(pilot, study)
    asked = question.of(source.tables, alone=trial_level or odds_ratio is not None)
    _check_kind_of_effect(asked, effect, spread, odds_ratio, trial_level=trial_level)
    refuse_if_out_of_range(source.outside, asked)
    population = _population(asked, is_odds=odds_ratio is not None, trial_level=trial_level)
    if effect is not None:
        _refuse_an_impossible_effect(asked, effect, population.baseline)

    sizes = sorted({size * population.n_groups for size in SIZES} if sizes is None else set(sizes))
    if sizes[0] < 3 * population.n_groups:
        message = f"A size counts all {population.n_groups} groups, and each needs 3; found {sizes[0]}."
        raise GazeforageError(message, field="sizes")
    false_alarms, warnings = _levels_kept(population, sizes, spread, seed, asked)
    given = effect if odds_ratio is None else odds_ratio
    assumed = population.effect if given is None else given
    rates = partial(
        rejection_rates, population, list(false_alarms), spread=spread, alpha=alpha, cohorts=cohorts
    )
    table = rates(effect=assumed, seed=seed)
    if given is None:
        table.insert(4, HALF, rates(effect=assumed / 2, seed=seed)["power"])
    if isinstance(population, Population):
        table["false_alarms"] = list(false_alarms.values())
    if pilot is not None:  # a simulation has said this already
        for each in source.outside:
            logger.warning("%s", each.sentence)
    for warning in warnings:
        logger.warning("%s", warning)
    whose = _PEOPLES_EFFECT if source.players == "human" else _MODELS_EFFECT
    curve = PowerCurve(
        table=table,
        contrast=str(asked),
        source=f"{population.size} participants ({source.players})",
        formula=population.formula,
        effect=assumed,
        spread=population.spread if spread is None else spread,
        pilot_effect=population.effect,
        pilot_spread=population.spread,
        alpha=alpha,
        cohorts=cohorts,
        is_odds_ratio=odds_ratio is not None,
        warnings=(*(each.sentence for each in source.outside), *warnings),
        counts=asked.counted.what_counts(asked.measure),
        whose_effect=whose if given is None else "",
        spread_adds=spread is not None and isinstance(population, Population) and population.spread_adds,
        left_out=_who_is_left_out(asked),
    )
    if out is not None:
        curve.draw(Path(out))
    return curve


def _who_is_left_out(asked: Asked) -> str:
    reasons = Counter(each.reason for each in asked.people_left_out)
    reasons["an empty cell"] = len(asked.sorted.cells.gaps())
    return "; ".join(f"{count} for {reason}" for reason, count in reasons.items() if count)


def _population(asked: Asked, *, is_odds: bool, trial_level: bool) -> "Population | TrialPopulation":
    if trial_level or asked.compares_kinds_of_scene:
        if is_odds:
            message = "Kinds of scene are compared by a model of trials, which takes an effect and no odds."
            raise GazeforageError(message, field="odds_ratio")
        from gazeforage.experiment.analysis.power.trial_model import TrialPopulation  # slow to import

        return TrialPopulation(asked.trials())
    return (OddsPopulation if is_odds else Population)(asked.sorted.cells, asked.term, asked.n_groups)


def _levels_kept(
    population: "Population | TrialPopulation",
    sizes: Sequence[int],
    spread: float | None,
    seed: int,
    asked: Asked,
) -> tuple[dict[int, float], list[str]]:
    """Return the false alarms at each size at which the test keeps its level, and a word on any others."""
    if not isinstance(population, Population):
        return dict.fromkeys(sizes, math.nan), []
    rates = {n: population.false_alarms(n, spread, seed) for n in sizes}
    kept = {n: rate for n, rate in rates.items() if population.keeps_its_level(n, rate)}
    others = [f"{100 * rate:.1f}% of cohorts of {n}" for n, rate in rates.items() if n not in kept]
    if not others:
        return kept, []
    fault = (
        f"With no effect, the test of {asked.measure.name} rejects in {listed(others)}, where it should in "
        "5%. The measure takes too few values, or varies in too few people"
    )
    if not kept:
        raise GazeforageError(f"{fault}. {REMEDY}", field="measure")
    return kept, [f"{fault}, for {'that size' if len(others) == 1 else 'those sizes'} to be given."]


def _check(
    sizes: Sequence[int],
    effect: float | None,
    spread: float | None,
    alpha: float,
    cohorts: int,
    pool: int,
    seed: int,
) -> None:
    for field, name, given, low, high in (
        ("sizes", "The number of sizes", len(sizes), 1, 100),
        *(("sizes", "A size", size, 3, 1000) for size in sizes),
        ("effect", "The effect", effect, -1e6, 1e6),
        ("spread", "The spread", spread, 0, 1e6),
        ("alpha", "Alpha", alpha, 1e-6, 0.5),
        ("cohorts", "The number of cohorts", cohorts, 10, 100_000),
        ("pool", "The pool", pool, MIN_POOL, 1000),
        ("seed", "The seed", seed, 0, math.inf),
    ):
        if given is not None and not low <= given <= high:
            raise GazeforageError(f"{name} must be from {low:g} to {high:g}; found {given}.", field=field)


def _check_kind_of_effect(
    asked: Asked, effect: float | None, spread: float | None, odds_ratio: float | None, *, trial_level: bool
) -> None:
    measure, term = asked.measure, asked.term
    if trial_level and measure.of_cell:
        message = f"{measure.name} is worked out over many trials, so there is no model of its trials."
        raise GazeforageError(message, field="trial_level")
    if odds_ratio is not None:
        with concerning("odds_ratio"):
            if not measure.is_yes_or_no:
                raise GazeforageError(
                    f"An odds ratio is for a measure that is true or false. {measure.name} is not."
                )
            if effect is not None or spread is not None or trial_level:
                raise GazeforageError("An odds ratio goes with no effect, spread or model of trials.")
            if term.slope or not term.difference:
                raise GazeforageError("An odds ratio is for factors with two levels. Give an effect.")
            if not 1e-3 <= odds_ratio <= 1e3:
                raise GazeforageError(
                    f"An odds ratio must be from 0.001 to 1000, and 1 is no effect; found {odds_ratio}."
                )
    if effect is not None and abs(effect) * span_of(term) > 2 ** (len(term.every_factor) - 1) * (
        measure.high - measure.low
    ):
        raise GazeforageError(
            f"An effect of {effect:g} is impossible: {measure.name} runs from {measure.low:g} to "
            f"{measure.high:g}. For 5 points in a hundred, write 0.05.",
            field="effect",
        )


def _refuse_an_impossible_effect(asked: Asked, effect: float, baseline: float) -> None:
    """`baseline` is the mean that the term's last cell would have with no effect."""
    measure = asked.measure
    reached = baseline + effect * span_of(asked.term)
    if effect and not measure.low <= reached <= measure.high:
        limit = f"over {measure.high:g}" if reached > measure.high else f"under {measure.low:g}"
        raise GazeforageError(
            f"An effect of {effect:g} is impossible: it would take {measure.name} from the pilot's "
            f"{baseline:.3g} to {reached:.3g}, and that cannot be {limit}.",
            field="effect",
        )
