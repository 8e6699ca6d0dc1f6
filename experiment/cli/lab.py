"""Commands for a person in the chair, and for putting a session right afterwards."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gazeforage import experiment
from gazeforage.experiment.cli.options import Device, Option, StudyFolder, parse_options
from gazeforage.stimuli.errors import GazeforageError

app = typer.Typer()
_Participant = Annotated[str, typer.Option("--participant", metavar="ID", help="The person's id.")]
_AnyStudy = Annotated[
    Path | None,
    typer.Argument(metavar="[STUDY]", help="A study folder. With none: all studies, and the gallery."),
]
_Note = Annotated[str, typer.Option(help="The reason, which goes in participants.csv.")]


def _ask(question: str) -> str | None:
    print(question, end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    return answer or None


@app.command()
def run(
    study: StudyFolder,
    participant: Annotated[
        str | None, typer.Option(metavar="ID", help="The person's id. By default, the next one is proposed.")
    ] = None,
    tracker: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="eyelink, iohub, mouse (a rehearsal), none, or a plug-in. Default: the rig's.",
        ),
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Watch an agent play instead.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a session, or begin its next visit.")
    ] = False,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Stop, resumably, after N more trials.")
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A participant field, or a factor's level. Repeatable."),
    ] = None,
    slot: Annotated[
        int | None, typer.Option(help="The slot whose plan a rehearsal or an agent plays. Default: 1.")
    ] = None,
    device: Device = "auto",
    option: Option = None,
    accept_changes: Annotated[
        bool,
        typer.Option("--accept-changes", help="Start although the study has changed since the last person."),
    ] = False,
) -> None:
    """Run a session in the PsychoPy window."""
    print(
        experiment.run_session(
            study,
            participant,
            tracker=tracker,
            agent=agent,
            resume=resume,
            trials=trials,
            fields=parse_options(field),
            slot=slot,
            device=device,
            options=parse_options(option),
            ask=_ask,
            accept_changes=accept_changes,
        )
    )


@app.command()
def console(
    study: _AnyStudy = None,
    studies: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where studies are made and listed. Default: gazeforage, in Documents."
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any that is free.")
    ] = 0,
    browser: Annotated[
        bool, typer.Option(help="Open the page in a browser, or only print its address.")
    ] = True,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="For a tablet: this computer's address on its network.")
    ] = "127.0.0.1",
    close_when_idle: Annotated[
        bool, typer.Option("--close-when-idle", help="End once no page has been open for an hour.")
    ] = False,
) -> None:
    """Design, pilot, run and analyse a study in the browser. Its address is the first line printed."""
    from gazeforage.experiment.console.serving import serve

    serve(
        study, studies=studies, host=host, port=port, opens_browser=browser, closes_when_idle=close_when_idle
    )


@app.command()
def launcher(
    study: _AnyStudy = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to put it. Default: the desktop.")
    ] = None,
) -> None:
    """Put a launcher of the console on the desktop."""
    from gazeforage.experiment.console.launcher import write_launcher

    print(write_launcher(study, out))


@app.command()
def withdraw(
    study: StudyFolder,
    participant: _Participant,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase a person's data for good. The id stays used, and the slot is freed."""
    from gazeforage.experiment.lab.session.withdrawing import Withdrawal

    folders = ", ".join(map(str, Withdrawal(study, participant).folders)) or f"what is left of {participant}"
    question = f"This erases {folders} for good. To go on, type the id ({participant}) or yes: "
    if not yes and (_ask(question) or "").strip() not in (participant, "yes"):
        raise GazeforageError("Nothing was erased. To withdraw without being asked, add --yes.")
    left = experiment.withdraw(study, participant)
    print(f"The data of {participant} are erased, and the slot is free. These copies are out of reach:")
    print("\n".join(f"  {line}" for line in left))


@app.command()
def relabel(
    study: StudyFolder,
    participant: _Participant,
    new_id: Annotated[str, typer.Option("--to", metavar="ID", help="The right id.")],
    note: _Note,
) -> None:
    """Correct a person's id."""
    print(experiment.relabel(study, participant, new_id, note=note))


@app.command()
def free_slot(study: StudyFolder, participant: _Participant, note: _Note) -> None:
    """Give the slot of someone who dropped out to the next participant."""
    print(f"Slot {experiment.free_slot(study, participant, note=note)} is free.")


@app.command()
def fetch_edf(study: StudyFolder, participant: _Participant) -> None:
    """Fetch a person's missing EDF files from the host PC."""
    print("\n".join(map(str, experiment.fetch_edf(study, participant))) or "No EDF is missing.")


@app.command()
def fill_from_edf(
    study: StudyFolder,
    participant: _Participant,
    trial: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", help="A trial's number. Repeatable. Default: those in which the link lost data."
        ),
    ] = None,
) -> None:
    """Replace the fixations of some trials with those in the EDF."""
    filled = ", ".join(map(str, experiment.fill_from_edf(study, participant, trial or ())))
    print(f"Filled in from the EDF: trial {filled}." if filled else "No trial needs filling in.")
