"""Fitting habits to people by simulated moments: play on the tensor rules, compare, and correct."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gazeforage.agents.threads import one_thread
from gazeforage.agents.vf.fitted import FittedVF
from gazeforage.agents.vf.human_limits import HumanLimits
from gazeforage.agents.vf.learning.array_tensors import ArrayContents, ArrayTensors, as_tensors
from gazeforage.agents.vf.learning.practice import Practice
from gazeforage.agents.vf.networks import Network, load_network
from gazeforage.agents.vf.observation import slots_for
from gazeforage.protocols.tasks.foraging.settings import foraging_of

Floats = NDArray[np.float64]
ROUNDS = 16
_TRIALS_A_ROUND = 96
_SHORT_GAP_QUANTILE = 0.3
_LIMITS = {
    "pickiness_s": (0.05, 20.0),
    "pickiness_spread": (0.05, 1.5),
    "saccade_cells": (0.5, 20.0),
    "saccade_spread": (0.2, 2.0),
    "fixation_s": (0.05, 2.0),
    "click_s": (0.05, 5.0),
    "recovery_s": (0.02, 2.0),
    "slip_rate": (0.001, 0.5),
}


class Moments(NamedTuple):
    """What is matched. One that the data lacks is NaN, and its parameter is left as it is."""

    score: float
    """Mean Norm.Score where the targets differ in value."""
    score_sd: float
    """Its standard deviation between people, without the part that is due to chance."""
    short_gap_s: float
    """A low quantile of the time between clicks."""
    first_click_s: float
    """Median time to a trial's first click."""
    error_rate: float
    saccade_cells: float
    """Geometric mean length."""
    saccade_spread: float
    fixation_s: float
    """Median duration of fixations without a click."""


def _quantile(values: Floats, share: float) -> float:
    return float(np.quantile(values, share)) if len(values) else math.nan


def timing_moments(
    gaps_s: Floats, first_clicks_s: Floats, saccades_cells: Floats, fixations_s: Floats
) -> dict[str, float]:
    logs = np.log(saccades_cells.clip(min=0.1)) if len(saccades_cells) else np.array([math.nan])
    return {
        "short_gap_s": _quantile(gaps_s, _SHORT_GAP_QUANTILE),
        "first_click_s": _quantile(first_clicks_s, 0.5),
        "saccade_cells": float(np.exp(logs.mean())),
        "saccade_spread": float(logs.std()),
        "fixation_s": _quantile(fixations_s, 0.5),
    }


