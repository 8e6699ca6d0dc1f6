"""How a study differs from what its recorded sessions met."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from gazeforage.experiment.records.sessions.folders import RecordedSession
from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE, Study
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.schema.paths import path_to
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import path_settings
from gazeforage.stimuli.catalogue import Scene, SoundFile, Stimulus
from gazeforage.stimuli.errors import some_of

_MET_ON_THE_RIG = {"size_px", "width_cm", "distance_cm", "gamma", "pointer"}
_CHANGES_SHOWN = 10
IDS_SHOWN = 12


def changes_since(session: RecordedSession, study: Study) -> list[str]:
    """Return what would make the rest of a session differ from its beginning."""
    changes = [
        *protocol_changes(session.protocol, study.protocol),
        *rig_changes_since(session, study.rig),
        *stimulus_changes_since(session, study),
    ]
    if not changes and session.design != design_digest(study.protocol, study.catalogue):
        return [f"{PROTOCOL_FILE}: the order of its factors, levels or questions has changed"]
    return changes


def protocol_changes(before: Protocol, now: Protocol) -> list[str]:
    changes = _differences(_compared(before), _compared(now), set(map(path_to, path_settings(now))))
    return [f"{PROTOCOL_FILE}: {change}" for change in changes]


def _compared(protocol: Protocol) -> dict[str, Any]:
    """A table's rows go by their numbers, so that a change names its row and column."""
    settings = protocol.model_dump(mode="json")
    for block in settings["blocks"]:
        rows = enumerate(block["rows"], start=1)
        block["rows"] = {number: row["cells"] for number, row in rows}
    return settings


def stimulus_changes_since(session: RecordedSession, study: Study) -> list[str]:
    catalogue = session.header.catalogue
    return [
        *_stimulus_changes("picture", catalogue.items, study.catalogue.items),
        *_stimulus_changes("scene", catalogue.scenes, study.catalogue.scenes),
        *_stimulus_changes("picture", catalogue.pictures, study.catalogue.pictures),
        *_stimulus_changes("sound", catalogue.sounds, study.catalogue.sounds),
    ]


def rig_changes_since(session: RecordedSession, rig: Rig) -> list[str]:
    counts_frames = any(staircase.refresh_hz for staircase in session.protocol.staircases.values())
    keys = _MET_ON_THE_RIG | {"refresh_hz"} if counts_frames else _MET_ON_THE_RIG
    before = session.rig.model_dump(mode="json", include=keys)
    now = rig.model_dump(mode="json", include=keys)
    return [f"{RIG_FILE}: {change}" for change in _differences(before, now, paths=())]


def as_lines(changes: Sequence[str]) -> list[str]:
    """Return the first few changes, indented."""
    lines = [f"  {change}." for change in changes[:_CHANGES_SHOWN]]
    if len(changes) > _CHANGES_SHOWN:
        lines.append(f"  ... and {len(changes) - _CHANGES_SHOWN} more.")
    return lines


def changes_since_anyone(sessions: Iterable[RecordedSession], study: Study) -> list[str]:
    """Return lines that say who met another design than the study has now, and what has changed since."""
    people_by_changes: dict[tuple[str, ...], list[str]] = {}
    for session in sessions:
        if changes := changes_since(session, study):
            people_by_changes.setdefault(tuple(changes), []).append(session.participant)
    lines = []
    for shared, people in people_by_changes.items():
        lines += [f"The study has changed since {some_of(people, IDS_SHOWN)} took part:", *as_lines(shared)]
    return lines


def unaccepted_changes(sessions: Sequence[RecordedSession], study: Study) -> list[str]:
    """Return those lines, unless the study is as it was for the latest person to start."""
    latest = max((session.header.started_utc or "" for session in sessions), default="")
    newest = [session for session in sessions if (session.header.started_utc or "") == latest]
    if any(not changes_since(session, study) for session in newest):
        return []
    return changes_since_anyone(sessions, study)


def who_differs(designs: dict[str, list[str]]) -> str | None:
    """Return a sentence on who met which design, given the ids for each digest; None if all met one."""
    if len(designs) < 2:
        return None
    groups = "; ".join(f"{some_of(ids, IDS_SHOWN)} (design {digest})" for digest, ids in designs.items())
    return f"Not everyone met the same protocol and stimuli: {groups}."


def _differences(before: Any, now: Any, paths: Collection[str], key: str = "") -> Iterator[str]:
    """The files that `paths` name may move. What they hold is compared instead."""
    if isinstance(before, list) and isinstance(now, list) and key == "blocks":
        before = dict(enumerate(before, start=1))
        now = dict(enumerate(now, start=1))
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from _differences(before.get(name), now.get(name), paths, f"{key}.{name}".lstrip("."))
    elif before != now and (key not in paths or None in (before, now)):
        yield f"{key} was {_brief(before)} and is now {_brief(now)}"


def _brief(value: Any) -> str:
    text = "not set" if value is None else repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _stimulus_changes(
    kind: str, before: Sequence[Stimulus | SoundFile], now: Sequence[Stimulus | SoundFile]
) -> list[str]:
    old = {each.name: each for each in before}
    new = {each.name: each for each in now}
    added = {new[name].digest: name for name in new if name not in old}
    changes = []
    for name, stimulus in old.items():
        if name not in new and stimulus.digest in added:
            changes.append(f"The {kind} {name} is now called {added.pop(stimulus.digest)}")
        elif name not in new:
            changes.append(f"The {kind} {name} is gone")
        elif stimulus != new[name]:
            changes.append(f"The {kind} {name} has changed{_how(stimulus, new[name])}")
    changes += [f"The {kind} {name} is new" for name in added.values()]
    if not changes and list(old) != list(new):
        changes.append(f"The order of the {kind}s has changed")
    return changes


def _how(old: Stimulus | SoundFile, new: Stimulus | SoundFile) -> str:
    if not (isinstance(old, Scene) and isinstance(new, Scene)):
        return ""
    for words, before, now in (
        ("size", old.size_px, new.size_px),
        ("target's box", old.target and tuple(old.target), new.target and tuple(new.target)),
        ("start", old.start_px, new.start_px),
        ("condition", old.condition, new.condition),
        ("carried columns", old.extra, new.extra),
    ):
        if before != now:
            return f": its {words} went from {_brief(before)} to {_brief(now)}"
    return ": it has another picture or cue"
