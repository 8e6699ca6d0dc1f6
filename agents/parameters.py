"""The file of fitted parameters: JSON, with one section for each thing that was fitted."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct
from pydantic import BaseModel, ValidationError

from gazeforage.agents.base import AgentOptions
from gazeforage.agents.upgrade import PARAMETERS_VERSION, upgraded_parameters
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

MAX_BYTES = 10_000_000
_Section = TypeVar("_Section", bound=Struct)
_Habits = TypeVar("_Habits", bound=BaseModel)


class FittedOptions(AgentOptions):
    """The setting of any agent that was fitted to people."""

    parameters: str | None = None
    """A file written by `gazeforage fit`. By default, the fit to the published data."""


class _ParameterFile(Struct, omit_defaults=True):
    format: Literal["gazeforage-parameters"]
    version: int
    fitted_to: str
    sections: dict[str, msgspec.Raw]
    credits: dict[str, str] = {}
    """Whose data each section comes from. Without an entry, it is `fitted_to`."""

    def credit_of(self, section: str) -> str:
        return self.credits.get(section, self.fitted_to)


def write_parameters(
    path: Path, sections: Mapping[str, Struct], *, fitted_to: str, keep: Collection[str] = ()
) -> None:
    """Write sections by name, beside those of the present file that are named in `keep`.

    `fitted_to` says whose data the new ones come from.
    """
    encoded = {name: msgspec.Raw(msgspec.json.encode(section)) for name, section in sections.items()}
    file = _ParameterFile("gazeforage-parameters", PARAMETERS_VERSION, fitted_to, encoded)
    if keep:
        earlier = _read(path)
        for name in keep:
            file.sections[name] = earlier.sections[name]
            file.credits[name] = earlier.credit_of(name)
    content = msgspec.json.encode(file)
    with saving(path) as draft:
        draft.write_bytes(msgspec.json.format(content, indent=1) + b"\n")


def read_parameters(path: str | Path, section: str, shape: type[_Section]) -> tuple[_Section, str]:
    """Return one section, checked against `shape`, and its digest for the journal."""
    sections = _read(path).sections
    if section not in sections:
        raise GazeforageError(
            f"{path} has no parameters for {section}, only for {', '.join(sections) or 'nothing'}. "
            "Run gazeforage fit on data with trials of that task, or leave out the option."
        )
    with _understanding(path):
        parameters = msgspec.json.decode(sections[section], type=shape)
    return parameters, digest_of(msgspec.json.encode(parameters))


def checked_habits(path: str | Path, habits: Mapping[str, float], shape: type[_Habits]) -> _Habits:
    """Return the `habits` of a section as a `shape`, or name each that is out of its range."""
    try:
        return shape.model_validate(habits)
    except ValidationError as error:
        raise GazeforageError(*(f"{path}: {f['loc'][0]}: {f['msg']}." for f in error.errors())) from None


def sections_of(path: str | Path) -> list[str]:
    return list(_read(path).sections)


def origin_of(agent: str, path: str | Path, section: str) -> str:
    """Return a sentence on whose data an agent's parameters come from."""
    return f"The parameters of {agent} were fitted to {_read(path).credit_of(section)}."


def _read(path: str | Path) -> _ParameterFile:
    with _understanding(path):
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise GazeforageError(f"{path} is over {MAX_BYTES // 10**6} MB, so it is not a parameter file.")
        return msgspec.json.decode(upgraded_parameters(path, content), type=_ParameterFile)


@contextmanager
def _understanding(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GazeforageError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise GazeforageError(f"{path} is not a file written by gazeforage fit: {error}") from error
