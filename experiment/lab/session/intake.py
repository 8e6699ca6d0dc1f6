"""What the operator is asked about a participant: the study's fields, and the group that they join."""

import logging
import math
from collections.abc import Callable, Mapping

from gazeforage.protocols.planning.design import Levels, factors_that_vary, groups_of
from gazeforage.protocols.schema.protocol import ParticipantField, Protocol
from gazeforage.stimuli.errors import GazeforageError, closest, concerning

Answer = str | int | float | None
Ask = Callable[[str], str | None]
"""Puts a question to the operator. Returns None if nobody is there to answer."""
_MAX_CHARACTERS = 1000

logger = logging.getLogger(__name__)


def _parse(name: str, field: ParticipantField, typed: str) -> Answer:
    typed = typed.strip()
    if not typed:
        if field.required:
            raise GazeforageError(
                f"The study requires {name}.",
                field=f"fields.{name}",
                in_terminal=f"Type it when asked, or give --field {name}=VALUE.",
            )
        return None
    if len(typed) > _MAX_CHARACTERS or not typed.isprintable():
        raise GazeforageError(f"{name} must be one line of at most {_MAX_CHARACTERS} printable characters.")
    if field.choices:
        choices = {choice.casefold(): choice for choice in field.choices} | {c: c for c in field.choices}
        chosen = choices.get(typed, choices.get(typed.casefold()))
        if chosen is None:
            raise GazeforageError(f"{name} must be one of {', '.join(field.choices)}; found {typed}.")
        typed = chosen
    if field.type == "text":
        return typed
    try:
        number = int(typed) if field.type == "integer" else float(typed.replace(",", "."))
    except ValueError:
        number = math.nan
    if not abs(number) < 1e15:
        kind = "a whole number" if field.type == "integer" else "a number"
        raise GazeforageError(f"{name} must be {kind} of at most 15 digits; found {typed}.")
    return number


def _ask_until_valid(name: str, field: ParticipantField, ask: Ask) -> Answer:
    hints = ["/".join(field.choices) or field.type, *([] if field.required else ["optional"])]
    while (typed := ask(f"{name} ({', '.join(hints)}): ")) is not None:
        try:
            return _parse(name, field, typed)
        except GazeforageError as error:
            logger.warning("%s", error)
    return _parse(name, field, "")


def take_fields(
    fields: Mapping[str, ParticipantField], given: Mapping[str, object], ask: Ask | None
) -> dict[str, Answer]:
    """Return an answer for each field: the one given, or else the operator's."""
    for name in given.keys() - fields.keys():
        raise GazeforageError(
            f"The protocol has no participant field {name}.{closest(name, fields)} "
            f"Its fields: {', '.join(fields) or 'none'}."
        )
    answers = {}
    for name, value in given.items():
        with concerning(f"fields.{name}"):
            answers[name] = _parse(name, fields[name], "" if value is None else str(value))
    return {
        name: answers[name] if name in answers else _ask_until_valid(name, field, ask or (lambda _: None))
        for name, field in fields.items()
    }


def split_levels(
    protocol: Protocol, given: Mapping[str, object]
) -> tuple[dict[str, object], dict[str, object]]:
    """Return what `--field` says of factors, and the rest."""
    for name in given.keys() & protocol.factors.keys():
        if protocol.factors[name].varies != "participants":
            raise GazeforageError(
                f"{name} varies between {protocol.factors[name].varies}, so it cannot be given."
            )
    levels = {name: value for name, value in given.items() if name in protocol.factors}
    return levels, {name: value for name, value in given.items() if name not in levels}


def open_groups(
    protocol: Protocol, given: Mapping[str, object], ask: Ask | None, *, is_pilot: bool
) -> list[Levels]:
    """Return the groups that have the operator's levels. In a pilot any level may be given, and none must."""
    between = factors_that_vary(protocol, "participants")
    asked = [name for name in between if (name in given if is_pilot else protocol.factors[name].ask)]
    for name in given.keys() - asked:
        raise GazeforageError(
            f"The levels of {name} are dealt in turn, and cannot be given. To choose, write `ask: true`."
        )
    chosen = _levels(protocol, asked, given, ask)
    return [group for group in groups_of(protocol) if chosen.items() <= group.items()]


def refuse_other_levels(protocol: Protocol, group: Levels, given: Mapping[str, object]) -> None:
    """A resumed session stays in its group."""
    for name, level in _levels(protocol, list(given), given, None).items():
        if level != group[name]:
            raise GazeforageError(
                f"This session began with {name} = {group[name]}, and cannot go on with {level}."
            )


def _levels(protocol: Protocol, factors: list[str], given: Mapping[str, object], ask: Ask | None) -> Levels:
    questions = {
        name: ParticipantField(choices=tuple(protocol.factors[name].levels), required=True)
        for name in factors
    }
    return {name: str(level) for name, level in take_fields(questions, given, ask).items()}
