"""Feeding a journal's inputs back through the rules."""

from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from gazeforage.experiment.records.journal.segments import Damage, encode, numbered_entries
from gazeforage.experiment.records.sessions.folders import RecordedSession, Segment
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Event
from gazeforage.protocols.play.outcomes import Outcome, TrialEnded
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import GazeforageError


def rerun(segment: Segment) -> Iterator[tuple[Event, Session]]:
    """Yield each input with the rules as they stood before it. Raises where they decide otherwise now."""
    header = segment.header
    plan = Plan(segment.protocol, header.catalogue, header.slot, header.levels)
    rules = Session(plan, header.progress, visit=header.visit, all_visits=header.all_visits)
    protocol = segment.protocol
    ends_by_a_mean = any(block.until is not None and block.until.mean for block in protocol.blocks)
    if (
        ends_by_a_mean
        or protocol.staircases
        or any(task_named(name).reads_earlier_trials for name in protocol.tasks)
    ):
        rules.stored_ends = {each.trial: each for each in segment.entries() if isinstance(each, TrialEnded)}
    expected: deque[Outcome] = deque()
    for line, entry in numbered_entries(segment.path, segment.protocol.tasks):
        if isinstance(entry, Damage):
            raise GazeforageError(
                f"{entry.path}, line {entry.line} is damaged, so what follows cannot be rerun."
            )
        if isinstance(entry, Event) and not expected:
            yield entry, rules
            outcomes = rules.feed(entry)
            expected += outcomes if header.owes_unseen_trials else map(_not_owed, outcomes)
        elif isinstance(entry, Event | Outcome):
            decided = expected.popleft() if expected else None
            if decided != entry and encode([decided] if decided else []) != encode([entry]):
                raise GazeforageError(
                    f"{segment.path}, line {line} has {entry}, but the rules give {decided}."
                )


def trial_at_the_crash(segment: Segment) -> TrialRules | None:
    """Return the trial that was running when a launch died, or None if its inputs cannot be rerun."""
    try:
        steps = deque(rerun(segment), maxlen=1)
    except (GazeforageError, ArithmeticError, LookupError, ValueError):  # the rules trust their inputs
        return None
    return steps[0][1].trial if steps else None


def _not_owed(outcome: Outcome) -> Outcome:
    return replace(outcome, run_later=False) if isinstance(outcome, TrialEnded) else outcome


def verify(session: RecordedSession) -> int:
    """Check that the inputs reproduce every recorded outcome, and return how many inputs there were."""
    return sum(1 for segment in session.segments for _ in rerun(segment))
