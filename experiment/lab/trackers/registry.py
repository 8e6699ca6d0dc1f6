"""The trackers by name. This is the only module that tells them apart."""

from gazeforage.experiment.lab.trackers.base import Tracker
from gazeforage.experiment.lab.trackers.eyelink.tracker import EyelinkTracker
from gazeforage.experiment.lab.trackers.mouse import MouseTracker
from gazeforage.experiment.lab.trackers.none import NoTracker
from gazeforage.experiment.lab.trackers.watched import WatchedAgent
from gazeforage.experiment.records.journal.entries import Header
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.prose import listed
from gazeforage.stimuli.errors import GazeforageError

TRACKERS: dict[str, type[Tracker]] = {each.name: each for each in (EyelinkTracker, MouseTracker, NoTracker)}
"""What a rig or `--tracker` may name. A watched agent is chosen by the agent's own name."""


def tracker_names() -> list[str]:
    return list(TRACKERS)


def tracker_named(name: str, rig: Rig | None = None) -> Tracker:
    """Return a new tracker, which is not connected yet."""
    if name not in TRACKERS:
        raise GazeforageError(f"The tracker must be {listed(TRACKERS, 'or')}; found {name}.")
    return TRACKERS[name]()


def tracker_of(header: Header) -> Tracker:
    """Return a new tracker like the one that a session began with; for an agent, with default options."""
    if header.tracker == WatchedAgent.name:
        return WatchedAgent(header.kind)
    return tracker_named(header.tracker)
