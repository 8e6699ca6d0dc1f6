"""Behaviour cloning: learning recorded steps, until other participants are predicted no better."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gazeforage.agents.base import ArrayView
from gazeforage.agents.vf.networks import Network, build_network
from gazeforage.agents.vf.observation import Decision, Observation, joined
from gazeforage.agents.vf.recipe import Recipe
from gazeforage.agents.vf.similarity_agent import SimilarityAgent, SimilarityOptions
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery

_STEPS_BETWEEN_TESTS = 2048
_MOST_TESTED = 2048
_PATIENCE = 4
"""Learning stops after so many tests with no new best."""


class Demonstrations(NamedTuple):
    """What was seen at each of some fixations, the cell that was fixated next, and whether it was clicked."""

    seen: Observation
    cell: Tensor
    click: Tensor

    def rows(self, chosen: Tensor | slice) -> "Demonstrations":
        return Demonstrations(self.seen.rows(chosen), self.cell[chosen], self.click[chosen])


class Onlooker(SimilarityAgent):
    """Sees what a participant saw, as the recipe's network would."""

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, recipe: Recipe, slots: int) -> None:
        self.sees_as(recipe)
        options = SimilarityOptions(backbone=recipe.backbone, backbone_weights=recipe.backbone_weights)
        super().__init__(protocol, gallery, resolve_device(device), options)
        self.least_slots = slots

    def decide(self, observation: Observation) -> Decision:
        raise NotImplementedError("An onlooker does not play.")

    def watch(self, rounds: Iterable[Sequence[tuple[ArrayView, int, bool]]]) -> Demonstrations:
        """A round has some views, each with the cell that was fixated next and whether it was clicked."""
        seen = []
        chosen: list[tuple[Any, ...]] = []
        for steps in rounds:
            seen.append(self.observation([view for view, _, _ in steps]))
            chosen += [step[1:] for step in steps]
        cells, clicks = (torch.tensor(each, device=self.device) for each in zip(*chosen, strict=True))
        sent = (torch.from_numpy(part).to(self.device) for part in joined(seen))
        return Demonstrations(Observation(*sent), cells, clicks)


def clone(
    recipe: Recipe, taught: Demonstrations, tested: Demonstrations, report: Callable[[int, float], None]
) -> tuple[Network, int]:
    """Return the network that best predicted `tested`, and the steps that it had taken by then.

    `report` is told the steps and the held-out loss, in bits for each fixation.
    """
    stage, device = recipe.stages[-1], taught.cell.device
    generator = torch.Generator(device).manual_seed(recipe.seed)
    if recipe.network.kind == "modulated":  # it clicks at every step, so only clicks can teach it
        taught, tested = taught.rows(taught.click), tested.rows(tested.click)
    if not (len(taught.cell) and len(tested.cell)):
        raise GazeforageError("This network learns from clicks, and the sessions have too few.")
    tested = tested.rows(torch.randperm(len(tested.cell), generator=generator, device=device)[:_MOST_TESTED])
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        network = build_network(recipe.network).to(device)
    optimiser = torch.optim.Adam(network.parameters(), stage.learning_rate)
    best, best_bits, best_steps = network, math.inf, 0
    steps = tested_at = 0
    for rows in _minibatches(len(taught.cell), stage.minibatch, generator):
        optimiser.param_groups[0]["lr"] = stage.learning_rate * (1 - stage.anneal * steps / stage.steps)
        optimiser.zero_grad()
        lesson = taught.rows(rows)
        if recipe.augment:
            uniform = torch.rand(lesson.seen.values.shape, generator=generator, device=device)
            lesson = lesson._replace(seen=lesson.seen.permuted(uniform))
        torch.autograd.backward(_surprise(network, lesson).mean())
        optimiser.step()
        steps += len(rows)
        if steps - tested_at < _STEPS_BETWEEN_TESTS and steps < stage.steps:
            continue
        tested_at = steps
        with torch.no_grad():
            parts = (tested.rows(slice(first, first + 64)) for first in range(0, len(tested.cell), 64))
            bits = float(torch.cat([_surprise(network, part) for part in parts]).mean()) / math.log(2)
        report(steps, bits)
        if bits < best_bits:
            best, best_bits, best_steps = copy.deepcopy(network), bits, steps
        if steps >= stage.steps or steps - best_steps >= _PATIENCE * _STEPS_BETWEEN_TESTS:
            break
    if not best_steps:
        raise GazeforageError("Training has diverged. Lower the recipe's learning_rate.")
    return best, best_steps


def _minibatches(count: int, size: int, generator: torch.Generator) -> Iterator[Tensor]:
    while True:
        yield from torch.split(torch.randperm(count, generator=generator, device=generator.device), size)


def _surprise(network: Network, shown: Demonstrations) -> Tensor:
    decision: Decision = network(shown.seen)[0]
    return torch.neg(decision.log_probability(shown.cell, shown.click))
