"""The study of the Interiors scenes that the nnELM benchmarks share."""

import json
from pathlib import Path

from gazeforage import experiment
from gazeforage.experiment.analysis import measures

BUDGETS = [2, 4, 8, 12]


def interiors_study(data_dir: Path, scratch: Path, *, saliency: bool = True) -> experiment.Study:
    """Return the published design, with the DeepGaze II maps or with none."""
    scenes, folder = data_dir / "interiors", scratch / ("interiors" if saliency else "interiors-no-saliency")
    experiment.init_study(folder, "search", scenes=scenes, saliency=scenes / "deepgaze" if saliency else None)
    return on_its_rig(without_practice(folder).folder)


def on_its_rig(folder: Path) -> experiment.Study:
    """Return a study as seen at the published 35.6 px a degree."""
    rig = {"version": 1, "size_px": [1280, 1024], "width_cm": 37.65, "distance_cm": 60}
    (folder / "rig.yaml").write_text(json.dumps(rig), encoding="utf-8")
    return experiment.load_study(folder)


def without_practice(folder: Path) -> experiment.Study:
    """Return a study from `init` with its scored blocks alone."""
    path = folder / "protocol.yaml"
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    kept = "".join(line for line in lines if "practice: true" not in line)
    path.write_text(kept.partition("\nbreaks:")[0], encoding="utf-8")
    return experiment.load_study(folder)


def found_by_budget(tables: experiment.Tables) -> list[float]:
    return measures.found_by_budget(tables).set_index("max_saccades").loc[BUDGETS, "found"].tolist()
