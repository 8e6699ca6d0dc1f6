"""The file of fitted parameters: JSON, with one section for each thing that was fitted."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from gazeforage.agents.base import AgentOptions
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.saving import saving

PARAMETERS_VERSION = 1
MAX_BYTES = 10_000_000
_Section = TypeVar("_Section", bound=Struct)


class FittedOptions(AgentOptions):
    """The setting of any agent that was fitted to people."""

    parameters: str | None = None
    """A file written by `gazeforage fit`. By default, the fit to the published data."""


class _Header(Struct):
    format: Literal["gazeforage-parameters"]
    version: int


class _File(_Header):
    fitted_to: str
    sections: dict[str, msgspec.Raw]


def write_parameters(path: Path, sections: Mapping[str, Struct], *, fitted_to: str) -> None:
    """Write sections by name. `fitted_to` says whose data they come from."""
    encoded = {name: msgspec.Raw(msgspec.json.encode(section)) for name, section in sections.items()}
    content = msgspec.json.encode(_File("gazeforage-parameters", PARAMETERS_VERSION, fitted_to, encoded))
    with saving(path) as draft:
        draft.write_bytes(msgspec.json.format(content, indent=1) + b"\n")


def read_parameters(path: str | Path, section: str, shape: type[_Section]) -> tuple[_Section, str]:
    """Return one section, checked against `shape`, and its digest for the journal."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise GazeforageError(f"{path} is over {MAX_BYTES // 10**6} MB, so it is not a parameter file.")
        version = msgspec.json.decode(content, type=_Header).version
        if version > PARAMETERS_VERSION:
            raise GazeforageError(
                f"{path} holds parameters of version {version}, and this gazeforage reads up to version "
                f"{PARAMETERS_VERSION}. Upgrade gazeforage."
            )
        sections = msgspec.json.decode(content, type=_File).sections
        if section not in sections:
            raise GazeforageError(
                f"{path} has no parameters for {section}, only for {', '.join(sections) or 'nothing'}. "
                f"Run gazeforage fit on data with {section} trials, or leave out the option."
            )
        parameters = msgspec.json.decode(sections[section], type=shape)
    except OSError as error:
        raise GazeforageError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise GazeforageError(f"{path} is not a file written by gazeforage fit: {error}") from error
    return parameters, digest_of(msgspec.json.encode(parameters))
