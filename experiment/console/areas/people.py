"""Participants: everyone's data quality, one person's trials, one trial's film; and putting things right."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from gazeforage.experiment.analysis.replay.film import Film
from gazeforage.experiment.console.areas.run import READING_WAIT_S, running_folder
from gazeforage.experiment.console.desk import PEOPLE
from gazeforage.experiment.console.stills import as_jpeg
from gazeforage.experiment.console.summaries import Person, log_of
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit, address
from gazeforage.experiment.lab.operator.job import About
from gazeforage.experiment.lab.session import amending, withdrawing
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.withdrawals import withdrawn_ids
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.protocols.planning.columns import Row
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery

PAGE_SIZE = 25
_FLAG_MEANINGS = {flag.value: flag.meaning for flag in Flag}
_WORST_FIRST: dict[str, Callable[[Person], Any]] = {
    "status": lambda person: (not person.problems, person.status == "complete", person.status),
    "group": lambda person: person.group,
    "date": lambda person: person.started_utc,
    "trials": lambda person: person.n_complete,
    "correct": lambda person: (person.correct is None, person.correct),
    "flagged": lambda person: -person.n_flagged,
    "cut_short": lambda person: -person.n_cut_short,
    "error": lambda person: -(person.error_deg or 0),
    "track_loss": lambda person: -(person.track_loss or 0),
}


def quality_table(visit: Visit, runs: str) -> dict[str, Any]:
    """Return what the table of participants shows: one page of them, in the order that was asked for."""
    desk, sought, order = visit.desk, visit.text("find"), visit.text("sort")
    people, n_unread = desk.summaries.everyone(desk.runs_folder(runs), running_folder(desk), READING_WAIT_S)
    people = [person for person in people if sought.casefold() in person.name.casefold()]
    if order in _WORST_FIRST:
        people.sort(key=_WORST_FIRST[order])
    if visit.text("reverse"):
        people.reverse()
    n_pages = max(1, -(-len(people) // PAGE_SIZE))
    number = min(n_pages, max(1, visit.whole_number("page", 1)))
    return {
        "people": people[(number - 1) * PAGE_SIZE : number * PAGE_SIZE],
        "count": len(people),
        "n_unread": n_unread,
        "number": number,
        "n_pages": n_pages,
        "query": {"runs": runs, "find": sought, "sort": order, "reverse": visit.text("reverse")},
    }


def everyone(visit: Visit) -> Response:
    runs = visit.text("runs", PEOPLE)
    return visit.page(
        "people",
        runs=runs,
        pilots=visit.desk.pilots(),
        table=quality_table(visit, runs),
        withdrawn=withdrawn_ids(visit.desk.runs_folder(runs)),
    )


def _whose(visit: Visit) -> tuple[str, Path]:
    runs = visit.text("runs", PEOPLE)
    return runs, visit.desk.session_folder(runs, visit.text("id"))


def trial_lines(trials: Sequence[Row], factors: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Return a line for each trial, and one for each set-up of the tracker, in their order."""
    lines: list[dict[str, Any]] = []
    calibration = None
    for row in trials:
        if row.get("calibration") not in (None, calibration):
            calibration, error_deg = row["calibration"], row.get("validation_error_deg")
            lines.append({"set_up": "none read" if error_deg is None else f"{error_deg:g}° mean"})
        about = [row.get("scene") or row.get("condition"), *(_level_in(row, name) for name in factors)]
        line = {name: row.get(name) for name in ("trial", "block", "visit", "status", "score", "correct")}
        lines.append(
            line
            | {
                "what": ", ".join(str(each) for each in about if each is not None) or row["task"],
                "practice": row.get("practice"),
                "end_reason": row.get("end_reason") or "",
                "duration_s": row.get("duration_s"),
                "flags": (row.get("flags") or "").replace("|", " ").split(),
                "was_shown": row.get("onset_s") is not None,
            }
        )
    return lines


def _level_in(row: Row, factor: str) -> str | None:
    """A number says nothing without its factor's name."""
    level = row.get(factor)
    return f"{factor.replace('_', ' ')} {level:g}" if isinstance(level, int | float) else level


def _as_it_stands(row: Row, running_segment: int) -> Row:
    """A trial whose end is not in the journal yet has not crashed, while its launch is running."""
    if (row["segment"], row.get("end_reason")) != (running_segment, "crash"):
        return row
    return row | {"status": "running", "end_reason": "", "flags": ""}


