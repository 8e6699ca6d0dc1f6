"""How long a foraging step takes for a model that has no timing of its own."""

from gazeforage.agents.base import Move
from gazeforage.protocols.trial_settings import TrialSettings
from gazeforage.stimuli.geometry import Point

SACCADE_S = 0.04
STEP_S = {"human": (0.3357, 0.776), "as-published": (0.3, 1.0)}
"""Without a click and with one, by `foraging.timing` (Wang et al., 2025)."""


def foraging_step(settings: TrialSettings, to_px: Point, *, click: bool) -> Move:
    """Return a step that clicks as it lands and then waits out its cost, so few shuffles come between."""
    dwell_s = STEP_S[settings.foraging.timing][click] - SACCADE_S
    if click and settings.foraging.select == "gaze":
        dwell_s = max(dwell_s, settings.foraging.select_dwell_s + SACCADE_S)
    return Move(*to_px, dwell_s=dwell_s, click_after_s=0.0 if click else None, saccade_s=SACCADE_S)
