"""From a recipe to weights, stage by stage, with a checkpoint to resume from."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import ImageColor
from torch import Tensor

from gazeforage.agents.vf import weights
from gazeforage.agents.vf.learning.array_tensors import ArrayTensors, arrays_of, as_tensors
from gazeforage.agents.vf.learning.methods import PPO, Learner, Pupil, QLearner
from gazeforage.agents.vf.learning.practice import Foragers, Practice
from gazeforage.agents.vf.learning.tensor_rules import TrialBatch
from gazeforage.agents.vf.networks import Network, Published, build_network, in_numpy, write_network
from gazeforage.agents.vf.recipe import Recipe, TrainingStage
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.crowding import load_crowding
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.agents.vision.retina import Retina
from gazeforage.protocols.schema.trial_settings import Look
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.cutouts import Shape, shape_source
from gazeforage.stimuli.items.pool import Pool

CHECKPOINT_EVERY_S = 30.0
_N_ARRAYS = 4096
_LEARNERS: dict[str, type[Learner]] = {"ppo": PPO, "teacher": Pupil, "dqn": QLearner}
_COLOURS = ("red", "lime", "blue", "yellow", "orange", "purple", "cyan", "white", "black")
_RECENT_ITERATIONS = 10
_BLOCKS_FOR_A_CPU = 4


class TrainingProgress(NamedTuple):
    stage: int
    """From 1."""
    steps: int
    total_steps: int
    norm_score: float
    """The mean over the latest trials."""


def train(
    recipe: Recipe,
    pool: Pool,
    out: Path,
    device_name: str,
    report: Callable[[TrainingProgress], None],
) -> None:
    """Write weights trained on the pictures not held out. A checkpoint is resumed, and then removed."""
    device = resolve_device(device_name)
    if recipe.network.blocks > _BLOCKS_FOR_A_CPU and recipe.method == "ppo" and device == "cpu":
        logging.getLogger(__name__).warning(
            "At full size, this network needs a GPU, and this run is on the CPU."
        )
    checkpoint = checkpoint_of(out)
    saved, record = None, weights.Provenance(kind="checkpoint", recipe=recipe, device=device, steps=[0])
    if checkpoint.exists():
        saved, record = weights.read(checkpoint)
        if (record.kind, record.recipe, record.device) != ("checkpoint", recipe, device):
            raise GazeforageError(
                f"{checkpoint} belongs to another recipe or device. Resume with those, or delete it."
            )
    options = BackboneOptions(backbone=recipe.backbone, backbone_weights=recipe.backbone_weights)
    array_tensors = _array_tensors(recipe, options, device, pool)

    network = _network(recipe, len(record.steps) - 1, None, device)
    for index in range(len(record.steps) - 1, len(recipe.stages)):
        stage = recipe.stages[index]
        if index == len(record.steps):
            network = _network(recipe, index, network, device)
            record.steps.append(0)
            record.scores.clear()
        practice = Practice(
            recipe.foraging,
            load_crowding(options, device, stage.optics),
            array_tensors,
            torch.Generator(device).manual_seed(recipe.seed + index),
            batch=stage.trials,
            habits=recipe.habits,
            ior_decay=stage.ior_decay,
            gives_codes=recipe.method == "dqn",
        )
        learner = _LEARNERS[recipe.method](recipe, stage, network, practice)
        if saved:
            _restore(learner, saved)
            saved = None
        _run_stage(stage, learner, record, checkpoint, report)

    write_network(out, network, record)
    checkpoint.unlink(missing_ok=True)


def checkpoint_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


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
            weights.write(path, in_numpy(_snapshot(learner)), record)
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


def _array_tensors(recipe: Recipe, options: BackboneOptions, device: str, pool: Pool) -> ArrayTensors:
    shapes = {
        f"shape/{colour} {shape}": shape_source(shape, ImageColor.getrgb(colour)[:3])
        for colour in (_COLOURS if recipe.shape_share else ())
        for shape in get_args(Shape)
    }
    gallery = Gallery(pool.sources | shapes)
    retina = Retina(options, device, gallery, [*gallery.keys("item"), *shapes], Look().background)
    pictures = [index for index, item in enumerate(pool.items) if not item.held_out]
    of_shapes = [retina.index[key] for key in shapes]
    n_kinds = recipe.slots + recipe.foraging.distractor_types
    if n_kinds > (most := len(of_shapes or pictures)):
        raise GazeforageError(f"Training has {most} pictures to draw on, and needs {n_kinds}.")
    rng = np.random.default_rng(recipe.seed)
    arrays = arrays_of(recipe, _N_ARRAYS, rng)
    n_sets = min(_N_ARRAYS, sum(stage.steps for stage in recipe.stages))
    sets = [
        rng.choice(of_shapes if rng.random() < recipe.shape_share else pictures, n_kinds, False).tolist()
        for _ in range(1 if recipe.fixed_pictures else n_sets)
    ]
    return as_tensors(recipe.foraging, arrays, retina, sets, rng)


def _network(recipe: Recipe, index: int, earlier: Network | None, device: str) -> Network:
    """Return the network of a stage. With no `earlier` one, it is new, or about to be restored."""
    if earlier and not recipe.stages[index - 1].always_click:
        return earlier
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed + index)
        network = build_network(recipe.network, click_token=not recipe.stages[index].always_click)
    network.to(device)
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


def _restore(learner: Learner, saved: dict[str, NDArray[Any]]) -> None:
    practice = learner.practice
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in saved.items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = torch.tensor(tensor, device=practice.generator.device)
    learner.network.load_state_dict(parts.pop("network"))
    practice.trials, practice.foragers = TrialBatch(**parts.pop("trials")), Foragers(**parts.pop("foragers"))
    practice.generator.set_state(parts.pop("generator")["state"].cpu())
    moments = {int(part.removeprefix("adam-")): state for part, state in parts.items()}
    learner.optimiser.load_state_dict(learner.optimiser.state_dict() | {"state": moments})
