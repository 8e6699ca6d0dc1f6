"""Write the reference pages of the manual from the source. A test fails when they are stale."""

import importlib
import inspect
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import typer
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from gazeforage.experiment.cli.main import app
from gazeforage.experiment.exports.tidy import ON_REQUEST
from gazeforage.experiment.records.tables.dataframes import TABLES
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.tables import SAMPLES
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.sections import BUILT_IN, section_named
from gazeforage.protocols.schema.settings import model_in
from gazeforage.protocols.schema.texts import LANGUAGES, Texts
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS
from gazeforage.protocols.tasks.items.kinds import Looks
from gazeforage.protocols.tasks.items.placing import Placing

PUBLIC = (
    "experiment",
    "experiment.analysis.measures",
    "experiment.testing",
    "agents",
    "protocols",
    "stimuli",
)
SUBCLASSED = ("Agent", "Task", "TaskAnalysis", "TrackerPlugin")
"""All their methods are public."""
METHODS = {
    "Evaluation": ("summary",),
    "Stage": ("make_screen", "centred", "record"),
    "TrialLog": ("all", "first"),
    "TrialRules": ("play",),
}
"""The public methods of the other classes."""
NOTICE = "<!-- Written by scripts/write_reference.py. Edit the source, and run that. -->\n"
PROTOCOL_INTRO = """# Every setting

`protocol.yaml` holds the design, `rig.yaml` the room, and `analysis.yaml` the plan of the analysis.
A setting that is left out has the default below,
which is the published value where one was published. A misspelt key is an error. In the protocol, any `_px`
size may be given as `_deg` instead; the rig converts it. Each task's settings stand under its name:
[`foraging`](#foraging), [`search`](#search), [`pages`](#pages) and [`questions`](#questions).
"""
COMMANDS_INTRO = """# Every command

`gazeforage COMMAND --help` prints the same. A fault that you can mend exits with the status 2.
"""
COLUMNS_INTRO = """# Columns of the exported tables

CSV is UTF-8, with `true` and `false`, and empty cells for missing values. Positions are pixels of the array
or scene as shown, from its top left, with y down. `dictionary.csv` repeats this page beside every export,
with the study's own participant fields and scene columns.
"""


def table(*lines: tuple[str, ...]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines]
    cells.insert(1, ["---"] * len(cells[0]))
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def code(value: Any) -> str:
    return f"`{json.dumps(to_jsonable_python(value), ensure_ascii=False).replace(chr(34), '')}`"


def anchor(title: str) -> str:
    return f"#{title.replace('.', '')}"


def sections(model: type[BaseModel], title: str, prefix: str, titles: dict[Any, str]) -> Iterator[str]:
    """`titles` has the section of each group of settings that has one already; others link to that."""
    titles[model] = title
    base = next((each for each in model.__mro__[1:] if each in titles), None)
    rows, nested = [], []
    for name, field in model.model_fields.items():
        if (
            base is not None
            and name in base.model_fields
            and field.description == base.model_fields[name].description
        ):
            continue
        default = "required" if field.is_required() else code(field.get_default(call_default_factory=True))
        choices = [f"`{each}`" for each in get_args(field.annotation) if isinstance(each, str | int)]
        meaning = field.description or ""
        if len(choices) > 1 and not all(choice in meaning for choice in choices):
            meaning += f" One of {', '.join(choices)}."
        if inner := model_in(field.annotation):
            if inner not in titles:
                titles[inner] = prefix + name
                nested.append(inner)
            default = "" if isinstance(field.default, BaseModel) or inner is Texts else default
            meaning += f" See [{titles[inner]}]({anchor(titles[inner])})."
        rows.append((f"`{name}`", default, meaning))
    if model is Texts:
        rows = [(f"`{name}`", "", text) for name, text in LANGUAGES["en"].items()]
        yield f"## {title}\n\nReplace any of these. A text may use its own `{{placeholders}}`.\n"
        yield table(("Text", "In English"), *(row[::2] for row in rows))
        return
    also = f" It also takes the keys under [{titles[base]}]({anchor(titles[base])})." if base else ""
    yield f"## {title}\n\n{inspect.getdoc(model)}{also}\n"
    yield table(("Setting", "Default", "Meaning"), *rows)
    for inner in nested:
        yield from sections(inner, titles[inner], f"{titles[inner]}.", titles)


