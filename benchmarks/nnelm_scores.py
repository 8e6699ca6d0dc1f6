"""nnELM and its relatives beside the authors' stored results, and nnELM at the foraging task."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from foraging_runs import foraging_study, play, scores
from interiors import BUDGETS, found_by_budget, interiors_study
from table import Row, above, at_least, main, within

from gazeforage import experiment
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions

STORED_FOUND = {
    "nnelm": [0.112, 0.269, 0.590, 0.716],
    "nnelm-final": [0.246, 0.530, 0.858, 0.948],
    "nnibs": [0.112, 0.231, 0.560, 0.701],
    "nnelm-image-only": None,
    "greedy": None,
}
STORED_PREDICTION = {
    "nnelm": [0.727, 1.046, 1.024, 0.334],
    "nnelm-final": [0.741, 1.416, 1.360, 0.670],
    "nnelm-image-only": None,
}
"""AUC, NSS, IG and LL, on all 57 participants. We have 38 of them."""
RESNET_18 = {"auc": (0.731, 0.01), "nss": (1.06, 0.05)}
"""What elm_base should give on those 38 with our backbone, and the tolerance."""
PARTICIPANTS, SLOW_PARTICIPANTS = 57, 8
FOUND = f"found at {'/'.join(map(str, BUDGETS))}"


def rows(data_dir: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        study = interiors_study(data_dir, Path(scratch))
        for agent, stored in STORED_FOUND.items():
            n = SLOW_PARTICIPANTS if agent == "nnibs" else PARTICIPANTS
            tables = experiment.read_tables(experiment.simulate(study, agent, n))
            yield Row(
                f"`{agent}`: {FOUND}", stored, found_by_budget(tables), within(0.07) if stored else None
            )
            if agent == "nnelm":
                reported = tables.trials[["response_x_px", "response_y_px", "radius_px"]].notna().all(axis=1)
                yield Row(
                    "`nnelm`: share of trials with a click and a radius", None, reported.mean(), at_least(1)
                )
        bare = interiors_study(data_dir, Path(scratch), saliency=False)
        found = found_by_budget(experiment.read_tables(experiment.simulate(bare, "nnelm", PARTICIPANTS)))
        yield Row(f"`nnelm` with the distilled prior: {FOUND}", STORED_FOUND["nnelm"], found, within(0.07))
        yield from _prediction(study, data_dir / "interiors")
        built_in = experiment.load_study(experiment.init_study(Path(scratch) / "built-in", "search"))
        for agent in ("nnelm", "nnelm-final", "nnelm-fitted", "chance"):
            found = found_by_budget(play(built_in, agent, PARTICIPANTS))
            yield Row(f"`{agent}` on the built-in scenes: {FOUND}", None, found)
    with foraging_study() as study:
        ours, chance = (scores(play(study, agent, 15)) for agent in ("nnelm", "chance"))
    yield Row("`chance` foraging: Norm.Score in the first three conditions, %", None, chance, digits=1)
    margins = [score - floor for score, floor in zip(ours, chance, strict=True)]
    yield Row("`nnelm` foraging: points of Norm.Score above `chance`", None, margins, above(50), digits=1)


def _prediction(study: experiment.Study, folder: Path) -> Iterator[Row]:
    published, baseline = read_visions(folder / "human_scanpaths"), folder / "center_bias_24x32.csv"
    for agent, stored in STORED_PREDICTION.items():
        summary = experiment.evaluate(study, agent, published, baseline=baseline).summary()
        ours = [summary[name] for name in ("auc", "nss", "ig", "ll")]
        yield Row(f"`{agent}`: AUC / NSS / IG / LL on the published scanpaths", stored, ours, digits=3)
        if agent != "nnelm":
            continue
        for name, (expected, tolerance) in RESNET_18.items():
            label = f"`nnelm`: {name.upper()}, against the value expected with ResNet-18"
            yield Row(label, expected, summary[name], within(tolerance), digits=3)
        by_position = [row["auc"] for row in summary["by_position_before_click"][3::-1]]
        yield Row("`nnelm`: AUC at the last three fixations and at the click", None, by_position, digits=3)


if __name__ == "__main__":
    main(rows)
