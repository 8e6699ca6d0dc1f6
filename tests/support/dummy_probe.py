"""Our calls, made on the real pylink's dummy link, `EyeLink(None)`. The link is never closed and used again.

python dummy_probe.py STUDY
"""

import sys
from itertools import cycle

from gazeforage.experiment import load_study
from gazeforage.experiment.lab.display.opening import open_display
from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.trackers.eyelink.link import Link, import_pylink, new_edf_name
from gazeforage.experiment.lab.trackers.eyelink.tracker import open_graphics
from gazeforage.stimuli.errors import GazeforageError

if __name__ == "__main__":
    study, pylink = load_study(sys.argv[1]), import_pylink()
    link, window = Link(pylink, pylink.EyeLink(None)), open_display(study, Clock())
    for participant in ("p01", "7", "é", "_"):
        link.open_file(new_edf_name(participant), participant, study.rig)
    link.message("array_on 1", 0.002)
    graphics = open_graphics(link.host, window.win, study)
    keys = cycle([["c"], ["alt+up", "f1", "é"], [], ["\x1b"]])
    with window.lent(), graphics.in_use(lambda: next(keys)):
        link.host.doTrackerSetup()
    print("left the set-up by Escape")
    try:
        with window.lent(), graphics.in_use(lambda: 1 / 0):
            link.host.doTrackerSetup()
    except GazeforageError as error:
        print(error)
    window.close()
    link.close_file()
    again = open_display(study, Clock())  # as a second session in one process would
    graphics = open_graphics(link.host, again.win, study)
    keys = cycle([[], ["\x1b"]])
    with again.lent(), graphics.in_use(lambda: next(keys)):
        link.host.doTrackerSetup()
    try:
        link.fetch("P01", study.folder)
    except GazeforageError as error:
        print(error)
