"""Write the reference pages of the manual from the source. A test fails when they are stale."""

import importlib
import inspect
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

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
NOTICE = "<!-- Written by scripts/write_reference.py. Edit the source, and run that. -->\n"
PROTOCOL_INTRO = """# Every setting

`protocol.yaml` holds the design, `rig.yaml` the room, and `analysis.yaml` the plan of the analysis.
A setting that is left out has the default below,
which is the published value where one was published. A misspelt key is an error. In the protocol, any `_px`
size may be given as `_deg` instead; the rig converts it.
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
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return textwrap.fill(f"{name}{inspect.Signature(bare)}", 104, subsequent_indent="    ")


def api() -> Iterator[str]:
    yield "# API reference\n\nEvery [public name](python.md#the-public-names), as `help()` gives it."
    for package in PUBLIC:
        module = importlib.import_module(f"gazeforage.{package}")
        yield f"## {module.__name__.replace('.analysis', '')}"
        for name in sorted(module.__all__, key=str.lower):
            if not inspect.ismodule(member := getattr(module, name)):
                head = call_of(name, member) if inspect.isfunction(member) else f"class {name}"
                yield f"### {name}\n\n```text\n{head}\n\n{inspect.getdoc(member)}\n```"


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
        "columns.md": "\n".join([NOTICE, COLUMNS_INTRO, *columns]),
    }


if __name__ == "__main__":
    for page, text in pages().items():
        (Path(__file__).resolve().parents[1] / "docs" / page).write_text(text, encoding="utf-8", newline="\n")
