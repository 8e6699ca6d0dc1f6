"""Agents by name: ours, and those that other packages add under the `gazeforage.agents` entry point."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pydantic import ValidationError

from gazeforage.agents.base import Agent
from gazeforage.protocols.schema import Protocol, Task
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.gallery import Gallery

GROUP = "gazeforage.agents"
DEVICES = ("auto", "cpu", "cuda")
_AUTO: dict[Task, str] = {"foraging": "vf", "search": "nnelm"}
_BUILT_IN = {
    "vf": "vf.agent:VF",
    "vf-paper": "vf.agent:PaperVF",
    "vf-fitted": "vf.fitted:FittedVF",
    "nnelm": "nnelm.agent:NnELM",
    "nnelm-final": "nnelm.agent:FinalNnELM",
    "nnelm-image-only": "nnelm.agent:ImageOnlyNnELM",
    "nnelm-fitted": "nnelm.fitted:FittedNnELM",
    "nnibs": "nnelm.agent:NnIBS",
    "greedy": "nnelm.agent:Greedy",
    "chance": "chance:Chance",
    "random-target": "baselines:RandomTarget",
    "feat-only": "baselines:FeatOnly",
    "max-val": "baselines:MaxVal",
    "avg-val": "baselines:AvgVal",
    "ivsn": "baselines:IVSN",
}


def _entry_points() -> dict[str, EntryPoint]:
    ours = {name: EntryPoint(name, f"{GROUP}.{path}", GROUP) for name, path in _BUILT_IN.items()}
    return {point.name: point for point in entry_points(group=GROUP)} | ours


def agent_names() -> list[str]:
    """Return every name that `--agent` takes."""
    return ["auto", *_entry_points()]


def _agent_class(name: str) -> type[Agent]:
    points = _entry_points()
    if name not in points:
        known = agent_names()
        raise GazeforageError(f"There is no agent {name}.{closest(name, known)} Agents: {', '.join(known)}.")
    try:
        found: type[Agent] = points[name].load()
    except ModuleNotFoundError as error:
        raise missing_torch(f"The agent {name}", error) from None
    return found


def missing_torch(purpose: str, error: ModuleNotFoundError) -> GazeforageError:
    """Return what to tell someone who has no torch. If another module is missing, `error` is raised."""
    if (error.name or "").partition(".")[0] not in ("torch", "torchvision", "timm"):
        raise error
    return GazeforageError(
        f"{purpose} needs PyTorch ({error}). Install it with: pip install torch timm. An Intel Mac has no "
        "version that is new enough, so run models on another computer. Sessions with people, export, "
        "reports and the agent chance work without it."
    )


def load_agent(
    name: str,
    protocol: Protocol,
    gallery: Gallery,
    device: str = "auto",
    options: Mapping[str, Any] | None = None,
) -> Agent:
    """Return an agent that is ready to play. `forager+searcher` names one for each task."""
    if device not in DEVICES:
        raise GazeforageError(f"The device must be one of {', '.join(DEVICES)}; found {device}.")
    names = dict(_AUTO) if name == "auto" else dict(zip(_AUTO, name.split("+", 1) * 2, strict=False))
    names = {task: each for task, each in names.items() if task in protocol.tasks}
    classes = {each: _agent_class(each) for each in names.values()}
    known = [key for kind in classes.values() for key in kind.Options.model_fields]
    for key in options or {}:
        if key not in known:
            raise GazeforageError(
                f"The agent {name} has no option {key}.{closest(key, known)} "
                f"Its options: {', '.join(dict.fromkeys(known)) or 'none'}."
            )
    loaded = {}
    for each, kind in classes.items():
        own = protocol.model_copy(
            update={"blocks": tuple(b for b in protocol.blocks if names[b.task] == each)}
        )
        loaded[each] = kind(own, gallery, device, _options_for(kind, options or {}))
    return Pair(*loaded.values()) if len(loaded) == 2 else loaded.popitem()[1]


def _options_for(kind: type[Agent], given: Mapping[str, Any]) -> Any:
    try:
        return kind.Options.model_validate({k: v for k, v in given.items() if k in kind.Options.model_fields})
    except ValidationError as error:
        faults = [f"Option {'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()]
        raise GazeforageError(*faults) from None


class Pair(Agent):
    """One agent for foraging blocks and another for search blocks."""

    def __init__(self, forager: Agent, searcher: Agent) -> None:
        super().__init__(forager.protocol, forager.gallery, forager.device, None)
        self._forager, self._searcher = forager, searcher
        self.oracle_informed = forager.oracle_informed or searcher.oracle_informed
        self.device = "+".join(dict.fromkeys((forager.device, searcher.device)))
        self.weights = forager.weights | searcher.weights

    def playing(self, task: Task) -> Agent:
        return self._forager if task == "foraging" else self._searcher

    def prepare(self) -> None:
        self._forager.prepare()
        self._searcher.prepare()
