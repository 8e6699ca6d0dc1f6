"""Which group a participant joins: the levels of the factors that vary between participants."""

from collections.abc import Mapping

from gazeforage.experiment.lab.session.intake import Ask, take_fields
from gazeforage.protocols.planning.design import Levels, factors_that_vary, groups_of
from gazeforage.protocols.schema.protocol import ParticipantField, Protocol
from gazeforage.stimuli.errors import GazeforageError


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
