"""Draw docs/designs/: a screen that is typical of each design in the gallery."""

import tempfile
from pathlib import Path

from PIL import Image

from gazeforage.experiment import Study, init_study, list_designs, load_study
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.protocols.planning.task import screens_of_trial
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Screen

OUT = Path(__file__).resolve().parents[1] / "docs" / "designs"
SHOWN_PX = (1100, 1100)
SAVED_PX = (360, 360)
GAZE_PX = (420, 330)
PHASES = {
    "value-reversal": "memorise",
    "age-and-memory": "memorise",
    "hybrid-search": "cue",
    "absent-and-confidence": "confidence",
}


def typical_screen(name: str, study: Study) -> Screen:
    if name in PHASES:
        screens = [each.screen for each in screens_of_study(study) if each.screen.phase == PHASES[name]]
        return max(screens, key=lambda screen: len(screen.elements))
    plan = Plan(study.protocol, study.catalogue, slot=2 if name == "feature-conjunction" else 1)
    block = plan.blocks[0]
    screens = screens_of_trial(task_of(block), plan.trial(block, 1))
    return next(screen for screen in screens if screen.timed).at(0, GAZE_PX)


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for design in list_designs():
        with tempfile.TemporaryDirectory() as scratch:
            loaded = load_study(init_study(scratch, design=design))
            picture = Renderer(loaded.gallery).render(typical_screen(design, loaded), SHOWN_PX)
            picture.resize(SAVED_PX, Image.Resampling.LANCZOS).save(OUT / f"{design}.jpg", quality=80)
