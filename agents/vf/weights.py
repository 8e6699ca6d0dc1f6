"""Weights and checkpoints: safetensors files that say what made them."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from gazeforage.agents.upgrade import WEIGHTS_VERSION, upgraded_provenance
from gazeforage.agents.vf.recipe import Recipe
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

SHIPPED = Path(__file__).parent / "trained"
_KEY = "gazeforage-vf"


class Provenance(BaseModel):
    version: int = WEIGHTS_VERSION
    kind: Literal["weights", "checkpoint"] = "weights"
    recipe: Recipe
    device: str
    steps: list[int]
    """Those really taken, in each stage begun."""
    scores: list[tuple[int, float]] = []
    """A checkpoint's record of its present stage: trials ended, and their summed Norm.Score, by iteration."""
    checksum: str = ""
    """SHA-256 of the tensors, which `write` fills in."""
    cloned_from: str | None = None
    """Whose sessions were imitated."""
    keeps_its_recipe: bool = False
    """Whether a checkpoint goes on with `recipe`, though the built-in recipe of its agent now differs."""

    def in_words(self) -> str:
        """Say how the weights were made."""
        methods = {
            "ppo": "trained by PPO",
            "dqn": "trained by Q-learning",
            "teacher": "cloned from the agent vf",
            "clone": f"cloned from {self.cloned_from}",
        }
        steps = " + ".join(f"{count:,}" for count in self.steps)
        where = "a GPU" if self.device == "cuda" else "a CPU"
        method = methods[self.recipe.method]
        return f"The network of {self.recipe.agent} was {method}, in {steps} steps on {where}."


def write(path: Path, tensors: Mapping[str, NDArray[Any]], provenance: Provenance) -> None:
    """Replace a file in one step, so that a kill leaves the old one or the new."""
    stored = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    provenance = provenance.model_copy(update={"checksum": _checksum(stored)})
    unsaid = set() if provenance.keeps_its_recipe else {"keeps_its_recipe"}
    with saving(path) as draft:
        draft.write_bytes(save(stored, {_KEY: provenance.model_dump_json(exclude=unsaid)}))


def read(path: Path) -> tuple[dict[str, NDArray[Any]], Provenance]:
    try:
        with safe_open(path, "np") as file:
            described = (file.metadata() or {})[_KEY]
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
        checksum = _checksum(tensors)
        provenance = Provenance.model_validate(upgraded_provenance(path, described, checksum))
    except (OSError, KeyError, SafetensorError, ValueError) as error:
        fault = "was not written by gazeforage train vf, or is damaged" if path.is_file() else "is not a file"
        raise GazeforageError(f"{path} {fault}.") from error
    if provenance.checksum != checksum:
        raise GazeforageError(
            f"{path} is damaged: its numbers are not those that were written. "
            "Copy it again from where it was trained, or delete it and train again."
        )
    return tensors, provenance


def _checksum(tensors: Mapping[str, NDArray[Any]]) -> str:
    hasher = hashlib.sha256()
    for name in sorted(tensors):
        hasher.update(name.encode())
        hasher.update(tensors[name].tobytes())
    return hasher.hexdigest()


def read_trained(path: Path) -> tuple[dict[str, NDArray[Any]], Provenance]:
    """As `read`, but refuse a checkpoint."""
    tensors, provenance = read(path)
    if provenance.kind != "weights":
        raise GazeforageError(f"{path} is a checkpoint. Run the same gazeforage train vf again to finish it.")
    return tensors, provenance


@contextmanager
def holding_its_network(path: Path) -> Iterator[None]:
    """Explain a failure to put a file's numbers into the network."""
    try:
        yield
    except (KeyError, RuntimeError, ValueError) as error:
        raise GazeforageError(f"{path} does not hold the network that its recipe describes.") from error
