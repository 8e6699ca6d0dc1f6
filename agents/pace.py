"""How long a foraging step takes for a model that has no timing of its own."""

from gazeforage.agents.base import Move
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.geometry import Point

SACCADE_S = 0.04
STEP_S = {"human": (0.3357, 0.776), "as-published": (0.3, 1.0)}
"""Without a click and with one, by `foraging.timing` (Wang et al., 2025)."""


def foraging_step(settings: TrialSettings, to_px: Point, *, click: bool) -> Move:
    """Return a step that clicks as it lands and then waits out its cost, so few shuffles come between."""
    dwell_s = STEP_S[foraging_of(settings).timing][click] - SACCADE_S
    if click and foraging_of(settings).select == "gaze":
        dwell_s = max(dwell_s, foraging_of(settings).select_dwell_s + SACCADE_S)
    return Move(*to_px, dwell_s=dwell_s, click_after_s=0.0 if click else None, saccade_s=SACCADE_S)
