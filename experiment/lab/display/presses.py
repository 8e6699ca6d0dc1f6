"""Noticing a worn mouse button, which sends one click as two."""

import math

from gazeforage.experiment.lab.display.base import Button

_WITHIN_S = 0.14
"""A worn button repeats after 8 to 120 ms, and some systems time a press up to a frame late."""
_WITHIN_PX = 4


def is_doubled(first: Button, second: Button) -> bool:
    return (
        first.button == second.button
        and second.t_s - first.t_s <= _WITHIN_S
        and math.dist(first.at_px, second.at_px) <= _WITHIN_PX
    )
