"""An analysis as files: its tables, and a script that gives the same numbers in R."""

import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from gazeforage.experiment.analysis.effects.findings import Finding
from gazeforage.experiment.analysis.effects.results import Analysis, our_name, with_levels
from gazeforage.experiment.exports.writers import as_text
from gazeforage.experiment.records.sessions.folders import RunsFolder, copying
from gazeforage.stimuli.errors import GazeforageError

SCRIPT = "analysis.R"
TABLES = ("cells", "effects", "slopes", "slope_effects", "excluded", "measures")
_TEMPLATE = Path(__file__).with_name(SCRIPT)
_PLACE = "# ANALYSES\n"
_WRITTEN_BY_R = ("effects_r.csv", "slopes_r.csv")


def refuse_a_folder_in_use(out: Path) -> None:
    """Only an earlier analysis is written over, and not a script that someone has gone on from."""
    if out.exists() and not out.is_dir():
        raise GazeforageError(f"{out} is a file, and the analysis needs a folder.", field="out")
    script = out / SCRIPT
    if script.exists():
        taken = [] if _is_as_written(script.read_text("utf-8", errors="replace")) else [SCRIPT]
    else:
        taken = [f"{name}.csv" for name in TABLES if (out / f"{name}.csv").exists()]
    if taken:
        raise GazeforageError(
            f"{out / taken[0]} is not as an earlier analysis left it, and would be lost. Move it, or choose "
            "another folder.",
            field="out",
        )


def _signed(script: str) -> str:
    return f"{script}# An edited script is never written over. Checksum: {zlib.crc32(script.encode())}\n"


def _is_as_written(text: str) -> bool:
    return text == _signed(text.removesuffix("\n").rpartition("\n")[0] + "\n")


def write_analysis(analysis: Analysis, out: Path, sources: Collection[RunsFolder]) -> tuple[Path, ...]:
    """Write every file or none, and return them."""
    measures, columns = _measures(analysis)
    cells = analysis.cells
    tables = [cells, analysis.effects, analysis.slopes, analysis.slope_effects, analysis.excluded, measures]
    texts = {f"{name}.csv": _as_csv(table) for name, table in zip(TABLES, tables, strict=True)}
    texts[SCRIPT] = _script(analysis, columns)
    with ExitStack() as files:
        for name, text in texts.items():
            draft = files.enter_context(copying(sources, out / name))
            draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    for name in _WRITTEN_BY_R:  # they are of the analysis before
        (out / name).unlink(missing_ok=True)
    return tuple(out / name for name in texts)


def _as_csv(table: pd.DataFrame) -> str:
    def cells(column: pd.Series) -> pd.Series:
        if pd.api.types.is_bool_dtype(column):
            return column.map({True: "true", False: "false"})
        if pd.api.types.is_numeric_dtype(column):
            return column
        return column.map({value: as_text(value) for value in column.dropna().unique()})

    written = pd.DataFrame({as_text(name): cells(column) for name, column in table.items()})
    return written.to_csv(index=False, lineterminator="\n")


def _measures(analysis: Analysis) -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each trial, empty where a measure does not count it; and each finding's column."""
    values: dict[str, pd.Series] = {}
    names = []
    for finding in analysis.findings:
        name = finding.measure
        if name in values and values[name].index.isin(finding.values.index).any():
            name += f" by {':'.join(finding.crossing.names)}"
        if finding.is_a_mean:
            values[name] = pd.concat([values[name], finding.values]) if name in values else finding.values
        names.append(our_name(name, list(analysis.levels.columns)))
    ours = analysis.trials.assign(**values).reset_index()
    return with_levels(ours, analysis.levels.reset_index(drop=True)), names


def _script(analysis: Analysis, columns: list[str]) -> str:
    calls = [
        "\n".join(_call(finding, column, list(analysis.levels.columns)))
        for finding, column in zip(analysis.findings, columns, strict=True)
        if finding.effects
    ]
    return _signed(_TEMPLATE.read_text("utf-8").replace(_PLACE, ",\n".join(calls) + "\n"))


def _call(finding: Finding, column: str, theirs: list[str]) -> Iterator[str]:
    yield f"  analysis(task = {_quoted(finding.task)}, measure = {_quoted(finding.measure)},"
    if finding.is_a_mean:
        yield f"           trials = counted({_quoted(column)}, {_quoted(finding.task)}),"
    else:
        wanted = {
            "task": finding.task,
            "measure": finding.measure,
            "factors": ":".join(finding.crossing.names),
        }
        where = ", ".join(_quoted(our_name(name, theirs)) for name in ("mean", *wanted))
        yield f"           trials = from_cells(c({where}), {_vector(wanted.values())}),"
    factors = []
    for factor in finding.crossing.factors:
        arguments = [_quoted(factor.name), _vector(factor.levels)]
        if factor.is_between:
            arguments.append("between = TRUE")
        if factor.values:
            arguments.append(f"values = c({', '.join(map(repr, factor.values))})")
        factors.append(f"           by_factor({', '.join(arguments)})")
    yield ",\n".join(factors) + ")"


def _vector(texts: Iterable[str]) -> str:
    return f"c({', '.join(map(_quoted, texts))})"


def _quoted(text: str) -> str:
    """Return an R string in ASCII, with the text as the tables have it. Nothing in it can end the string."""

    def escaped(letter: str) -> str:
        is_plain = " " <= letter <= "~" and letter not in '"\\'
        if is_plain or unicodedata.category(letter) == "Cs":
            return letter if is_plain else "?"
        return f"\\u{{{ord(letter):x}}}" if ord(letter) <= 0xFFFF else f"\\U{{{ord(letter):x}}}"

    return f'"{"".join(map(escaped, as_text(text)))}"'
