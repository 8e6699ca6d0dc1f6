"""The command that makes weights."""

from pathlib import Path
from typing import Annotated

import typer

from gazeforage import experiment
from gazeforage.experiment.cli.options import Device

app = typer.Typer()
models = typer.Typer(help="Train a model.", no_args_is_help=True)
app.add_typer(models, name="train")


@models.command()
def vf(
    out: Annotated[Path, typer.Option(help="The file of weights to write. It must not exist.")] = Path(
        "vf.safetensors"
    ),
    recipe: Annotated[
        str, typer.Option(help="How to train: a built-in recipe, such as vf-paper, or a YAML file.")
    ] = "vf",
    clone: Annotated[
        Path | None, typer.Option(metavar="RUNS", help="Imitate the participants of this study or pilot.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Train a Visual Forager or one of its relatives. Run it again to resume from its checkpoint."""
    print(experiment.train_vf(out, recipe=recipe, device=device, clone=clone))
