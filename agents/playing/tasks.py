"""The table of tasks: for each name, how agents play it, which of them do, and what fits them to people."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from gazeforage.agents.base import ARRAY_SEARCH
from gazeforage.agents.playing.aspects import Aspect, Viewing, foraging_aspects, search_aspects
from gazeforage.agents.playing.foraging import ForagingPart
from gazeforage.agents.playing.part import Part
from gazeforage.agents.playing.search import SearchPart
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.trial_settings import TrialSettings


class Players(NamedTuple):
    """What stands under a task's name. A task with no entry has these defaults."""

    part: type[Part] = Part
    """Turns its screens into an agent's views, and the agent's answers into input."""
    teams: Mapping[str, str] = {}
    """The agent that plays it for `auto` and for `human-like`. By default, `chance`."""
    is_after_the_plus: bool = False
    """Whether `--agent A+B` gives it to B."""
    fitter: str | None = None
    """Its `Fitter`, as `module:name`. Only `fit` imports that, since playing needs none of it."""
    aspects: Callable[[TrialSettings, Viewing], Iterable[Aspect]] = lambda settings, viewing: ()
    """Measures a kind of trial, for an agent's `Range`."""
    teams_by_role: Mapping[str, Mapping[str, str]] = {}
    """In place of `teams`, where `Part.role` sets some of its trials apart."""


PLAYERS = {
    "search": Players(
        SearchPart,
        {"auto": "nnelm", "human-like": "nnelm-fitted"},
        is_after_the_plus=True,
        fitter="gazeforage.experiment.fitting.search:SearchFitter",
        aspects=search_aspects,
        teams_by_role={ARRAY_SEARCH: {"auto": "nnelm", "human-like": "guided"}},
    ),
    "foraging": Players(
        ForagingPart,
        {"auto": "vf", "human-like": "guided"},
        fitter="gazeforage.experiment.fitting.foraging:ForagingFitter",
        aspects=foraging_aspects,
    ),
}
"""A task from another package may add its own entry, in the module that defines it."""


def players_of(task: str) -> Players:
    task_named(task)  # this imports the task's module, also in a worker that has read no protocol
    return PLAYERS.get(task, Players())


def part_for(task: str) -> type[Part]:
    return players_of(task).part
