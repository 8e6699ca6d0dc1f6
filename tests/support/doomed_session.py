"""Run a session in virtual time, and be killed at the Nth reading of the clock.

    python doomed_session.py STUDY N

What the participant saw goes to STUDY/witness.txt as it happens, by a route of its own.
"""

import os
import sys
from itertools import count
from pathlib import Path

from virtual_lab import VirtualLab
from volunteer import Picture, elements

from gazeforage.experiment.lab.display import timing

if __name__ == "__main__":
    folder, fatal = Path(sys.argv[1]), int(sys.argv[2])
    lab, readings = VirtualLab(folder, setattr), count()
    witness, last = (folder / "witness.txt").open("ab", buffering=0), ["", ""]

    def read_clock():
        if lab.host.calls.count("doTrackerSetup") and next(readings) == fatal:
            os.kill(os.getpid(), 9)  # SIGKILL. Windows has none, and ends the process with this code
        return lab.time.now_s

    def tell(display):
        phase = display.screen.phase
        if phase != last[-1]:
            trial = next((text.split()[1] for text in lab.host.texts[::-1] if text.startswith("TRIALID")), 0)
            if phase in ("array", "scene"):
                scenes = [picture.key for picture in elements(display.screen, Picture)]
                witness.write(f"saw {trial} {''.join(scenes) or 'array'}\n".encode())
            elif last[-1] == "radius" or last[-2:] == ["array", "blank"]:
                witness.write(f"finished {trial} -\n".encode())
            last.append(phase)

    timing.perf_counter, lab.on_flip = read_clock, tell
    lab.run(resume=(folder / "data" / "p01").exists())
