"""Commands that turn logs into results."""

from pathlib import Path
from typing import Annotated

import typer

from gazeforage import experiment
from gazeforage.experiment.cli.options import Device, Option, RunsFolder, StudyFolder, parse_options
from gazeforage.stimuli.errors import GazeforageError

app = typer.Typer()


_Exclude = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="ID[=REASON]", help="Leave a participant out. Repeatable."),
]


@app.command()
def analyse(
    runs: RunsFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for the tables and the R script.")
    ] = None,
    exclude: _Exclude = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="FILE.yaml", help="A plan in place of the study's analysis.yaml.")
    ] = None,
) -> None:
    """Test each effect and slope, as analysis.yaml or the design has them."""
    analysis = experiment.analyse(runs, out, exclude=exclude or (), plan=plan)
    print(analysis)
    if out is not None:
        print(f"\nIn {out}: {', '.join(path.name for path in analysis.files)}")


@app.command()
def report(
    runs: RunsFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page to write.")],
    beside: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="RUNS", help="Draw this cohort too; up to five. Default: a study's three largest pilots."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Add how an agent, such as nnelm, accounts for the searches."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A cohort's name, in their order. Repeatable.")
    ] = None,
    exclude: _Exclude = None,
    for_sharing: Annotated[
        bool, typer.Option("--for-sharing", help="Leave out notes, and this computer's paths.")
    ] = False,
    trial: Annotated[
        list[str] | None,
        typer.Option(metavar="ID:NUMBER", help="Draw this trial over its stimulus. Repeatable."),
    ] = None,
) -> None:
    """Write one offline web page: effects, figures, every trial, data quality and methods."""
    print(
        experiment.write_report(
            runs,
            out,
            beside=beside or None,
            model=model,
            labels=label or (),
            exclude=exclude or (),
            for_sharing=for_sharing,
            trials=[_trial_named(each) for each in trial or ()],
        )
    )


def _trial_named(given: str) -> tuple[str, int]:
    participant, _, number = given.rpartition(":")
    if not (participant and number.isdecimal()):
        raise GazeforageError(f"Write a trial as ID:NUMBER, like P3:17; found {given}.", field="trials")
    return participant, int(number)


@app.command()
def power(
    study: StudyFolder,
    measure: Annotated[
        str, typer.Option(help="What is measured, such as norm_score or found. A wrong name lists them all.")
    ],
    term: Annotated[
        str | None,
        typer.Option(
            help="A term of the analysis: view, view:glimpse, or set_size.slope. Default: the only one."
        ),
    ] = None,
    contrast: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="In place of a term, two levels. The effect is B minus A."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            help="The contrast's column of trials.csv. Default: condition; in search, max_saccades."
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help="Whose measure, if several tasks have it. Default: foraging, then search."),
    ] = None,
    interaction: Annotated[
        tuple[str, str, str] | None,
        typer.Option(
            metavar="COLUMN C D", help="A second factor. The effect is then that at D minus that at C."
        ),
    ] = None,
    odds_ratio: Annotated[
        float | None, typer.Option(help="The effect on a yes or no, such as found, as odds. For two levels.")
    ] = None,
    effect: Annotated[
        float | None,
        typer.Option(help="The smallest effect of interest. Default: the pilot's, and half of it."),
    ] = None,
    spread: Annotated[
        float | None, typer.Option(help="The effect's SD between people. Default: the pilot's.")
    ] = None,
    sizes: Annotated[
        str | None,
        typer.Option(
            metavar="N,N,...",
            help="Numbers of participants over all groups, from 3 to 1,000. Default: 6 to 40 in each.",
        ),
    ] = None,
    alpha: Annotated[float, typer.Option(help="Level of the two-sided test.")] = 0.05,
    cohorts: Annotated[
        int, typer.Option(help="Cohorts tested at each size. More narrow the interval.")
    ] = 500,
    trial_level: Annotated[
        bool,
        typer.Option(
            "--trial-level", help="Fit a mixed model to trials, and do not test participants' means."
        ),
    ] = False,
    agent: Annotated[str | None, typer.Option(help="Who plays the pilot. Default: human-like.")] = None,
    pool: Annotated[
        int, typer.Option(help="Participants simulated to draw cohorts from: 10 to 1,000.")
    ] = 100,
    pilot: Annotated[
        Path | None,
        typer.Option(metavar="RUNS", help="Draw from this pilot, or from 10 or more people in each group."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seed of the agent's noise and of the draws.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="The chart: PNG, SVG or PDF. Default: STUDY/power.png.")
    ] = None,
    device: Device = "auto",
    option: Option = None,
    jobs: Annotated[int, typer.Option(help="The most processes that simulate. 0 chooses the number.")] = 0,
) -> None:
    """Draw power against sample size, from simulated cohorts."""
    try:
        chosen = None if sizes is None else [int(size) for size in sizes.split(",")]
    except ValueError:
        raise GazeforageError(
            f"Write whole numbers with commas, like 10,20,40; found {sizes}.", field="sizes"
        ) from None
    out = out or study / "power.png"
    curve = experiment.power(
        study,
        measure,
        contrast,
        term=term,
        by=by,
        effect=effect,
        spread=spread,
        sizes=chosen,
        alpha=alpha,
        cohorts=cohorts,
        trial_level=trial_level,
        agent=agent,
        pool=pool,
        pilot=pilot,
        seed=seed,
        out=out,
        device=device,
        options=parse_options(option),
        jobs=jobs,
        interaction=interaction,
        odds_ratio=odds_ratio,
        task=task,
    )
    print(f"{curve}\nChart: {out}")
