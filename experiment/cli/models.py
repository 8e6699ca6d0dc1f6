"""Commands that hold agents against people."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from gazeforage import experiment
from gazeforage.experiment.cli.options import AgentName, Device, Option, StudyFolder, parse_options

app = typer.Typer()
_Scanpaths = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="ViSioNS scanpaths of the study's scenes. Default: its own people."),
]


@app.command()
def evaluate(
    study: StudyFolder,
    agent: AgentName = "nnelm",
    scanpaths: _Scanpaths = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="A density such as a centre bias, for `ig`.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="foraging|search", help="Whose trials to score. Default: search, if the study has any."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the agent's noise.")] = 0,
    device: Device = "auto",
    option: Option = None,
) -> None:
    """Score how well an agent predicts people's next fixation."""
    summary = experiment.evaluate(
        study,
        agent,
        scanpaths,
        baseline=baseline,
        seed=seed,
        device=device,
        options=parse_options(option),
        task=task,
    ).summary()
    print(json.dumps(summary, indent=2) if as_json else _as_text(summary))


def _as_text(summary: dict[str, Any]) -> str:
    rows = {"fixations": summary}
    if "with_click" in summary:
        rows["fixations and click"] = summary["with_click"]
        for row in summary["by_position_before_click"]:
            rows[f"{row['before_click']} before the click" if row["before_click"] else "click"] = row
    scores = [name for name, value in summary.items() if isinstance(value, float)]
    title = f"{summary['agent']} (oracle-informed)" if summary["oracle_informed"] else summary["agent"]
    lines = [title, f"{'':20}" + "".join(f"{name:>14}" for name in (*scores, "trials"))]
    for label, row in rows.items():
        lines.append(
            f"{label:20}" + "".join(f"{row[name]:14.3f}" for name in scores) + f"{row['n_trials']:14}"
        )
    return "\n".join(lines)


@app.command()
def fit(
    study: StudyFolder,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.json", help="The file to write. By default, STUDY/fitted.json."),
    ] = None,
    scanpaths: _Scanpaths = None,
    clicks: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder of foraging clicks. Default: the study's own people."),
    ] = None,
    task: Annotated[
        str,
        typer.Option(
            metavar="foraging|search|both", help="What to fit. both takes each task that has complete trials."
        ),
    ] = "both",
    fitted_to: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A credit to keep in the file.")
    ] = None,
    scene_maps: Annotated[
        bool, typer.Option(help="Store where people looked in each scene, and how hard it was.")
    ] = True,
    device: Device = "auto",
    option: Option = None,
) -> None:
    """Fit guided, nnelm-fitted and vf-fitted to people. Use the result with --option parameters=FILE."""
    print(
        experiment.fit(
            study,
            out or study / "fitted.json",
            scanpaths=scanpaths,
            clicks=clicks,
            task=task,
            fitted_to=fitted_to,
            scene_maps=scene_maps,
            device=device,
            options=parse_options(option),
        )
    )


@app.command()
def cache(clear: Annotated[bool, typer.Option("--clear", help="Delete all that is cached.")] = False) -> None:
    """Say where features and thumbnails are cached, and how much room they take."""
    from gazeforage.stimuli.files.cache import cache_folder, cache_size_mb, clear_cache, limit_mb

    if clear:
        print(f"Freed {clear_cache():,.1f} MB.")
    print(f"{cache_folder()}: {cache_size_mb():,.1f} MB, of at most {limit_mb():,} MB.")
