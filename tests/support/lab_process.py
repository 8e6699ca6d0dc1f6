"""`gazeforage` in a process of its own, with the fake link behind pylink.

    python lab_process.py '{"setup_s": 60}' run STUDY ...

The JSON holds settings of the `Host`. At the end, what the host was told goes to STUDY/host.json.
"""

import json
import os
import sys
from pathlib import Path

from fake_link import Host
from fake_speaker import Room
from volunteer import Itinerary

from gazeforage.experiment import load_study
from gazeforage.experiment.cli.main import main
from gazeforage.experiment.lab.session import asides


def install_fake_link(study, **settings):
    if "ALSA_CONFIG_PATH" not in os.environ:  # which a test sets to have PsychoPy play into a pipe
        sys.modules["psychtoolbox"] = None  # as on a computer where it does not load
        Room().install(setattr)
    asides._READ_EXPLANATION_S = asides._READ_NOTICE_S = 0.2  # nobody reads them, and they take real time
    return Host(Path(study, "host"), Itinerary(load_study(study)).gaze, **settings).install(setattr)


if __name__ == "__main__":
    settings, *arguments = sys.argv[1:]
    study = Path(arguments[1])
    host = install_fake_link(study, **json.loads(settings))
    host.breaks = {int(trial): fault for trial, fault in host.breaks.items()}
    try:
        main(arguments)
    finally:
        account = {
            "messages": host.texts,
            "calls": host.calls,
            "keys": host.keys,
            "modules": sorted(sys.modules),
        }
        (study / "host.json").write_text(json.dumps(account), encoding="utf-8")
