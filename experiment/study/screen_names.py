"""The names by which a rig gives screens their own trigger codes."""

from gazeforage.experiment.study.loading import RIG_FILE, Study
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.stimuli.errors import closest

OUR_SCREENS = frozenset(
    [
        *("instructions", "message", "blank", "start_dot", "rating", "choice"),
        *("memorise", "recognise_value", "recognise_targets", "travel", "array"),
        *("preview_dot", "preview", "mask", "cue", "scene", "gap", "answer"),
        *("presence", "location", "radius", "confidence", "verdict", "solution"),
    ]
)
"""One rig serves many studies, so it may name any of these. A test holds them to the rules."""


def unknown_screens(study: Study) -> list[str]:
    """Return a fault for each name under `triggers.screens` whose code could never be sent."""
    named = () if study.rig.triggers is None else study.rig.triggers.screens
    if OUR_SCREENS.issuperset(named):
        return []
    known = OUR_SCREENS | {each.screen.phase for each in screens_of_study(study)}
    return [
        f"{study.folder / RIG_FILE}, triggers.screens: no screen is called {name}.{closest(name, known)} "
        f"The names are {', '.join(sorted(known))}."
        for name in named
        if name not in known
    ]
