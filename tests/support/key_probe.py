"""Hand the real window each system's events for some keys, and print the answers that it makes of them.

python key_probe.py STUDY BATCHES

BATCHES is JSON: lists of ["press", symbol, modifier] and ["text", text]
"""

import json
import sys

from gazeforage.experiment import load_study
from gazeforage.experiment.lab.display.base import Keystroke
from gazeforage.experiment.lab.display.opening import open_display
from gazeforage.experiment.lab.display.timing import Clock

if __name__ == "__main__":
    window = open_display(load_study(sys.argv[1]), Clock())
    from pyglet.window import key

    answers = []
    for batch in json.loads(sys.argv[2]):
        for kind, what, *modifier in batch:
            if kind == "text":
                window.win.winHandle.dispatch_event("on_text", what)
            else:
                modifiers = sum(getattr(key, name) for name in modifier)
                window.win.winHandle.dispatch_event("on_key_press", what and getattr(key, what), modifiers)
        answers.append(
            [each.key_name for each in window.poll() if isinstance(each, Keystroke) and not each.repeated]
        )
    window.close()
    print(json.dumps(answers))
