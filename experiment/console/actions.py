"""What each form of the console asks for, as a title and the arguments of a command.

A user's text always follows `--name=`, so it can never be taken for another option.
"""

import re
from collections.abc import Callable, Mapping
from itertools import count

from gazeforage.agents.registry import agent_names
from gazeforage.experiment.console.desk import PEOPLE, Desk
from gazeforage.experiment.console.jobs import OUT
from gazeforage.experiment.lab.trackers.base import Tracker
from gazeforage.experiment.lab.trackers.mouse import MouseTracker
from gazeforage.experiment.lab.trackers.registry import tracker_of
from gazeforage.experiment.lab.trackers.watched import WatchedAgent
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.tables.dataframes import ON_REQUEST
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError

Form = Mapping[str, str]
Request = tuple[str, list[str]]


def _options(form: Form, *names: str) -> list[str]:
    return [f"--{name}={form[name].strip()}" for name in names if form.get(name, "").strip()]


def _flags(form: Form, *names: str) -> list[str]:
    return [f"--{name}" for name in names if form.get(name)]


def _choosing(tracker: Tracker) -> list[str]:
    return [f"{option}={value}" for option, value in tracker.arguments()]


def _excluded(form: Form) -> list[str]:
    return [f"--exclude={name}" for name in re.findall(r"[^\s,;]+", form.get("exclude", ""))]


def _runs(desk: Desk, form: Form) -> str:
    runs = form.get("runs", PEOPLE)
    return str(desk.folder if runs == PEOPLE else desk.runs_folder(runs))


def _agent(form: Form) -> str:
    if form.get("agent") not in agent_names():
        raise GazeforageError("Choose one of the agents in the list.")
    return form["agent"]


def start(desk: Desk, form: Form) -> Request:
    answers = {name.removeprefix("field:"): text for name, text in form.items() if name.startswith("field:")}
    fields = [f"--field={name}={text}" for name, text in answers.items() if text.strip()]
    who = [*_options(form, "participant"), *_acceptance(desk, form)]
    return f"Session of {form.get('participant', '')}", ["run", str(desk.folder), *who, *fields]


def _acceptance(desk: Desk, form: Form) -> list[str]:
    """The tick box holds a digest of what it stood under, so it accepts nothing that came later."""
    design = desk.design(afresh=True)  # a picture or a table may have changed, which the page does not watch
    changes = desk.unaccepted_changes(design.study) if design.study else []
    if not changes:
        return []
    if form.get("accept-changes") != digest_of(design.digest, *changes):
        raise GazeforageError(
            *changes, "Go back to the study. Put it back as it was, or accept these changes."
        )
    return ["--accept-changes"]


def resume(desk: Desk, form: Form) -> Request:
    folder = desk.session_folder(form.get("runs", PEOPLE), form.get("participant", ""))
    tracker = tracker_of(open_session(folder).header)
    who = [f"--participant={folder.name}", *_choosing(tracker)]
    return f"Session of {folder.name}", ["run", str(desk.folder), "--resume", *who]


def rehearse(desk: Desk, form: Form) -> Request:
    """With no agent, the mouse is the eye."""
    tracker = WatchedAgent(_agent(form)) if form.get("agent") else MouseTracker()
    runs = tracker.runs_folder(desk.folder)
    names = (f"r{number:02d}" for number in count(1))
    name = next(name for name in names if not (runs / name).exists())
    return "Rehearsal", ["run", str(desk.folder), f"--participant={name}", *_choosing(tracker)]


def simulate(desk: Desk, form: Form) -> Request:
    return f"Pilot with {_agent(form)}", [
        "simulate",
        str(desk.folder),
        f"--agent={_agent(form)}",
        "-n",
        form.get("n", ""),
    ]


def export(desk: Desk, form: Form) -> Request:
    options = [*_options(form, "format"), *_flags(form, *ON_REQUEST, "for-sharing"), *_excluded(form)]
    return "Export", ["export", _runs(desk, form), "--out", f"{OUT}/export", *options]


def report(desk: Desk, form: Form) -> Request:
    options = [*_flags(form, "for-sharing"), *_excluded(form)]
    return "Report", ["report", _runs(desk, form), "--out", f"{OUT}/report.html", *options]


def pack(desk: Desk, form: Form) -> Request:
    return "Packed study", ["pack", str(desk.folder), "--out", f"{OUT}/study.zip", *_flags(form, "with-data")]


def preview(desk: Desk, form: Form) -> Request:
    return "Preview", ["preview", str(desk.folder), "--out", f"{OUT}/preview.html"]


def check(desk: Desk, form: Form) -> Request:
    desk.design(afresh=True)
    return "Check of the study and this computer", ["check", str(desk.folder)]


def freeze(desk: Desk, form: Form) -> Request:
    return "Freezing the design", ["freeze", str(desk.folder)]


def _repair(command: str, title: str, *options: str) -> Callable[[Desk, Form], Request]:
    def request(desk: Desk, form: Form) -> Request:
        name = desk.session_folder(PEOPLE, form.get("participant", "")).name
        return f"{title} {name}", [
            command,
            str(desk.folder),
            f"--participant={name}",
            *_options(form, *options),
        ]

    return request


def withdraw(desk: Desk, form: Form) -> Request:
    if form.get("confirmation", "").strip() != form.get("participant"):
        raise GazeforageError("Nothing was erased, because the id that was typed is not this participant's.")
    title, arguments = _repair("withdraw", "Withdrawal of")(desk, form)
    return title, [*arguments, "--yes"]


ACTIONS: dict[str, Callable[[Desk, Form], Request]] = {
    **{each.__name__: each for each in (start, resume, rehearse, simulate, export, report, pack, preview)},
    **{each.__name__: each for each in (check, freeze, withdraw)},
    "relabel": _repair("relabel", "New id for", "to", "note"),
    "free-slot": _repair("free-slot", "Freeing the slot of", "note"),
    "fetch-edf": _repair("fetch-edf", "Fetching the EDF of"),
    "fill-from-edf": _repair("fill-from-edf", "Filling in the fixations of"),
}
