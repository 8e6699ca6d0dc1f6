"""Feeding a journal's inputs back through the rules."""

from collections import deque
from collections.abc import Iterator

from gazeforage.experiment.records.journal import Damage
from gazeforage.experiment.records.sessions import RecordedSession, Segment
from gazeforage.protocols.events import Event
from gazeforage.protocols.outcomes import Outcome
from gazeforage.protocols.plan import Plan
from gazeforage.protocols.rules.session import Session
from gazeforage.stimuli.errors import GazeforageError


def rerun(segment: Segment) -> Iterator[tuple[Event, Session]]:
    """Yield each input with the rules as they stood before it. Raises where they decide otherwise now."""
    header = segment.header
    rules = Session(Plan(segment.protocol, header.catalogue, header.slot), header.progress)
    expected: deque[Outcome] = deque()
    for line, entry in enumerate(segment.entries(), start=2):
        if isinstance(entry, Damage):
            raise GazeforageError(
                f"{entry.path}, line {entry.line} is damaged, so what follows cannot be rerun."
            )
        if isinstance(entry, Event) and not expected:
            yield entry, rules
            expected += rules.feed(entry)
        elif isinstance(entry, Event | Outcome):
            decided = expected.popleft() if expected else None
            if decided != entry:
                raise GazeforageError(
                    f"{segment.path}, line {line} has {entry}, but the rules give {decided}."
                )


def verify(session: RecordedSession) -> int:
    """Check that the inputs reproduce every recorded outcome, and return how many inputs there were."""
    return sum(1 for segment in session.segments for _ in rerun(segment))


def first_disagreement(segment: Segment) -> tuple[int, str] | None:
    """Return the trial in which the records first contradict the inputs, and what was found."""
    trial = 0
    try:
        for _, rules in rerun(segment):
            trial = rules.trial_number
    except GazeforageError as error:
        message = str(error)
        named = message.startswith(str(segment.path))
        return trial, message if named else f"{segment.path} cannot be rerun. {message}"
    except (ArithmeticError, LookupError, ValueError) as error:  # the rules trust their inputs
        return trial, f"{segment.path} cannot be rerun ({error!r})."
    return None
