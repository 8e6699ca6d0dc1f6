"""Tasks by name: ours, and those that other packages add under the `gazeforage.tasks` entry point.

Here a task is only a section of the protocol. `planning/task.py` says what else it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import ClassVar

from gazeforage.protocols.schema import settings as base
from gazeforage.stimuli.errors import GazeforageError, closest

GROUP = "gazeforage.tasks"
BUILT_IN = {
    "foraging": "gazeforage.protocols.tasks.foraging.task:Foraging",
    "search": "gazeforage.protocols.tasks.search.task:Search",
    "pages": "gazeforage.protocols.tasks.forms.pages:Pages",
    "questions": "gazeforage.protocols.tasks.forms.questions:Questions",
}


class Section:
    """A heading of the protocol, and the class of the settings under it."""

    name: ClassVar[str]
    Settings: ClassVar[type[base.Settings]] = base.Settings


_ON_TRIAL: dict[str, type[Section]] = {}
_LOADED: set[str] = set()
"""Those of other packages that have been found. Looking among all packages is slow."""


@contextmanager
def as_if_installed(task: type[Section]) -> Iterator[None]:
    """Let protocols name a task that no package offers yet."""
    _ON_TRIAL[task.name] = task
    section_named.cache_clear()
    try:
        yield
    finally:
        del _ON_TRIAL[task.name]
        section_named.cache_clear()


def _entry_points() -> dict[str, EntryPoint]:
    ours = {name: EntryPoint(name, path, GROUP) for name, path in BUILT_IN.items()}
    return ours | {point.name: point for point in entry_points(group=GROUP) if point.name not in ours}


def task_names() -> list[str]:
    """Return every name that a block's `task` takes."""
    return list(_entry_points() | _ON_TRIAL)


def is_task(name: object) -> bool:
    if not isinstance(name, str):
        return False
    return name in BUILT_IN or name in _ON_TRIAL or name in _LOADED or name in _entry_points()


@cache
def section_named(name: str) -> Section:
    if not is_task(name):
        known = task_names()
        raise GazeforageError(
            f"there is no task {name}.{closest(name, known)} Tasks: {', '.join(known)}. "
            "For another, install its package"
        )
    if name in _ON_TRIAL:
        return _ON_TRIAL[name]()
    point = EntryPoint(name, BUILT_IN[name], GROUP) if name in BUILT_IN else _entry_points()[name]
    try:
        task: Section = point.load()()
    except Exception as error:  # someone else's code can fail in any way
        raise GazeforageError(f"the task {name} cannot be loaded from {point.value} ({error!r})") from error
    if task.name != name:
        raise GazeforageError(f"{point.value} is installed as the task {name}, but is named {task.name}")
    _LOADED.add(name)
    return task
