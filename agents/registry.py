"""Agents by name: ours, and those that other packages add under the `gazeforage.agents` entry point."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

from pydantic import ValidationError

from gazeforage.agents.base import DISTANCE_PX, Agent, px_per_deg
from gazeforage.agents.out_of_range import Casting, out_of_range
from gazeforage.agents.parameters import FittedOptions, read_parameters, sections_of
from gazeforage.agents.playing.aspects import Viewing
from gazeforage.agents.playing.pixels import GalleryWithDrawings
from gazeforage.agents.playing.tasks import PLAYERS, part_for, players_of
from gazeforage.agents.ranges import RANGE_SECTION, Range
from gazeforage.agents.refusals import refuse_what_cannot_be_played
from gazeforage.protocols.planning.design import every_block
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
    distance_px: float = DISTANCE_PX,
) -> Agent:
    """Return an agent that is ready to play. `forager+searcher` names one for each task.

    Raises if it cannot play some part of the protocol or of its `scenes`, and names that part.
    """
    if device not in DEVICES:
        raise GazeforageError(
            f"The device must be one of {', '.join(DEVICES)}; found {device}.", field="device"
        )
    options = options or {}
    gallery = GalleryWithDrawings(gallery)
    roles = _roles_of(protocol)
    names = names_by_task(name, protocol)
    classes = {each: agent_class(each) for each in names.values()}
    _refuse_unknown_options(name, classes.values(), options)
    loaded = {}
    for each, kind in classes.items():
        own = _with_blocks(
            protocol, {n for role in roles if names[role] == each for n in roles[role].sources}
        )
        with needing_torch(f"The agent {each}"):
            loaded[each] = kind(own, gallery, device, _options_for(kind, options))
        loaded[each].px_per_deg = px_per_deg(distance_px)
        _widen_by_its_fit(loaded[each])
    cast = {role: Casting(each, loaded[each]) for role, each in names.items()}
    refuse_what_cannot_be_played(protocol, scenes, cast, name)
    for role, casting in cast.items():
        part_for(roles[role].task).brief(casting.agent, casting.agent.protocol, scenes)
    agent = (
        Team({role: each.agent for role, each in cast.items()}) if len(loaded) > 1 else loaded.popitem()[1]
    )
    agent.out_of_range = out_of_range(protocol, Viewing(scenes, gallery, distance_px), cast)
    return agent


class _Role(NamedTuple):
    task: str
    sources: set[int]
    """The entries of `blocks` that have such trials."""


def _roles_of(protocol: Protocol) -> dict[str, _Role]:
    roles: dict[str, _Role] = {}
    for block in every_block(protocol):
        task = block.entry.task
        for cell in block.cells:
            role = part_for(task).role(task, cell.settings)
            roles.setdefault(role, _Role(task, set())).sources.add(block.source)
    return roles


def _with_blocks(protocol: Protocol, sources: Collection[int]) -> Protocol:
    if len(sources) == len(protocol.blocks):
        return protocol
    return protocol.model_copy(update={"blocks": tuple(protocol.blocks[each] for each in sorted(sources))})


def names_by_task(name: str, protocol: Protocol) -> dict[str, str]:
    """Return the agent of each task, or of each role where a task has several.

    The first that has trials to play also answers the questions.
    """
    tasks = {role: each.task for role, each in _roles_of(protocol).items()}

    def rank(role: str) -> tuple[bool, bool]:
        return tasks[role] not in PLAYERS, players_of(tasks[role]).is_after_the_plus

    roles = sorted(tasks, key=rank)
    with_trials = [role for role in roles if task_named(tasks[role]).has_trials]
    first = (with_trials or roles)[0]
    stand_ins = {role: role if role in with_trials else first for role in roles}
    return {role: _name_for(name, tasks[other], other) for role, other in stand_ins.items()}


def _name_for(name: str, task: str, role: str) -> str:
    players = players_of(task)
    halves = name.split("+", 1)
    given = halves[-1] if players.is_after_the_plus else halves[0]
    return players.teams_by_role.get(role, players.teams).get(given, "chance") if given in TEAMS else given


def _widen_by_its_fit(agent: Agent) -> None:
    """Parameters that were fitted to a lab's people hold for that lab's sizes and times too."""
    path = agent.options.parameters if isinstance(agent.options, FittedOptions) else None
    if agent.range is None or path is None:
        return
    for section in sections_of(path):
        if section.endswith(RANGE_SECTION):
            agent.range = agent.range.widened(read_parameters(path, section, Range)[0])


def _refuse_unknown_options(name: str, classes: Iterable[type[Agent]], options: Mapping[str, Any]) -> None:
    known = [key for kind in classes for key in kind.Options.model_fields]
    for key in options:
        if key not in known:
            raise GazeforageError(
                f"The agent {name} has no option {key}.{closest(key, known)} "
                f"Its options: {', '.join(dict.fromkeys(known)) or 'none'}."
            )


def _options_for(kind: type[Agent], given: Mapping[str, Any]) -> Any:
    try:
        return kind.Options.model_validate({k: v for k, v in given.items() if k in kind.Options.model_fields})
    except ValidationError as error:
        faults = [f"Option {'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()]
        raise GazeforageError(*faults) from None


class Team(Agent):
    """Several agents, each for the blocks of its own tasks."""

    def __init__(self, by_role: Mapping[str, Agent]) -> None:
        self.members = list(dict.fromkeys(by_role.values()))
        first = self.members[0]
        super().__init__(first.protocol, first.gallery, first.device, None)
        self._by_role = by_role
        self.px_per_deg = first.px_per_deg
        self.oracle_informed = any(member.oracle_informed for member in self.members)
        self.device = "+".join(dict.fromkeys(member.device for member in self.members))
        self.weights = {name: digest for member in self.members for name, digest in member.weights.items()}
        self.origins = [origin for member in self.members for origin in member.origins]

    @property
    def steps_on_gpu(self) -> bool:
        return any(member.steps_on_gpu for member in self.members)

    def playing(self, task: str) -> Agent:
        return self._by_role.get(task, self.members[0])  # any can read the screens that open a block

    def prepare(self) -> None:
        for member in self.members:
            member.prepare()