def call_of(name: str, function: Any) -> str:
    """Return its signature without the types, which the docstring gives in words."""
    signature = inspect.signature(function)
    arguments = [each for each in signature.parameters.values() if each.name != "self"]
    bare = [each.replace(annotation=each.empty) for each in arguments]
    return textwrap.fill(f"{name}{inspect.Signature(bare)}", 104, subsequent_indent="    ")


def methods_of(member: Any) -> list[Any]:
    if member.__name__ in SUBCLASSED:
        return [each for name, each in vars(member).items() if inspect.isfunction(each) and name[0] != "_"]
    return [getattr(member, name) for name in METHODS.get(member.__name__, ())]


def entry(name: str, member: Any) -> str:
    head = call_of(name, member) if inspect.isfunction(member) else f"class {name}"
    text = f"{head}\n\n{inspect.getdoc(member)}"
    if methods_of(member):
        text += "\n\nMethods\n-------"
    for method in methods_of(member):
        text += f"\n{call_of(method.__name__, method)}\n{textwrap.indent(inspect.getdoc(method), '    ')}"
    return f"### {name}\n\n```text\n{text}\n```"


def api() -> Iterator[str]:
    yield "# API reference\n\nEvery [public name](python.md#the-public-names), as `help()` gives it."
    for package in PUBLIC:
        module = importlib.import_module(f"gazeforage.{package}")
        yield f"## {module.__name__.replace('.analysis', '')}"
        if package.endswith("measures"):
            yield inspect.getdoc(module)
        for name in sorted(module.__all__, key=str.lower):
            if not inspect.ismodule(member := getattr(module, name)):
                yield entry(name, member)


def commands(group: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each command of the command line, with the words that call it."""
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def argument_row(argument: Any) -> tuple[str, str]:
    is_option = argument.opts[0].startswith("-")
    forms = [*argument.opts, *argument.secondary_opts] if is_option else []
    typed = " ".join(filter(None, [" / ".join(forms), argument.metavar]))
    meaning = argument.help
    if argument.required and is_option:
        meaning += " Required."
    elif argument.secondary_opts:
        meaning += f" Default: `{forms[0] if argument.default else forms[-1]}`."
    elif argument.default is not None and argument.default is not False:
        meaning += f" Default: `{argument.default}`."
    return f"`{typed.replace('|', ', ')}`", meaning


def command_line() -> Iterator[str]:
    for name, command in commands():
        yield f"## {name}\n\n{command.help}\n"
        yield table(("Argument", "Meaning"), *map(argument_row, command.params))


def pages() -> dict[str, str]:
    conditions = [
        (f"`{name}`", code(condition.model_dump(exclude_defaults=True)))
        for name, condition in PUBLISHED_CONDITIONS.items()
    ]
    titles: dict[Any, str] = {}
    protocol = [*sections(Protocol, "protocol.yaml", "", titles)]
    protocol += sections(Placing, "placing", "", titles)
    protocol += sections(Looks, "looks", "", titles)
    for name in BUILT_IN:
        protocol += sections(section_named(name).Settings, name, f"{name}.", titles)
    protocol += ["## The published conditions\n", table(("Name", "Settings"), *conditions)]
    protocol += sections(Rig, "rig.yaml", "", titles)
    protocol += sections(AnalysisPlan, "analysis.yaml", "analysis.", titles)
    columns = [
        f"## {name}{' (on request)' * (name in ON_REQUEST)}\n\n"
        + table(("Column", "Type", "Meaning"), *((f"`{c.name}`", c.kind, c.meaning) for c in its_columns))
        for name, its_columns in (TABLES | {"samples": SAMPLES}).items()
    ]
    return {
        "protocol.md": "\n".join([NOTICE, PROTOCOL_INTRO, *protocol]),
        "api.md": NOTICE + "\n" + "\n\n".join(api()) + "\n",
        "commands.md": "\n".join([NOTICE, COMMANDS_INTRO, *command_line()]),
        "columns.md": "\n".join([NOTICE, COLUMNS_INTRO, *columns]),
    }


if __name__ == "__main__":
    for page, text in pages().items():
        (Path(__file__).resolve().parents[1] / "docs" / page).write_text(text, encoding="utf-8", newline="\n")
