"""Draw docs/tasks.jpg: a trial of each task, played by the models and drawn by `replay`."""

import tempfile
from pathlib import Path

from PIL import Image

from gazeforage.experiment import read_tables, replay, run_demo

HEIGHT_PX = 620

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pilot = run_demo(scratch).with_name("study") / "pilots" / "demo"
        trials = read_tables(pilot).trials
        missed = trials[(trials["n_saccades"] == 8) & trials["radius_px"].between(50, 150)]
        stills = []
        for row in (trials.iloc[0], missed.iloc[0]):
            with Image.open(
                replay(pilot, row.participant, Path(scratch) / "a.png", trial=row.trial)
            ) as still:
                width_px = still.width * HEIGHT_PX // still.height
                stills.append(still.resize((width_px, HEIGHT_PX), Image.Resampling.LANCZOS))
    both = Image.new("RGB", (sum(still.width for still in stills) + 16, HEIGHT_PX), "white")
    both.paste(stills[0])
    both.paste(stills[1], (stills[0].width + 16, 0))
    both.save(Path(__file__).resolve().parents[1] / "docs" / "tasks.jpg", quality=85)
