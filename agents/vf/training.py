"""From a recipe to weights, stage by stage, with a checkpoint to resume from."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazeforage.agents.vf import weights
from gazeforage.agents.vf.limits import MAX_TARGETS
from gazeforage.agents.vf.networks import Network, Published, build_network
from gazeforage.agents.vf.ppo import Learner
from gazeforage.agents.vf.practice import Foragers, Practice
from gazeforage.agents.vf.recipe import Recipe, TrainingStage
from gazeforage.agents.vf.tensor_rules import Deck, Trials, deal
from gazeforage.agents.vision.backbone import Backbone, BackboneOptions
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.agents.vision.foveation import Retina
from gazeforage.agents.vision.similarity_table import load_table
from gazeforage.protocols.foraging.arrays import draw_items
from gazeforage.protocols.randomness import one_of, shuffled
from gazeforage.protocols.trial_settings import Look
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery

CHECKPOINT_EVERY_S = 30.0
_DECK_SIZE = 4096
_RECENT_ITERATIONS = 10


class TrainingProgress(NamedTuple):
    stage: int
    """From 1."""
    steps: int
    total_steps: int
    norm_score: float
    """The mean over the latest trials."""


def train(
    recipe: Recipe,
    gallery: Gallery,
    keys: Sequence[str],
    out: Path,
    device_name: str,
    report: Callable[[TrainingProgress], None],
) -> None:
    """Write weights trained on the pictures `keys`. A checkpoint beside `out` is resumed, then removed."""
    if out.exists():
        raise GazeforageError(f"{out} exists already, and is never overwritten. Choose another --out.")
    if len(keys) < (needed := MAX_TARGETS + recipe.foraging.distractor_types):
        raise GazeforageError(f"Training needs at least {needed} pictures; found {len(keys)}.")
    device = resolve_device(device_name)
    if recipe.network.kind == "published" and device.type == "cpu":
        logging.getLogger(__name__).warning(
            "At full size, this network needs a GPU, and this run is on the CPU."
        )
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    saved, record = None, weights.Provenance(kind="checkpoint", recipe=recipe, device=device.type, steps=[0])
    if checkpoint.exists():
        saved, record = weights.read(checkpoint)
        if (record.kind, record.recipe, record.device) != ("checkpoint", recipe, device.type):
            raise GazeforageError(
                f"{checkpoint} belongs to another recipe or device. Resume with those, or delete it."
            )
    options = BackboneOptions(backbone=recipe.backbone, backbone_weights=recipe.backbone_weights)
    retina = Retina(Backbone(options, device), gallery, Look().background)
    deck = _deck(recipe, [retina.index[key] for key in keys])

    network = _network(recipe, len(record.steps) - 1, None).to(device)
    for index in range(len(record.steps) - 1, len(recipe.stages)):
        stage = recipe.stages[index]
        if index == len(record.steps):
            network = _network(recipe, index, network).to(device)
            record.steps.append(0)
            record.scores.clear()
        practice = Practice(
            recipe.foraging,
            load_table(retina, stage.optics),
            deck,
            torch.Generator(device).manual_seed(recipe.seed + index),
            batch=stage.trials,
            habits=recipe.habits,
            ior_decay=stage.ior_decay,
        )
        learner = Learner(recipe, stage, network, practice)
        if saved:
            _restore(learner, saved)
            saved = None
        _run_stage(stage, learner, record, checkpoint, report)

    halved = {name: tensor.half() for name, tensor in network.state_dict().items()}
    weights.write(out, halved, record.model_copy(update={"kind": "weights", "scores": []}))
    checkpoint.unlink(missing_ok=True)


def _run_stage(
    stage: TrainingStage,
    learner: Learner,
    record: weights.Provenance,
    path: Path,
    report: Callable[[TrainingProgress], None],
) -> None:
    saved_s = -math.inf
    while record.steps[-1] < stage.steps and not on_plateau(stage, record.scores):
        scores = learner.iterate(record.steps[-1] / stage.steps)
        if not torch.nn.utils.parameters_to_vector(learner.network.parameters()).isfinite().all():
            raise GazeforageError(
                f"Training has diverged. Delete {path}, and lower the recipe's learning_rate."
            )
        record.steps[-1] += stage.trials * stage.horizon
        record.scores.append((len(scores), sum(scores)))
        if time.monotonic() - saved_s >= CHECKPOINT_EVERY_S:
            weights.write(path, _snapshot(learner), record)
            saved_s = time.monotonic()
        recent = _mean(record.scores[-_RECENT_ITERATIONS:])
        report(TrainingProgress(len(record.steps), record.steps[-1], stage.steps, recent))


def _mean(scores: Sequence[tuple[int, float]]) -> float:
    trials = sum(count for count, _ in scores)
    return sum(total for _, total in scores) / trials if trials else math.nan


def on_plateau(stage: TrainingStage, scores: Sequence[tuple[int, float]]) -> bool:
    """Say whether the last `plateau_steps` scored no more than as many before them."""
    window = math.ceil((stage.plateau_steps or 0) / (stage.trials * stage.horizon))
    if not window or len(scores) < 2 * window or len(scores) % window:
        return False
    return _mean(scores[-window:]) <= _mean(scores[-2 * window : -window])


def _deck(recipe: Recipe, pictures: Sequence[int]) -> Deck:
    """Draw arrays as a session would, but give the values to the targets in any order."""
    rng = np.random.default_rng(recipe.seed)
    arrays, n_items = [], []
    for _ in range(_DECK_SIZE):
        condition = recipe.foraging.conditions[one_of(rng, recipe.conditions)]
        values = one_of(rng, condition.values)
        items = draw_items(condition, len(values), 1, rng)
        slots = shuffled(rng, range(len(values)))
        arrays.append(([values[slot] for slot in slots], [items.count(slot) for slot in slots]))
        n_items.append(len(items))
    return deal(recipe.foraging, arrays, pictures, rng, n_items=n_items, fixed_pictures=recipe.fixed_pictures)


def _network(recipe: Recipe, index: int, earlier: Network | None) -> Network:
    """Return the network of a stage. With no `earlier` one, it is new, or about to be restored."""
    if earlier and not recipe.stages[index - 1].always_click:
        return earlier
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed + index)
        network = build_network(recipe.network, click_token=not recipe.stages[index].always_click)
    if index and recipe.stages[0].always_click and isinstance(network, Published):
        network.inherit(earlier or network)
    return network


def _snapshot(learner: Learner) -> dict[str, Tensor]:
    practice = learner.practice
    parts = {
        "network": learner.network.state_dict(),
        "trials": practice.trials._asdict(),
        "foragers": practice.foragers._asdict(),
        "generator": {"state": practice.generator.get_state()},
        **{f"adam-{index}": state for index, state in learner.optimiser.state_dict()["state"].items()},
    }
    return {f"{part}/{name}": tensor for part, tensors in parts.items() for name, tensor in tensors.items()}


def _restore(learner: Learner, saved: dict[str, Tensor]) -> None:
    practice = learner.practice
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in saved.items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = tensor.to(practice.generator.device)
    learner.network.load_state_dict(parts.pop("network"))
    practice.trials, practice.foragers = Trials(**parts.pop("trials")), Foragers(**parts.pop("foragers"))
    practice.generator.set_state(parts.pop("generator")["state"].cpu())
    moments = {int(part.removeprefix("adam-")): state for part, state in parts.items()}
    learner.optimiser.load_state_dict(learner.optimiser.state_dict() | {"state": moments})
