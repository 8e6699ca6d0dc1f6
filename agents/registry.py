"""Agents by name: ours, and those that other packages add under the `gazeforage.agents` entry point."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pydantic import ValidationError

from gazeforage.agents.base import Agent
from gazeforage.agents.blind_spots import blind_spots
from gazeforage.agents.playing.tasks import PLAYERS, Players, part_for, players_of
from gazeforage.agents.refusals import refuse_what_cannot_be_played
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError, closest, needing_torch
from gazeforage.stimuli.gallery import Gallery

GROUP = "gazeforage.agents"
DEVICES = ("auto", "cpu", "cuda")
TEAMS = ("auto", "human-like")
"""Names that stand for an agent of its own in each task. `playing/tasks.py` says which."""
_BUILT_IN = {
    "vf": "vf.agent:VF",
    "vf-paper": "vf.agent:PaperVF",
    "vf-fitted": "vf.fitted:FittedVF",
    "dqn": "vf.agent:DQN",
    "ivsn-nn": "vf.agent:IVSNNN",
    "guided": "guided.agent:Guided",
    "nnelm": "nnelm.agent:NnELM",
    "nnelm-final": "nnelm.agent:FinalNnELM",
    "nnelm-image-only": "nnelm.agent:ImageOnlyNnELM",
    "nnelm-fitted": "nnelm.fitted.agent:FittedNnELM",
    "nnibs": "nnelm.agent:NnIBS",
    "greedy": "nnelm.agent:Greedy",
    "chance": "chance:Chance",
    "random-target": "chance:RandomTarget",
    "feat-only": "vf.baselines:FeatOnly",
    "max-val": "vf.baselines:MaxVal",
    "avg-val": "vf.baselines:AvgVal",
    "ivsn": "vf.baselines:IVSN",
}
_OURS = {name: EntryPoint(name, f"{GROUP}.{path}", GROUP) for name, path in _BUILT_IN.items()}
_ON_TRIAL: dict[str, type[Agent]] = {}


@contextmanager
def as_if_installed(name: str, agent: type[Agent]) -> Iterator[None]:
    """Let a name stand for an agent that no package offers yet."""
    _ON_TRIAL[name] = agent
    try:
        yield
    finally:
        del _ON_TRIAL[name]


def _entry_points() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP)} | _OURS


def agent_names() -> list[str]:
    """Return every name that `--agent` takes."""
    return [*TEAMS, *_entry_points()]


def agent_class(name: str) -> type[Agent]:
    if name in _ON_TRIAL:
        return _ON_TRIAL[name]
    points = _OURS if name in _OURS else _entry_points()
    if name not in points:
        known = agent_names()
        raise GazeforageError(f"There is no agent {name}.{closest(name, known)} Agents: {', '.join(known)}.")
    with needing_torch(f"The agent {name}"):
        found: type[Agent] = points[name].load()
    return found


def load_agent(
    name: str,
    protocol: Protocol,
    gallery: Gallery,
    device: str = "auto",
    options: Mapping[str, Any] | None = None,
    *,
    scenes: Sequence[Scene] = (),
) -> Agent:
    """Return an agent that is ready to play. `forager+searcher` names one for each task.

    Raises if it cannot play some part of the protocol or of its `scenes`, and names that part.
    """
    if device not in DEVICES:
        raise GazeforageError(f"The device must be one of {', '.join(DEVICES)}; found {device}.")
    names = names_by_task(name, protocol)
    classes = {each: agent_class(each) for each in names.values()}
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
        with needing_torch(f"The agent {each}"):
            loaded[each] = kind(own, gallery, device, _options_for(kind, options or {}))
    agents = {task: loaded[each] for task, each in names.items()}
    refuse_what_cannot_be_played(protocol, scenes, agents, names)
    for task, each_agent in agents.items():
        part_for(task).brief(each_agent, protocol, scenes)
    agent = Team(agents) if len(loaded) > 1 else loaded.popitem()[1]
    agent.blind_spots = blind_spots(protocol, agents, names)
    return agent


def names_by_task(name: str, protocol: Protocol) -> dict[str, str]:
    """Return the agent of each task. The first that has trials to play also answers the questions."""
    players = {task: players_of(task) for task in protocol.task_order}
    tasks = sorted(players, key=lambda task: (task not in PLAYERS, players[task].is_after_the_plus))
    with_trials = [task for task in tasks if task_named(task).has_trials]
    first = (with_trials or tasks)[0]
    return {task: _name_for(name, players[task if task in with_trials else first]) for task in tasks}


def _name_for(name: str, players: Players) -> str:
    halves = name.split("+", 1)
    given = halves[-1] if players.is_after_the_plus else halves[0]
    return players.teams.get(given, "chance") if given in TEAMS else given


def _options_for(kind: type[Agent], given: Mapping[str, Any]) -> Any:
    try:
        return kind.Options.model_validate({k: v for k, v in given.items() if k in kind.Options.model_fields})
    except ValidationError as error:
        faults = [f"Option {'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()]
        raise GazeforageError(*faults) from None


class Team(Agent):
    """Several agents, each for the blocks of its own tasks."""

    def __init__(self, by_task: Mapping[str, Agent]) -> None:
        self.members = list(dict.fromkeys(by_task.values()))
        first = self.members[0]
        super().__init__(first.protocol, first.gallery, first.device, None)
        self._by_task = by_task
        self.oracle_informed = any(member.oracle_informed for member in self.members)
        self.device = "+".join(dict.fromkeys(member.device for member in self.members))
        self.weights = {name: digest for member in self.members for name, digest in member.weights.items()}
        self.origins = [origin for member in self.members for origin in member.origins]

    @property
    def steps_on_gpu(self) -> bool:
        return any(member.steps_on_gpu for member in self.members)

    def playing(self, task: str) -> Agent:
        return self._by_task[task]

    def prepare(self) -> None:
        for member in self.members:
            member.prepare()
