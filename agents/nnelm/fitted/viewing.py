"""How windows, glimpses, brief looks and word cues limit `nnelm-fitted`. No people were measured for this."""

import math

import numpy as np

from gazeforage.agents.nnelm.fitted.readout import Flat
from gazeforage.protocols.tasks.search.settings import SearchSettings

_BY_A_WORD = 0.7
_THROUGH_BLUR = 0.5
_FROM_A_GLIMPSE = 0.3
"""Shares of the usual guidance."""
_BLUR_SEEMS_FARTHER = 2.5
_TO_TAKE_IN_S = 0.08
"""A fixation needs the scene for this long. The rest of it can pass during a blank."""


def _is_hidden(search: SearchSettings, distance_px: Flat) -> Flat:
    assert search.window is not None
    is_outside = distance_px > search.window.radius_px
    return np.asarray(is_outside == (search.window.hides == "outside"))


def guidance(search: SearchSettings, distance_px: Flat, *, by_a_word: bool) -> Flat | float:
    """Return the share of the usual guidance that places at these distances from gaze give."""
    share = _BY_A_WORD if by_a_word else 1.0
    if search.window is None:
        return share
    covered = _THROUGH_BLUR if search.window.blurs else 0.0
    if search.preview_s:
        covered += (1 - covered) * _FROM_A_GLIMPSE
    return np.where(_is_hidden(search, distance_px), share * covered, share).astype(np.float32)


def seeming_distance_px(search: SearchSettings, distance_px: Flat) -> Flat:
    """Return the distances at which things in plain view would be as hard to recognise."""
    if search.window is None:
        return distance_px
    blurred_px = _BLUR_SEEMS_FARTHER * np.maximum(distance_px, 36)
    return np.where(_is_hidden(search, distance_px), blurred_px if search.window.blurs else 1e6, distance_px)


def fixation_s(search: SearchSettings, start_s: float, usual_s: float) -> float:
    """Return the duration of a fixation that begins `start_s` after the scene's first onset."""
    looks = search.looks
    if looks is None:
        return usual_s
    period_s = looks.on_s + looks.off_s
    n_whole, into_s = divmod(start_s, period_s)
    wanted_s = n_whole * looks.on_s + min(into_s, looks.on_s) + _TO_TAKE_IN_S
    n_more = math.ceil(wanted_s / looks.on_s) - 1
    return max(usual_s, n_more * period_s + wanted_s - n_more * looks.on_s - start_s)
