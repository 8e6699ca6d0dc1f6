"""The Visual Forager as a participant."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gazeforage.agents.arithmetic import log_softmax
from gazeforage.agents.vf.compact import CompactInNumPy
from gazeforage.agents.vf.observation import CERTAIN, PAPER_SIDE, Decision, Observation
from gazeforage.agents.vf.similarity_agent import SimilarityAgent, SimilarityOptions
from gazeforage.agents.vf.weights import SHIPPED, holding_its_network, read_trained
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery


class VFOptions(SimilarityOptions):
    weights: str | None = None
    """A file written by `gazeforage train vf`. By default, the shipped one."""


class VF(SimilarityAgent):
    """The compact network. It sees through the backbone that it was trained with, unless another is named."""

    Options = VFOptions
    name = "vf"

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        path = Path(options.weights) if options.weights else SHIPPED / f"{self.name}.safetensors"
        tensors, provenance = read_trained(path)
        recipe = provenance.recipe
        if recipe.agent != self.name:
            raise GazeforageError(f"{path} holds weights for the agent {recipe.agent}, not for {self.name}.")
        if "backbone" not in options.model_fields_set:
            trained = recipe.model_dump(include={"backbone", "backbone_weights"} - options.model_fields_set)
            options = options.model_copy(update=trained)
        self.sees_as(recipe)
        self.recipe = recipe
        self.weights_file = path
        if recipe.network.kind == "published":  # the others' steps are too small to gain by a GPU
            device = resolve_device(device)
        super().__init__(protocol, gallery, device, options)
        self._network: Callable[[Observation], Decision]
        if (recipe.network.kind, self.device) == ("compact", "cpu"):
            with holding_its_network(path):
                self._network = CompactInNumPy(recipe.network, tensors)
        else:
            from gazeforage.agents.vf.networks import NetworkInTorch

            self._network = NetworkInTorch(path, self.device)
        self.weights[self.name] = digest_of(path.read_bytes())
        self.origins.append(provenance.in_words())

    @property
    def steps_on_gpu(self) -> bool:
        return self.device == "cuda"

    def refusal(self, task: str, settings: TrialSettings) -> str | None:
        shape = (foraging_of(settings).rows, foraging_of(settings).columns)
        if task == "foraging" and self.recipe.network.kind == "published" and shape != (PAPER_SIDE,) * 2:
            return f"its arrays are {PAPER_SIDE} × {PAPER_SIDE}, not {shape[0]} × {shape[1]}; vf plays any"
        return super().refusal(task, settings)

    def decide(self, observation: Observation) -> Decision:
        return self._network(observation)


class PaperVF(VF):
    """The published network of 12 blocks."""

    name = "vf-paper"


class DQN(VF):
    """A Q-network on the pictures' features, with no similarity maps and no foveation."""

    name = "dqn"


class IVSNNN(VF):
    """IVSN with a gain for each target. It goes to the best match after that, and always clicks."""

    name = "ivsn-nn"

    def decide(self, observation: Observation) -> Decision:
        fixation, click = super().decide(observation)
        best = np.where(fixation == fixation.max(1, keepdims=True), 0, -CERTAIN)
        return Decision(log_softmax(best), click)
