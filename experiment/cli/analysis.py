"""Commands that turn logs into results."""

from pathlib import Path
from typing import Annotated

import typer

from gazeforage import experiment
from gazeforage.experiment.cli.options import RunsFolder

app = typer.Typer()


@app.command()
def report(
    runs: RunsFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page to write.")],
    beside: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="RUNS", help="A cohort for the same figures. Repeatable. Default: a study's pilots."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Add how an agent, such as nnelm, accounts for the searches."),
    ] = None,
) -> None:
    """Write one offline web page: design, data quality, figures, scanpaths and methods."""
    print(experiment.write_report(runs, out, beside=beside or None, model=model))
