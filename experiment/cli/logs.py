"""Commands that turn journals into files for other tools."""

from pathlib import Path
from typing import Annotated

import typer

from gazeforage import experiment
from gazeforage.experiment.cli.options import RunsFolder

app = typer.Typer()


@app.command()
def export(
    runs: RunsFolder,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    format: Annotated[str, typer.Option(metavar="csv|parquet|bids|visions", help="What to write.")] = "csv",
    layouts: Annotated[bool, typer.Option("--layouts", help="Add every layout of every array.")] = False,
    samples: Annotated[bool, typer.Option("--samples", help="Add the gaze samples.")] = False,
    recognition: Annotated[bool, typer.Option("--recognition", help="Add the recognition tests.")] = False,
) -> None:
    """Write the logs as tidy tables, BIDS or ViSioNS."""
    wanted = {"layouts": layouts, "samples": samples, "recognition": recognition}
    print(experiment.export(runs, out, format, include=[name for name, asked in wanted.items() if asked]))
