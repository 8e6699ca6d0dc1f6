"""The trackers by name: ours, and those that other packages add. Only this module tells them apart."""

from importlib.metadata import EntryPoint, entry_points

from gazeforage.experiment.lab.trackers.base import Tracker
from gazeforage.experiment.lab.trackers.eyelink.tracker import EyelinkTracker
from gazeforage.experiment.lab.trackers.mouse import MouseTracker
from gazeforage.experiment.lab.trackers.none import NoTracker
from gazeforage.experiment.lab.trackers.plugin import TrackerPlugin
from gazeforage.experiment.lab.trackers.sampled import SampledTracker
from gazeforage.experiment.lab.trackers.watched import WatchedAgent
from gazeforage.experiment.records.journal.entries import Header
from gazeforage.experiment.study.loading import RIG_FILE
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.prose import listed
from gazeforage.stimuli.errors import GazeforageError

GROUP = "gazeforage.trackers"
TRACKERS: dict[str, type[Tracker]] = {each.name: each for each in (EyelinkTracker, MouseTracker, NoTracker)}
"""Those that are no plug-ins. A watched agent is chosen by the agent's own name."""
_IOHUB = EntryPoint("iohub", "gazeforage.experiment.lab.trackers.iohub:IohubTracker", GROUP)
TAKEN_NAMES = (*TRACKERS, _IOHUB.name, WatchedAgent.name)


def _plugins() -> dict[str, EntryPoint]:
    others = {point.name: point for point in entry_points(group=GROUP) if point.name not in TAKEN_NAMES}
    return {_IOHUB.name: _IOHUB, **others}


def tracker_names() -> list[str]:
    """Return what a rig's `tracker` may name."""
    return sorted([*TRACKERS, *_plugins()])


def plugin_named(name: str) -> type[TrackerPlugin]:
    point = _plugins().get(name)
    if point is None:
        raise GazeforageError(
            f"The tracker must be {listed(tracker_names(), 'or')}; found {name}. "
            "For another, install its package."
        )
    try:
        kind = point.load()
    except Exception as error:  # someone else's code can fail in any way
        raise GazeforageError(
            f"The tracker {name} cannot be loaded from {point.value} ({error!r})."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, TrackerPlugin) and getattr(kind, "name", "") == name):
        raise GazeforageError(f'{point.value} must be a subclass of TrackerPlugin, with name = "{name}".')
    return kind


def tracker_named(name: str, rig: Rig) -> Tracker:
    """Return a new tracker, which is not connected yet. A plug-in takes its options from `rig`."""
    if name not in TRACKERS:
        return SampledTracker(plugin_named(name), rig)
    if rig.tracker_options and rig.tracker == name:
        raise GazeforageError(
            f"{RIG_FILE}: the tracker {name} takes no tracker_options. Remove them, or name their tracker."
        )
    return TRACKERS[name]()


def tracker_of(header: Header) -> Tracker:
    """Return a new tracker like the one that a session began with; for an agent, with default options."""
    if header.tracker == WatchedAgent.name:
        return WatchedAgent(header.kind)
    if header.tracker in TRACKERS:
        return TRACKERS[header.tracker]()
    return tracker_named(header.tracker, Rig.model_validate(header.rig))
