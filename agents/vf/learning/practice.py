"""Endless foraging on the tensor rules: a batch of trials, each replaced by a new one when it ends."""

from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from gazeforage.agents.playing.foraging import SACCADE_S, STEP_S
from gazeforage.agents.vf.human_limits import N_NORMALS, N_TRAITS, N_UNIFORMS, Act, HumanLimits
from gazeforage.agents.vf.learning.array_tensors import ArrayTensors
from gazeforage.agents.vf.learning.tensor_rules import Result, TensorRules, TrialBatch
from gazeforage.agents.vf.observation import IOR_DECAY, Observation, hurry, inhibition, leave
from gazeforage.agents.vision.crowding import Crowding, eccentricities, neighbourhoods
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings


class Foragers(NamedTuple):
    """What belongs to the player of each trial. Places are in cells."""

    array: Tensor
    """Its row in the `ArrayTensors`."""
    gaze: Tensor
    trace: Tensor
    traits: Tensor
    rate: Tensor


class PracticeStep(NamedTuple):
    """One step of every trial. `trials` and `foragers` are as it left them, before any was replaced."""

    result: Result
    act: Act
    trials: TrialBatch
    foragers: Foragers


State = TypeVar("State", TrialBatch, Foragers)


def _where(chosen: Tensor, these: State, others: State) -> State:
    pairs = zip(these, others, strict=True)
    return type(these)(*(torch.where(chosen.view(-1, *[1] * (a.dim() - 1)), a, b) for a, b in pairs))


class Practice:
    def __init__(
        self,
        rules: ForagingSettings,
        crowding: Crowding,
        arrays: ArrayTensors,
        generator: torch.Generator,
        *,
        batch: int,
        habits: HumanLimits | None = None,
        ior_decay: float = IOR_DECAY,
        gives_codes: bool = False,
    ) -> None:
        self.rules, self.generator, self.habits = rules, generator, habits
        self.tensor_rules = TensorRules(rules, generator, arrays.values.shape[1])
        self._crowding = Crowding(torch.tensor(crowding.weights, device=generator.device))
        self._batch, self._ior_decay = batch, ior_decay
        self._gives_codes = gives_codes
        self._arrays = ArrayTensors(*(part.to(generator.device) for part in arrays))
        self._size = torch.tensor([rules.columns, rules.rows], device=generator.device)
        self.trials, self.foragers = self._fresh()

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(self._batch, *shape, generator=self.generator, device=self.generator.device)

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(self._batch, *shape, generator=self.generator, device=self.generator.device)

    def _fresh(self) -> tuple[TrialBatch, Foragers]:
        array = (self.uniform() * len(self._arrays.cells)).long().clamp(max=len(self._arrays.cells) - 1)
        trials = self.tensor_rules.start(self._arrays.cells[array], self._arrays.values[array])
        gaze, trace = (self._size / 2).expand(self._batch, 2), torch.zeros_like(trials.cells).float()
        rate = self.habits.first_rate(trials.values) if self.habits else trials.score
        return trials, Foragers(array, gaze, trace, self._normal(N_TRAITS), rate)

    def _cell(self, place: Tensor) -> Tensor:
        """Return the nearest cell."""
        column, row = place.floor().long().clamp(min=0).minimum(self._size - 1).unbind(1)
        return row * self.rules.columns + column

    def budget(self) -> Tensor:
        """Return the shares of time and of clicks left, and what can still be won, in top values."""
        trials, rules = self.trials, self.rules
        shares = (1 - trials.time_s.float() / rules.longest_s, trials.clicks_left / rules.most_clicks)
        return torch.stack([*shares, self.tensor_rules.attainable(trials) / trials.values.amax(1)], 1)

    def look(self) -> Observation:
        rules, trials, foragers = self.rules, self.trials, self.foragers
        cell, similarity = self._cell(foragers.gaze), self._arrays.similarity[foragers.array]
        eccentricity = eccentricities(cell, rules.rows, rules.columns)
        own = similarity.take_along_dim(trials.cells[:, None], 2)
        noise = self._normal(*own.shape[1:])
        maps = self._crowding.maps(neighbourhoods(own, rules.columns), eccentricity, noise)
        observation = Observation.plain(maps, trials.values, inhibition(foragers.trace, cell), eccentricity)
        if self._gives_codes:
            codes = self._arrays.codes[foragers.array]
            of_cells = codes.take_along_dim(trials.cells[..., None], 1)
            observation = observation._replace(codes=torch.cat([codes[:, : own.shape[1]], of_cells], 1))
        if self.habits is None:
            time_left_s = rules.longest_s - trials.time_s
            return observation._replace(hurry=hurry(rules.timing, time_left_s, trials.clicks_left))
        observation = observation._replace(prior=self.habits.saccade_prior(eccentricity))
        layout_s, spare_s = (
            self.tensor_rules.layout_s(trials),
            (rules.longest_s - trials.time_s) / trials.clicks_left,
        )
        return self.habits.limit(
            observation, foragers.traits, foragers.rate, layout_s=layout_s.float(), spare_s=spare_s.float()
        )

    def step(self, cell: Tensor, click: Tensor) -> PracticeStep:
        habits, foragers = self.habits, self.foragers
        goal = torch.stack([cell % self.rules.columns, cell // self.rules.columns], 1) + 0.5
        if habits:
            noise = self._normal(N_NORMALS), self.uniform(N_UNIFORMS)
            act = habits.act(foragers.traits, foragers.gaze, goal, click, *noise)
            click_after_s = act.saccade_s + act.dwell_s
        else:
            without_s, with_s = STEP_S[self.rules.timing]
            click_after_s = torch.full_like(foragers.rate, SACCADE_S)
            act = Act(goal, click_after_s, torch.where(click, with_s, without_s) - SACCADE_S, goal)
        step_s = act.saccade_s + act.dwell_s
        outside = ((act.click_at < 0) | (act.click_at >= self._size)).any(1)
        under = self._cell(act.click_at).masked_fill(outside, -1)
        trials, result = self.tensor_rules.step(self.trials, click, under, click_after_s, step_s)
        foragers = foragers._replace(
            gaze=act.landing,
            trace=leave(foragers.trace, self._cell(foragers.gaze), self._ior_decay)
            * ~result.shuffled[:, None],
            rate=habits.next_rate(foragers.rate, result.points, step_s) if habits else foragers.rate,
        )
        new_trials, new_foragers = self._fresh()
        self.trials = _where(result.ended, new_trials, trials)
        self.foragers = _where(result.ended, new_foragers, foragers)
        return PracticeStep(result, act, trials, foragers)
