"""The tags that name the lines of a journal. No two classes may share one."""

from collections.abc import Iterable
from typing import get_args

from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Event
from gazeforage.protocols.play.outcomes import COMMON_OUTCOMES
from gazeforage.protocols.schema.sections import BUILT_IN
from gazeforage.stimuli.errors import GazeforageError

LAB_TAGS = frozenset(
    [
        "header",
        "calibrated",
        "drift_checked",
        "display",
        "covered",
        "keyboard_focus",
        "stimulus_due",
        "launch_ended",
        "flips",
        "edf_opened",
        "edf_fetched",
        "recording",
        "operated",
        "quality",
        "refilled",
        "note",
        "relabelled",
        "slot_freed",
        "triggered",
        "sounded",
    ]
)
"""Of what the lab adds to a journal. A test holds this to the classes."""


def refuse_clashing_tags(tasks: Iterable[str]) -> None:
    owners: dict[object, type | None] = dict.fromkeys(LAB_TAGS)
    owners |= {each.__struct_config__.tag: each for each in (*get_args(Event), *COMMON_OUTCOMES)}
    for name in dict.fromkeys([*BUILT_IN, *tasks]):
        for record in task_named(name).records:
            tag = record.__struct_config__.tag
            if not isinstance(tag, str) or owners.setdefault(tag, record) is not record:
                raise GazeforageError(
                    f"The record {record.__name__} of the task {name} needs a tag that no other record has, "
                    f'as in `class {record.__name__}(Outcome, tag="{name}_{record.__name__.lower()}")`.'
                )
