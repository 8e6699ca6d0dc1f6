"""Tasks by name: ours, and those that other packages add under the `gazeforage.tasks` entry point."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

from gazeforage.stimuli.errors import GazeforageError, closest

if TYPE_CHECKING:
    from gazeforage.protocols.task import Task

GROUP = "gazeforage.tasks"
BUILT_IN = {
    "foraging": "gazeforage.protocols.foraging.task:Foraging",
    "search": "gazeforage.protocols.search.task:Search",
    "pages": "gazeforage.protocols.forms.pages:Pages",
    "questions": "gazeforage.protocols.forms.questions:Questions",
}


def _entry_points() -> dict[str, EntryPoint]:
    ours = {name: EntryPoint(name, path, GROUP) for name, path in BUILT_IN.items()}
    return ours | {point.name: point for point in entry_points(group=GROUP) if point.name not in ours}


def task_names() -> list[str]:
    """Return every name that a block's `task` takes."""
    return list(_entry_points())


def is_task(name: object) -> bool:
    return isinstance(name, str) and (name in BUILT_IN or name in _entry_points())


@cache
def task_named(name: str) -> "Task":
    if not is_task(name):
        known = task_names()
        raise GazeforageError(
            f"there is no task {name}.{closest(name, known)} Tasks: {', '.join(known)}. "
            "For another, install its package"
        )
    point = EntryPoint(name, BUILT_IN[name], GROUP) if name in BUILT_IN else _entry_points()[name]
    try:
        task: Task = point.load()()
    except Exception as error:  # someone else's code can fail in any way
        raise GazeforageError(f"the task {name} cannot be loaded from {point.value} ({error!r})") from error
    if task.name != name:
        raise GazeforageError(f"{point.value} is installed as the task {name}, but is named {task.name}")
    return task
