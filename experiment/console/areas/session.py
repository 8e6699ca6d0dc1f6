"""The page of a running session: its mirror, the operator's commands and notes, and how it ended."""

import secrets
import time
from contextlib import suppress
from datetime import datetime
from typing import get_args

from starlette.exceptions import HTTPException
from starlette.responses import Response

from gazeforage.experiment.console.areas.people import trial_lines
from gazeforage.experiment.console.desk import Desk
from gazeforage.experiment.console.summaries import Person, log_of
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit, as_json
from gazeforage.experiment.lab.operator.channel import RunningLaunch, last_seat, running_launch
from gazeforage.experiment.lab.operator.commands import one_line
from gazeforage.experiment.lab.operator.concerns import OFF_THE_DOT_DEG
from gazeforage.experiment.lab.operator.job import Job
from gazeforage.experiment.lab.operator.status import Action, Answer, Command
from gazeforage.experiment.records.journal.entries import Note
from gazeforage.stimuli.errors import GazeforageError

_ANSWERS_WITHIN_S = 4.0
_ACTIONS: dict[str, Action] = {action: action for action in get_args(Action) if action != "note"}


def live(visit: Visit) -> Response:
    visit.desk  # noqa: B018 - there must be one
    return visit.page("live", off_the_dot_deg=OFF_THE_DOT_DEG)


def live_state(visit: Visit) -> Response:
    desk = visit.desk
    if launch := running_launch(desk.folder):
        state = desk.mirror.state(launch, desk.study_of(launch), visit.text("has"))
        return as_json({"launch": launch.name, "session": state})
    return as_json({"is_busy": bool(desk.jobs.running("run", "note"))})


def earlier(visit: Visit) -> Response:
    """Return what a session's journal held before its present launch."""
    log = log_of(visit.desk.session_folder(visit.text("runs"), visit.text("id")))
    *before, now = log.session.segments
    trials = [row for row in log.rows()["trials"] if row["segment"] != now.number]
    entries = [*(entry for segment in before for entry in segment.entries()), *log.session.amendments]
    return as_json(
        {
            "lines": trial_lines(trials),
            "notes": [entry.text for entry in entries if isinstance(entry, Note)],
            "visit": now.header.visit,
            "n_visits": max(block.visit for block in log.session.protocol.blocks),
        }
    )


def ending(visit: Visit) -> Response:
    """It is read from the journal of the latest launch, whoever started that."""
    desk, seat = visit.desk, last_seat(visit.desk.folder)
    if seat is not None:
        with suppress(HTTPException, GazeforageError):  # they have been renamed, or have withdrawn
            folder = desk.session_folder(seat.runs, seat.participant)
            person, log = desk.summaries.of(folder), log_of(folder)
            job = _job_of(desk, person)
            return visit.part(
                "parts/ending",
                runs=seat.runs,
                person=person,
                has_crashed=log.open_visit is not None,
                outcome=job and job.outcome,
                running_jobs={},
            )
    return visit.part("parts/ending", person=None)


def _job_of(desk: Desk, person: Person) -> Job | None:
    """Return the job within which a person's latest launch began, if a console started it."""
    began = datetime.fromisoformat(person.last_seen_utc).timestamp()  # to the second
    for job in desk.jobs.latest("run"):
        outcome = job.folder / "outcome.json"
        is_theirs = job.about.options["participant"] == person.name and outcome.exists()
        if is_theirs and job.started - 1 <= began <= outcome.stat().st_mtime:
            return job
    return None


def _answer_to(desk: Desk, launch: RunningLaunch, command: Command) -> Answer | None:
    """Send a command, and wait for the session's answer. There is none if it ends first, or is stalled."""
    with suppress(OSError):  # it has just ended
        launch.send(command)
    deadline_s = time.monotonic() + _ANSWERS_WITHIN_S
    while time.monotonic() < deadline_s:
        now = running_launch(desk.folder)
        if now is None or now.name != launch.name:
            break
        for answer in now.status.answers:
            if answer.key == command.key:
                return answer
        time.sleep(0.03)
    return None


def command(visit: Visit) -> Reply:
    desk, action = visit.desk, _ACTIONS[visit.choice("action", _ACTIONS)]
    launch = running_launch(desk.folder)
    if launch is None or launch.name != visit.text("launch"):
        raise GazeforageError("Not taken: that session had ended.")
    trial = visit.whole_number("trial") if visit.text("trial") else None
    key = visit.text("once") or secrets.token_hex(8)
    answer = _answer_to(desk, launch, Command(action, visit.given.get("text", ""), trial, key))
    if answer is not None and answer.is_taken:
        return Reply(said=answer.words)
    if answer is not None:
        raise GazeforageError(answer.words)
    if running_launch(desk.folder) is not None:
        raise GazeforageError("The session has not answered. It takes the command once it is no longer busy.")
    return Reply(said="The session has ended.")


def note(visit: Visit) -> Reply:
    """A note that the session does not take is added to its files afterwards. Its key keeps it single."""
    desk, text = visit.desk, one_line(visit.text("text"))
    if not text:
        raise GazeforageError("The note is empty.", field="text")
    runs, key = visit.text("runs"), visit.text("once") or secrets.token_hex(8)
    folder = desk.session_folder(runs, visit.text("participant"))
    launch = running_launch(desk.folder)
    is_theirs = launch is not None and (launch.seat.runs, launch.seat.participant) == (runs, folder.name)
    if launch and is_theirs and _answer_to(desk, launch, Command("note", text, key=key)):
        return Reply(said="The note is saved.")
    reply = visit.start("note", {"folder": str(folder), "text": text, "key": key}, holds_data=True)
    return Reply(said="The note is kept, and is added once the session has ended.") if is_theirs else reply


PAGES: Pages = {"/live": live, "/api/live": live_state, "/api/earlier": earlier, "/api/ending": ending}
ACTIONS: Actions = {"command": command, "note": note}
