"""Run: what is ready and what is not; starting, resuming and rehearsing; who is due."""

from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any

from starlette.responses import Response

from gazeforage.agents.registry import agent_names
from gazeforage.experiment.checking.readiness import Item, readiness
from gazeforage.experiment.console.desk import PEOPLE, Desk
from gazeforage.experiment.console.summaries import Person
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit, address
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.session.admission import false_start, folder_of, refuse_if_taken
from gazeforage.experiment.lab.session.intake import open_groups, split_levels, take_fields
from gazeforage.experiment.lab.session.roster import Roster
from gazeforage.experiment.lab.trackers.base import Tracker
from gazeforage.experiment.lab.trackers.mouse import MouseTracker
from gazeforage.experiment.lab.trackers.registry import tracker_named
from gazeforage.experiment.lab.trackers.watched import WatchedAgent
from gazeforage.experiment.records.sessions.changes import unaccepted_changes
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import described, groups_of
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError

READING_WAIT_S = 1.5
_FIELD = "fields."


def running_folder(desk: Desk) -> Path | None:
    launch = running_launch(desk.folder)
    return desk.runs_folder(launch.seat.runs) / launch.seat.participant if launch else None


def list_before_start(desk: Desk) -> list[Item]:
    design = desk.design()
    if design.study is None:
        return [Item("design", "blocked", "\n".join(design.faults))]
    return readiness(design.study)


def _tracker_of(study: Study) -> Tracker:
    return tracker_named(study.rig.tracker, study.rig)


def _changes_to_accept(desk: Desk, study: Study) -> list[str]:
    return [] if _tracker_of(study).is_rehearsal else unaccepted_changes(desk.sessions(), study)


def overview(visit: Visit) -> Response:
    desk = visit.desk
    design = desk.design()
    people, n_unread = desk.summaries.everyone(desk.folder / PEOPLE, running_folder(desk), READING_WAIT_S)
    changes = _changes_to_accept(desk, design.study) if design.study else []
    waiting = [each for each in people if each.status in ("due", "unfinished") and not each.is_freed]
    return visit.page(
        "run",
        study=design.study,
        is_rehearsal=design.study and _tracker_of(design.study).is_rehearsal,
        items=list_before_start(desk),
        changes=changes,
        digest_of_changes=digest_of(design.digest, *changes),
        groups=_counts_by_group(design.study, people),
        n_unread=n_unread,
        waiting=sorted(waiting, key=lambda person: person.last_seen_utc),
        next_id=desk.next_id(),
        agents=agent_names(),
    )


def _counts_by_group(study: Study | None, people: list[Person]) -> dict[str, Counter[str]]:
    """A group that nobody has joined yet is counted too."""
    counts: dict[str, Counter[str]] = {}
    for group in groups_of(study.protocol) if study else ():
        counts[described(group)] = Counter()
    for person in people:
        counts.setdefault(person.group, Counter())["freed" if person.is_freed else person.status] += 1
    return counts


def _launch(visit: Visit, participant: str, **options: Any) -> Reply:
    return visit.start("run", {"participant": participant, **options}, address("/live"))


def start(visit: Visit) -> Reply:
    """What can be refused at once is, so that nobody waits for a window to hear of a mistyped id."""
    desk, participant = visit.desk, visit.text("participant")
    desk.jobs.refuse_while_the_rig_is_busy()
    study = desk.study()
    for item in readiness(study):
        if item.state == "blocked":
            raise GazeforageError(item.text)
    if not participant:
        raise GazeforageError("Say who takes part.", field="participant")
    tracker = _tracker_of(study)
    roster = Roster(tracker.runs_folder(desk.folder))
    folder_of(roster, participant)
    if false_start(roster, participant) is None:
        refuse_if_taken(roster, participant)
    typed = {name: text for name, text in visit.given.items() if name.startswith(_FIELD) and text.strip()}
    fields = {name.removeprefix(_FIELD): text for name, text in typed.items()}
    if not tracker.is_rehearsal:
        levels, answers = split_levels(study.protocol, fields)
        open_groups(study.protocol, levels, None, is_pilot=False)
        take_fields(study.protocol.participant_fields, answers, None)
    return _launch(visit, participant, fields=fields, accept_changes=_accepts_changes(visit, study))


def _accepts_changes(visit: Visit, study: Study) -> bool:
    """The tick box holds a digest of what it stood under, so it accepts nothing that came later."""
    changes = _changes_to_accept(visit.desk, study)
    digest = digest_of(visit.desk.design().digest, *changes)
    if not changes or visit.text("accept_changes") == digest:
        return bool(changes)
    if visit.text("changes_shown") == digest:
        raise GazeforageError(
            "Tick this if the changes are meant, or else undo them.", field="accept_changes"
        )
    raise GazeforageError("The study has changed since this page was opened. Reload it, to see how.")


def resume(visit: Visit) -> Reply:
    folder = visit.desk.session_folder(visit.text("runs", PEOPLE), visit.text("participant"))
    header = open_session(folder).header
    who = {"agent": header.kind} if header.gaze.origin == "agent" else {"tracker": header.tracker}
    return _launch(visit, folder.name, resume=True, **who)


def rehearse(visit: Visit) -> Reply:
    """With no agent, the mouse is the eye."""
    agent = visit.choice("agent", ["", *agent_names()])
    visit.desk.study()
    runs = (WatchedAgent(agent) if agent else MouseTracker()).runs_folder(visit.desk.folder)
    names = (f"r{number:02d}" for number in count(1))
    name = next(name for name in names if not (runs / name).exists())
    return _launch(visit, name, **({"agent": agent} if agent else {"tracker": MouseTracker.name}))


PAGES: Pages = {}
ACTIONS: Actions = {each.__name__: each for each in (start, resume, rehearse)}
