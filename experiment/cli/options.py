"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from gazeforage.stimuli.errors import GazeforageError

StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="A study folder.")]
RunsFolder = Annotated[
    Path, typer.Argument(metavar="RUNS", help="A study (meaning its people) or a pilot folder.")
]
AgentName = Annotated[
    str,
    typer.Option("--agent", help="Who plays: human-like, auto, an agent such as vf, or FORAGER+SEARCHER."),
]
Device = Annotated[
    str,
    typer.Option(
        "--device",
        metavar="auto|cpu|cuda",
        help="Where a model runs. auto takes a GPU where that should pay.",
    ),
]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="ID", help="Leave a participant out. Repeatable.")
]
Option = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="A setting of the agent. Repeatable."),
]


def parse_options(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise GazeforageError(f"Write {pair} as KEY=VALUE.")
    return {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs or ())}
