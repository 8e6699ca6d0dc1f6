"""Whether a session can be taken up again, and where."""

from collections.abc import Iterator
from typing import Any

from gazeforage.experiment.records.journal import segment_numbers
from gazeforage.experiment.records.rows import SessionLog
from gazeforage.experiment.records.sessions import RecordedSession
from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE, Study
from gazeforage.protocols.rules.session import Progress
from gazeforage.stimuli.catalogue import Item, Scene
from gazeforage.stimuli.errors import GazeforageError

_PATHS = {"foraging.pictures", "foraging.condition_table", "search.scenes", "search.saliency"}
"""Files may move. What they hold is compared instead."""
_GEOMETRY = {"size_px", "width_cm", "distance_cm"}
_CHANGES_SHOWN = 10


def _differences(before: Any, now: Any, key: str = "") -> Iterator[str]:
    if isinstance(before, list) and isinstance(now, list) and key == "blocks":
        before, now = dict(enumerate(before, start=1)), dict(enumerate(now, start=1))
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from _differences(before.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif before != now and key not in _PATHS:
        yield f"{key} was {_brief(before)} and is now {_brief(now)}"


def _brief(value: Any) -> str:
    text = "not set" if value is None else repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _stimulus_changes(
    kind: str, before: tuple[Item | Scene, ...], now: tuple[Item | Scene, ...]
) -> list[str]:
    old, new = {each.name: each for each in before}, {each.name: each for each in now}
    changes = [
        f"The {kind} {name} " + ("is new" if name not in old else "has changed" if name in new else "is gone")
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    return changes or [f"The order of the {kind}s has changed"] * (before != now)


def changes_since(session: RecordedSession, study: Study) -> list[str]:
    """Return what would make the rest of a session differ from its beginning."""
    old_protocol, protocol = (each.model_dump(mode="json") for each in (session.protocol, study.protocol))
    old_rig, rig = (each.model_dump(mode="json", include=_GEOMETRY) for each in (session.rig, study.rig))
    before, now = session.header.catalogue, study.catalogue
    return [
        *(f"{PROTOCOL_FILE}: {change}" for change in _differences(old_protocol, protocol)),
        *(f"{RIG_FILE}: {change}" for change in _differences(old_rig, rig)),
        *_stimulus_changes("picture", before.items, now.items),
        *_stimulus_changes("scene", before.scenes, now.scenes),
    ]


def progress_for_resume(session: RecordedSession, study: Study) -> Progress:
    """Return where to go on. Raises if the session must not."""
    name, progress = session.participant, SessionLog(session).progress
    if session.faults and session.segments[-1].number < segment_numbers(session.folder)[-1]:
        raise GazeforageError(
            *session.faults, f"Which trials {name} has seen is unknown until it is restored."
        )
    if progress.next_trial > session.header.n_trials:
        raise GazeforageError(
            f"{name} has done all {session.header.n_trials} trials, with a total score of "
            f"{progress.total_score}. If an EDF is missing, use `gazeforage fetch-edf`."
        )
    if session.slot_freed:
        raise GazeforageError(f"The slot of {name} has been freed, so the session cannot go on.")
    if changes := changes_since(session, study):
        more = [f"  ... and {len(changes) - _CHANGES_SHOWN} more."] * (len(changes) > _CHANGES_SHOWN)
        raise GazeforageError(
            f"{name} cannot be resumed, because the study has changed since the session began:",
            *(f"  {change}." for change in changes[:_CHANGES_SHOWN]),
            *more,
            "Put it back as it was. The first line of the journal holds every setting.",
        )
    return progress
