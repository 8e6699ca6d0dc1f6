"""The Visual Forager as a participant."""

from pathlib import Path
from typing import Any

from gazeforage.agents.vf.networks import PAPER_SIDE
from gazeforage.agents.vf.observation import Decision, Observation
from gazeforage.agents.vf.similarity_agent import SimilarityAgent, SimilarityOptions
from gazeforage.agents.vf.weights import SHIPPED, load_network
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.protocols.schema import Protocol
from gazeforage.protocols.trial_settings import TrialSettings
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
        if not options.weights and not path.is_file():
            raise GazeforageError(
                f"No weights ship for {self.name}. Train them, best on a GPU, with: gazeforage train vf "
                f"--recipe {self.name} --out {path.name}. Then add --option weights={path.name}."
            )
        self.network, recipe = load_network(path, resolve_device(device))
        if recipe.agent != self.name:
            raise GazeforageError(f"{path} holds weights for the agent {recipe.agent}, not for {self.name}.")
        if "backbone" not in options.model_fields_set:
            trained = recipe.model_dump(include={"backbone", "backbone_weights"} - options.model_fields_set)
            options = options.model_copy(update=trained)
        self.optics, self.ior_decay = recipe.stages[-1].optics, recipe.stages[-1].ior_decay
        self.recipe = recipe
        super().__init__(protocol, gallery, device, options)
        self.weights[self.name] = digest_of(path.read_bytes())

    def refusal(self, task: str, settings: TrialSettings) -> str | None:
        shape = (settings.foraging.rows, settings.foraging.columns)
        if task == "foraging" and self.recipe.network.kind == "published" and shape != (PAPER_SIDE,) * 2:
            return f"its arrays are {PAPER_SIDE} × {PAPER_SIDE}, not {shape[0]} × {shape[1]}; vf plays any"
        return super().refusal(task, settings)

    def decide(self, observation: Observation) -> Decision:
        decision: Decision = self.network(observation)[0]
        return decision


class PaperVF(VF):
    """The published network of 12 blocks."""

    name = "vf-paper"
