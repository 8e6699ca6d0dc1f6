"""Commands that turn journals into files for other tools."""

from pathlib import Path
from typing import Annotated

import typer

from gazeforage import experiment
from gazeforage.experiment.cli.options import Exclude, RunsFolder, StudyFolder

app = typer.Typer()


@app.command()
def export(
    runs: RunsFolder,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    format: Annotated[
        str, typer.Option(metavar="csv|parquet|excel|bids|visions", help="The format of the files.")
    ] = "csv",
    areas: Annotated[bool, typer.Option("--areas", help="Add the dwell on each item or box.")] = False,
    changes: Annotated[bool, typer.Option("--changes", help="Add each change of a display.")] = False,
    layouts: Annotated[bool, typer.Option("--layouts", help="Add every layout of every array.")] = False,
    pointer: Annotated[bool, typer.Option("--pointer", help="Add the pointer's path.")] = False,
    sounds: Annotated[bool, typer.Option("--sounds", help="Add the onset of each sound.")] = False,
    samples: Annotated[bool, typer.Option("--samples", help="Add the gaze samples.")] = False,
    recognition: Annotated[bool, typer.Option("--recognition", help="Add the recognition tests.")] = False,
    saccades: Annotated[bool, typer.Option("--saccades", help="Add every saccade.")] = False,
    triggers: Annotated[bool, typer.Option("--triggers", help="Add every EEG code that went out.")] = False,
    exclude: Exclude = None,
    for_sharing: Annotated[
        bool, typer.Option("--for-sharing", help="Leave out notes, dates and times, and EDF files.")
    ] = False,
) -> None:
    """Write the logs as tidy tables, BIDS or ViSioNS."""
    wanted = {
        "areas": areas,
        "changes": changes,
        "layouts": layouts,
        "pointer": pointer,
        "sounds": sounds,
        "samples": samples,
        "recognition": recognition,
        "saccades": saccades,
        "triggers": triggers,
    }
    include = [name for name, asked in wanted.items() if asked]
    print(
        experiment.export(runs, out, format, include=include, exclude=exclude or (), for_sharing=for_sharing)
    )


@app.command()
def pack(
    study: StudyFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The file to write.")],
    with_data: Annotated[bool, typer.Option("--with-data", help="Add the people's sessions.")] = False,
) -> None:
    """Zip the design and its stimuli, to run elsewhere."""
    print(experiment.pack(study, out, with_data=with_data))


@app.command()
def replay(
    runs: RunsFolder,
    participant: Annotated[str, typer.Option(help="The participant's id.")],
    out: Annotated[Path, typer.Option(help="An .mp4 video, or a .png or .jpg still.")],
    trial: Annotated[int | None, typer.Option(help="The trial's number. Default: the first.")] = None,
    at: Annotated[float | None, typer.Option(help="For a still: seconds from the stimulus's onset.")] = None,
    decision_map: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Lay this agent's decision map over the stimulus.")
    ] = None,
    study: Annotated[Path | None, typer.Option(help="The study folder, if RUNS was moved from it.")] = None,
) -> None:
    """Draw a trial as it was, with gaze, clicks and the circle."""
    print(
        experiment.replay(
            runs, participant, out, trial=trial, at_s=at, decision_map=decision_map, study=study
        )
    )
