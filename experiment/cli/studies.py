"""Commands that make, check and pilot a study."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gazeforage import experiment
from gazeforage.experiment.cli.options import AgentName, Device, Option, StudyFolder, parse_options

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder to write. An earlier demo in it is replaced.")] = Path(
        "gazeforage-demo"
    ),
) -> None:
    """Pilot both tasks on built-in stimuli, and write tables and a report."""
    print(experiment.run_demo(out))


def _list_designs(is_wanted: bool) -> None:
    if is_wanted:
        print("\n".join(f"{name:<23}{about}" for name, about in experiment.list_designs().items()))
        raise typer.Exit


@app.command()
def init(
    study: StudyFolder,
    task: Annotated[
        str, typer.Option(metavar="foraging|search|both", help="Which of the published tasks to write.")
    ] = "both",
    pictures: Annotated[Path | None, typer.Option(help="A folder of object pictures, for foraging.")] = None,
    conditions: Annotated[Path | None, typer.Option(help="A table of foraging conditions.")] = None,
    scenes: Annotated[
        Path | None, typer.Option(help="A scene table, a ViSioNS folder, or LabelMe or COCO files.")
    ] = None,
    saliency: Annotated[Path | None, typer.Option(help="A folder of saliency maps for the scenes.")] = None,
    design: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A design from the gallery, in place of the options above."),
    ] = None,
    _: Annotated[
        bool,
        typer.Option("--list", help="List the gallery's designs.", callback=_list_designs, is_eager=True),
    ] = False,
) -> None:
    """Write a commented study with the published design, or with another."""
    print(
        experiment.init_study(
            study,
            task,
            pictures=pictures,
            conditions=conditions,
            scenes=scenes,
            saliency=saliency,
            design=design,
        )
    )


@app.command()
def check(
    study: StudyFolder,
    devices: Annotated[bool, typer.Option(help="Test this computer's display, tracker and disk too.")] = True,
) -> None:
    """Test a study's protocol, stimuli, rig and analysis plan, and print its design."""
    words = experiment.check_study(study, devices=devices)
    if (study / "analysis.yaml").exists():
        from gazeforage.experiment.analysis.effects.offers import check_plan  # slow to import

        check_plan(study)
    print(words)


@app.command()
def schema(
    name: Annotated[
        str, typer.Argument(metavar="[protocol|rig|analysis]", help="The file whose schema to print.")
    ] = "protocol",
    into: Annotated[
        Path | None, typer.Option(metavar="STUDY", help="Write all three where that study's files link them.")
    ] = None,
) -> None:
    """Print a JSON Schema, with which an editor completes and checks a study's YAML."""
    from gazeforage.experiment.study.schemas import json_schema, write_schemas

    print(json.dumps(json_schema(name), indent=1) if into is None else write_schemas(into))


@app.command()
def preview(
    study: StudyFolder, out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page to write.")]
) -> None:
    """Show every kind of screen that a participant will meet, in order."""
    print(experiment.write_preview(study, out))


@app.command()
def freeze(study: StudyFolder) -> None:
    """Print the design's digest. From then on, run refuses any other design."""
    print(experiment.freeze(study))


@app.command()
def simulate(
    study: StudyFolder,
    n: Annotated[int, typer.Option("-n", help="How many participants the pilot is to have.")],
    agent: AgentName = "auto",
    seed: Annotated[
        int | None, typer.Option(help="Seed of the agent's noise. Default: the protocol's.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The pilot's folder. Default: STUDY/pilots/AGENT.")] = None,
    device: Device = "auto",
    option: Option = None,
    jobs: Annotated[int, typer.Option(help="The most processes, or cluster jobs. 0 chooses the number.")] = 0,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="slurm|local", help="Submit the pilot to Slurm. local imitates that on this computer."
        ),
    ] = None,
    sbatch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="A long option of sbatch, such as partition=short. Repeatable."
        ),
    ] = None,
) -> None:
    """Play a cohort with no window. Run again, it finishes what is missing."""
    folder = experiment.simulate(
        study,
        agent,
        n,
        seed=seed,
        out=out,
        device=device,
        options=parse_options(option),
        jobs=jobs,
        cluster=cluster,
        sbatch=parse_options(sbatch),
    )
    print(folder)
