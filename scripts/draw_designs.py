"""Draw docs/designs/: a screen that is typical of each design in the gallery."""

import tempfile
from pathlib import Path

from PIL import Image

from gazeforage.experiment import init_study, list_designs, load_study
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.stimuli.render import Renderer

OUT = Path(__file__).resolve().parents[1] / "docs" / "designs"
SHOWN_PX = (1100, 1100)
SAVED_PX = (360, 360)
PHASES = {
    "value-reversal": "memorise",
    "age-and-memory": "memorise",
    "hybrid-search": "cue",
    "absent-and-confidence": "confidence",
}

if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for name in list_designs():
        with tempfile.TemporaryDirectory() as scratch:
            study = load_study(init_study(scratch, design=name))
            screens = [each.screen for each in screens_of_study(study)]
            fitting = [s for s in screens if s.phase == PHASES.get(name) or (s.timed and name not in PHASES)]
            screen = max(
                fitting[::-1] if name == "feature-conjunction" else fitting, key=lambda s: len(s.elements)
            )
            picture = Renderer(study.gallery).render(screen.at(0, (420, 330)), SHOWN_PX)
            picture.resize(SAVED_PX, Image.Resampling.LANCZOS).save(OUT / f"{name}.jpg", quality=80)
