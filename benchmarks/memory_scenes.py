"""Stand-ins for the scenes of HSEM, whose pictures are not public: built-in objects at its boxes."""

from pathlib import Path

import numpy as np
import pandas as pd
from human_foraging import write_study
from interiors import on_its_rig
from PIL import Image

from gazeforage.experiment import Study, Tables
from gazeforage.stimuli.items.pool import builtin_cutouts

SIZE_PX = (1280, 1024)
SET_SIZES = [1, 2, 4]
BOX = ["left_px", "top_px", "width_px", "height_px"]


def people_found_within_8(data_dir: Path) -> np.ndarray:
    trials = pd.read_csv(data_dir / "hsem" / "trials.csv.gz")
    found = (trials["found"].astype(bool) & (trials["fixations"] <= 9)).astype(float)
    return (
        found.groupby([trials["memory_set_size"], trials["participant"]])
        .mean()
        .groupby(level=0)
        .mean()
        .to_numpy()
    )


def found_within_8(tables: Tables) -> np.ndarray:
    return (
        tables.trials["found"]
        .astype(float)
        .groupby(tables.trials["memory_set"])
        .mean()
        .loc[SET_SIZES]
        .to_numpy()
    )


def memory_study(data_dir: Path, folder: Path) -> Study:
    """Each scene is searched once with each set size, where HSEM gave a scene only one."""
    objects = pd.read_csv(data_dir / "hsem" / "objects.csv.gz")
    trials = pd.read_csv(data_dir / "hsem" / "trials.csv.gz").drop_duplicates("scene").sort_values("scene")
    rooms = sorted((data_dir / "interiors" / "images").glob("*.jpg"))
    cutouts, rng = builtin_cutouts(), np.random.default_rng(0)
    pictures = folder.with_name(f"{folder.name}-pictures")
    pictures.mkdir(parents=True)
    rows = []
    for number, trial in enumerate(trials.head(60).itertuples()):
        target = [int(getattr(trial, f"target_{name}")) for name in BOX]
        others = objects.loc[objects["scene"] == trial.scene, BOX].to_numpy(int).tolist()
        target_image, *rest = (cutouts[index].image for index in rng.permutation(len(cutouts))[:20])
        scene = Image.open(rooms[number]).convert("RGB").resize(SIZE_PX)
        for box, image in [*zip(others, rest[3:], strict=False), (target, target_image)]:
            if box is target or max(abs(box[0] - target[0]), abs(box[1] - target[1])) > 20:
                side_px = max(box[2:])
                scene.paste(image.resize((side_px, side_px)), box[:2], image.resize((side_px, side_px)))
        scene.save(pictures / f"{number}.jpg", quality=92)
        side_px = min(max(target[2:]), SIZE_PX[0] - target[0], SIZE_PX[1] - target[1])
        cues = [f"{number}-{index}.png" for index in range(4)]
        for name, image in zip(cues, (target_image, *rest), strict=False):
            ground = Image.new("RGBA", image.size, "grey")
            Image.alpha_composite(ground, image).convert("RGB").resize((side_px, side_px)).save(
                pictures / name
            )
        rows += [
            (f"{number}.jpg", "|".join(cues[:n]), *target[:2], side_px, side_px, 640, 512) for n in SET_SIZES
        ]
    columns = ["image", "target", *(f"target_{name}" for name in BOX), "start_x_px", "start_y_px"]
    pd.DataFrame(rows, columns=columns).to_csv(pictures / "scenes.csv", index=False)
    search = {"scenes": str(pictures / "scenes.csv"), "min_start_distance_px": 0, "budgets": {8: 1}}
    write_study(folder, blocks=[{"task": "search"}], search=search | {"target_margin_px": 32, "reports": []})
    return on_its_rig(folder)  # HSEM's own distance is not in the data