def calibrate(
    agent: FittedVF,
    start: HumanLimits,
    arrays: Sequence[ArrayContents],
    people: Moments,
    advance: Callable[[int], None],
) -> tuple[HumanLimits, list[str]]:
    """Return habits with which the agent matches people on their arrays, and the names of those it tuned.

    Each parameter follows the one moment that it governs most, in steps that shrink in the second half.
    """
    rules, rng = foraging_of(agent.protocol), np.random.default_rng(0)
    n_kinds = slots_for(max(len(array.values) for array in arrays)) + rules.distractor_types
    sets = [rng.choice(len(agent.retina.keys), n_kinds, replace=False).tolist() for _ in arrays]
    array_tensors = as_tensors(rules, arrays, agent.retina, sets, rng)
    generator = torch.Generator(agent.device).manual_seed(0)
    network = load_network(agent.weights_file, agent.device)
    habits, tuned = start, set[str]()
    for number in range(ROUNDS):
        with one_thread():
            corrections = _corrections(people, _simulate(agent, network, habits, array_tensors, generator))
        gain = 1 / max(1, number - ROUNDS // 2 + 2)
        update = {}
        for name, wanted in corrections.items():
            if not math.isnan(wanted):
                factor = math.exp(gain * np.clip(wanted, -0.5, 0.5))
                update[name] = round(float(np.clip(getattr(habits, name) * factor, *_LIMITS[name])), 4)
        habits, tuned = habits.model_copy(update=update), tuned | update.keys()
        advance(1)
    for name in sorted(tuned):
        if getattr(habits, name) in _LIMITS[name]:
            message = (
                "Foraging: %s stopped at its limit of %g, so the model falls short of your people there."
            )
            logging.getLogger(__name__).warning(message, name, getattr(habits, name))
    return habits, sorted(tuned)


def _corrections(people: Moments, model: Moments) -> dict[str, float]:
    """Return the change wanted in the logarithm of each parameter."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = Moments(*np.log(np.array(people) / np.array(model)))
    return {
        "pickiness_s": 5 * (people.score - model.score),
        "pickiness_spread": ratio.score_sd / 2,
        "saccade_cells": ratio.saccade_cells,
        "saccade_spread": ratio.saccade_spread,
        "fixation_s": ratio.fixation_s,
        "click_s": ratio.short_gap_s,
        "recovery_s": 1.5 * ratio.first_click_s,
        "slip_rate": 0.7 * ratio.error_rate,
    }


def _choose(network: Network, practice: Practice, playing: Tensor) -> tuple[Tensor, Tensor]:
    """Return a cell and a click for each trial. The network is spared those that have ended."""
    decision, _ = network(practice.look().rows(playing))
    cell = torch.zeros_like(playing, dtype=torch.long)
    click = torch.zeros_like(playing)
    cell[playing], click[playing] = decision.sample(practice.uniform(2)[playing])
    return cell, click


@torch.inference_mode()
def _simulate(
    agent: FittedVF,
    network: Network,
    habits: HumanLimits,
    array_tensors: ArrayTensors,
    generator: torch.Generator,
) -> Moments:
    """Play one trial each for many different foragers."""
    rules = foraging_of(agent.protocol)
    practice = Practice(rules, agent.crowding, array_tensors, generator, batch=_TRIALS_A_ROUND, habits=habits)
    values, traits = practice.trials.values, practice.foragers.traits.cpu().numpy()
    unequal = ((values > 0) & (values < values.amax(1, keepdim=True))).any(1).cpu().numpy()
    playing, steps = torch.ones_like(practice.trials.score, dtype=torch.bool), []
    scores, last_click_s = torch.zeros_like(practice.trials.score), practice.trials.time_s + math.nan
    while playing.any():
        gaze = practice.foragers.gaze
        result, act, trials, _ = practice.step(*_choose(network, practice, playing))
        length, gap_s = (act.landing - gaze).norm(dim=1), trials.time_s - last_click_s
        columns = (result.clicked, result.kind >= values.shape[1], length, act.dwell_s, gap_s, trials.time_s)
        steps.append(torch.stack([column.double() for column in columns], 1)[playing])
        last_click_s = torch.where(result.clicked, trials.time_s, last_click_s)
        scores = torch.where(playing, trials.score / trials.upper_bound, scores)
        playing = playing & ~result.ended
    clicks, errors, lengths, dwells_s, gaps_s, times_s = torch.cat(steps).cpu().numpy().T
    clicked, compared = clicks > 0, scores.cpu().numpy()[unequal]
    score, score_sd = math.nan, math.nan
    if len(compared) >= _TRIALS_A_ROUND // 10:
        # The spread that the traits explain. The effect of pickiness levels off at both ends.
        terms = np.column_stack([np.ones(len(traits)), traits, np.tanh(traits[:, 0])])[unequal]
        explained = terms @ np.linalg.lstsq(terms, compared)[0]
        score, score_sd = float(compared.mean()), float(explained.std())
    first = np.isnan(gaps_s)
    timing = timing_moments(gaps_s[clicked & ~first], times_s[clicked & first], lengths, dwells_s[~clicked])
    error_rate = float(errors[clicked].mean()) if clicked.any() else math.nan
    return Moments(score=score, score_sd=score_sd, error_rate=error_rate, **timing)
