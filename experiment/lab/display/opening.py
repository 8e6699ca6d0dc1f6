"""Opening the window, or saying why that cannot be done. PsychoPy is not imported until then."""

import os
import sys

from gazeforage.experiment.lab.display.base import Display
from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.errors import GazeforageError


class NoDisplay(GazeforageError):
    """No window can be opened on this machine."""


def open_display(study: Study, clock: Clock) -> Display:
    """Open the full-screen window."""
    remedy = "A session needs a display with OpenGL; a pilot needs none."
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):  # PsychoPy takes seconds to find that out
        raise NoDisplay(f"No window can be opened here (DISPLAY is not set). {remedy}")
    if sys.platform == "win32":
        from gazeforage.experiment.lab.display.windows import use_true_pixels

        use_true_pixels()
    try:
        from gazeforage.experiment.lab.display.window import PsychopyWindow
    except Exception as error:  # importing PsychoPy opens a GL context, and each system fails in its own way
        raise NoDisplay(f"No window can be opened here ({type(error).__name__}: {error}). {remedy}") from None
    return PsychopyWindow(study, clock)