def person(visit: Visit) -> Response:
    runs, folder = _whose(visit)
    summary = visit.desk.summaries.of(folder, running_folder(visit.desk))
    lines = []
    if summary.slot is not None:
        log = log_of(folder)
        rows = log.rows()["trials"]
        if summary.status == "running":
            rows = [_as_it_stands(row, log.session.segments[-1].number) for row in rows]
        lines = trial_lines(rows, list(log.session.protocol.factors))
    is_unfinished = summary.status in ("due", "unfinished") and not summary.is_freed
    return visit.page(
        "person",
        runs=runs,
        person=summary,
        lines=lines,
        meanings=_FLAG_MEANINGS,
        can_resume=is_unfinished and bool(summary.started_utc),
    )


@lru_cache(maxsize=2)
def _gallery_of(log: SessionLog) -> Gallery:
    return study_as_run(log.session).gallery


@lru_cache(maxsize=2)
def _film_of(log: SessionLog, trial: int) -> Film:
    rows = {name: [row for row in rows if row.get("trial") == trial] for name, rows in log.rows().items()}
    if not rows["trials"]:
        raise HTTPException(404, "There is no such trial.")
    row = rows["trials"][0]
    segment = next(segment for segment in log.session.segments if segment.number == row["segment"])
    return Film(segment, _gallery_of(log), row, rows["fixations"], rows["clicks"], None)


def trial(visit: Visit) -> Response:
    runs, folder = _whose(visit)
    log, number = log_of(folder), visit.whole_number("trial", 1)
    film, tables = _film_of(log, number), log.rows()
    rows = [row for row in tables["trials"] if row.get("onset_s") is not None]
    place = [row["trial"] for row in rows].index(number)
    return visit.page(
        "trial",
        runs=runs,
        name=folder.name,
        row=rows[place],
        line=trial_lines([rows[place]], list(log.session.protocol.factors))[-1],
        counts={
            name: sum(row["trial"] == number for row in tables[name]) for name in ("fixations", "clicks")
        },
        meanings=_FLAG_MEANINGS,
        film=film,
        neighbours=[rows[at]["trial"] if 0 <= at < len(rows) else None for at in (place - 1, place + 1)],
    )


def frame(visit: Visit) -> Response:
    film = _film_of(log_of(_whose(visit)[1]), visit.whole_number("trial", 1))
    t_s = min(film.end_s, max(film.start_s, visit.number("t", 0)))
    return Response(as_jpeg(film.frame(t_s) if visit.text("t") else film.summary()), media_type="image/jpeg")


def _participant(visit: Visit) -> str:
    return visit.desk.session_folder(PEOPLE, visit.text("participant")).name


def relabel(visit: Visit) -> Reply:
    name = _participant(visit)
    folder = amending.relabel(visit.desk.folder, name, visit.text("new_id"), note=visit.text("note"))
    return Reply(go=visit.url("/person", id=folder.name), said=f"{name} is now {folder.name}.")


def free_slot(visit: Visit) -> Reply:
    name = _participant(visit)
    slot = amending.free_slot(visit.desk.folder, name, note=visit.text("note"))
    return Reply(go=visit.url("/person", id=name), said=f"Slot {slot} goes to the next participant.")


def _from_the_tracker(command: str) -> Callable[[Visit], Reply]:
    def start(visit: Visit) -> Reply:
        name = _participant(visit)
        return visit.start(command, {"participant": name}, address("/person", id=name), holds_data=True)

    return start


def withdraw(visit: Visit) -> Reply:
    desk, name = visit.desk, visit.text("participant")
    if visit.text("confirmation") != name:
        raise GazeforageError(f"That is not {name}, so nothing was erased.", field="confirmation")
    if name not in withdrawn_ids(desk.folder / PEOPLE) or (desk.folder / PEOPLE / name).exists():
        left = withdrawing.withdraw(desk.folder, _participant(visit))
        desk.forget()
        desk.jobs.keep(About(command="withdraw", options={"participant": name}, holds_data=False), left)
    return Reply(go=visit.url("/withdrawn", id=name))


def withdrawn(visit: Visit) -> Response:
    """The list of copies can be seen again at any time. The tracker's file is named only while it is kept."""
    desk, name = visit.desk, visit.text("id")
    if name not in withdrawn_ids(desk.folder / PEOPLE):
        raise HTTPException(404, "Nobody with that id has withdrawn.")
    kept = (job for job in desk.jobs.latest("withdraw") if job.about.options["participant"] == name)
    job = next(kept, None)
    copies = job.outcome.result if job else withdrawing.Withdrawal(desk.folder, name).copies_left()
    return visit.page("withdrawn", name=name, copies=copies)


PAGES: Pages = {
    "/people": everyone,
    **{f"/{each.__name__}": each for each in (person, trial, frame, withdrawn)},
}
ACTIONS: Actions = {
    **{each.__name__: each for each in (relabel, free_slot, withdraw)},
    **{command: _from_the_tracker(command) for command in ("fetch_edf", "fill_from_edf")},
}
