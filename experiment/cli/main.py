"""The `gazeforage` command."""

import io
import logging
import sys
from typing import Annotated, Any

import typer

from gazeforage.experiment.cli import analysis, lab, logs, models, studies, train
from gazeforage.stimuli.cores import collect_seldom
from gazeforage.stimuli.errors import GazeforageError, needing_torch
from gazeforage.stimuli.files.saving import remedy_for

app = typer.Typer(
    help="Hybrid foraging and interrupted search, played by a person at an EyeLink or by a model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for area in (studies, lab, logs, analysis, models, train):
    app.add_typer(area.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata  # slow to import, and every command starts here

        print(f"gazeforage {metadata.version('gazeforage')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _in_words(error: GazeforageError, arguments: list[str]) -> str:
    """Return a fault's text, after the option that it concerns if the command has such a one."""
    if error.field is None or error.in_terminal:
        return str(error)
    command: Any = typer.main.get_command(app)
    for word in arguments:
        command = getattr(command, "commands", {}).get(word, command)
    names = (error.field, error.field.removesuffix("s"))  # `fields` is given as --field, over and over
    options = [one.opts[0] for one in command.params if one.name in names and one.opts[0].startswith("-")]
    return f"{options[0]}: {error}" if options else str(error)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A fault that the user can mend exits with 2 and one plain message."""
    if arguments is None:  # this process is the command's own
        collect_seldom()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a redirected Windows console is not UTF-8
    logger, to_stderr = logging.getLogger("gazeforage"), logging.StreamHandler()
    logger.addHandler(to_stderr)
    logger.setLevel(logging.INFO)
    try:
        with needing_torch("This command"):
            # Typer would otherwise take [2], * and %TEMP% in a path or a note for patterns, on Windows.
            app(arguments, prog_name="gazeforage", windows_expand_args=False)
    except GazeforageError as error:
        print(_in_words(error, sys.argv[1:] if arguments is None else arguments), file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        where = error.filename or "A file of this command"
        print(f"{where}: {error.strerror or error}.{remedy_for(error)}", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(to_stderr)
