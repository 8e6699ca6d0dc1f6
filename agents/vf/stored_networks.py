"""Networks in torch: into and out of their files, and as players."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gazeforage.agents.vf import weights
from gazeforage.agents.vf.networks import Network, build_network
from gazeforage.agents.vf.observation import Decision, Observation

BATCH = {"cpu": 1, "cuda": 64}
"""Every batch is padded to this size, so that no sum depends on how many participants there are."""


def in_numpy(tensors: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def write_network(path: Path, network: Network, provenance: weights.Provenance) -> None:
    halved = {name: tensor.half() for name, tensor in network.state_dict().items()}
    finished = provenance.model_copy(update={"kind": "weights", "scores": [], "keeps_its_recipe": False})
    weights.write(path, in_numpy(halved), finished)


def load_network(path: Path, device: str) -> Network:
    tensors, provenance = weights.read_trained(path)
    recipe = provenance.recipe
    with torch.random.fork_rng(devices=[]):
        network = build_network(recipe.network, click_token=not recipe.stages[-1].always_click)
    with weights.holding_its_network(path):
        network.load_state_dict({name: torch.from_numpy(each) for name, each in tensors.items()})
    return network.eval().requires_grad_(False).to(device)


class NetworkInTorch:
    """It takes and gives NumPy arrays."""

    def __init__(self, path: Path, device: str) -> None:
        self._network = load_network(path, device)
        self._device = device

    @torch.inference_mode()
    def __call__(self, observation: Observation) -> Decision:
        count, size = len(observation.maps), BATCH[self._device]
        answers = []
        for first in range(0, count, size):
            padded = observation.rows(np.arange(first, first + size).clip(max=count - 1))
            answers.append(torch.stack(self._network(Observation(*map(self.sent, padded)))[0]))
        return Decision(*torch.cat(answers, 1)[:, :count].cpu().numpy())

    def sent(self, part: NDArray[Any]) -> Tensor:
        return torch.from_numpy(part).to(self._device)
