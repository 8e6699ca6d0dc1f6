"""`vf` beside Wang et al. (2025). The pictures and the backbone are not the paper's."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from foraging_runs import FIRST_THREE, foraging_study, play, scores, top_bias
from scipy import stats
from table import Row, above, at_least, at_most, between, main

from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.crowding import (
    built_in_retina,
    eccentricities,
    load_crowding,
    neighbourhoods,
    sample_array,
)
from gazeforage.agents.vision.retina import Optics
from gazeforage.experiment import Study, init_study, load_study
from gazeforage.experiment.analysis import measures

PARTICIPANTS = 24
OTHER_FOUR = {"UTargets": 55.9, "UValues": 70.9, "UItemNum": 65.2, "USetSize": 72.3}
PUBLISHED = (72.6, 67.1, 81.6)
BAND_EDGES_CELLS = (2, 4, 5, 6, 8, 10, 13)
_THREE = " / ".join(FIRST_THREE)


def rows(data_dir: Path) -> Iterator[Row]:
    with foraging_study() as study:
        yield from _scores(study)
        yield from _table_against_image()
    with foraging_study(list(OTHER_FOUR)) as study:
        ours = scores(play(study, "vf", PARTICIPANTS), list(OTHER_FOUR))
        yield Row(f"`vf`: {' / '.join(OTHER_FOUR)}, %", list(OTHER_FOUR.values()), ours, at_least(), 1)
    with foraging_study(timing="as-published") as study:
        ours = scores(play(study, "vf", PARTICIPANTS))
        yield Row("`vf` with the published timing, first three, %", PUBLISHED, ours, at_least(), 1)
    with foraging_study(trials=1) as study:
        table, image = (np.mean(scores(play(study, "vf", 6, vision=path))) for path in ("table", "image"))
        yield Row("`vf` on the same 18 arrays: table / full image, %", None, (table, image), None, 1)
        yield Row("… their difference, points", None, table - image, between(-5, 5), 1)
    yield from _search(data_dir / "interiors")


def _scores(study: Study) -> Iterator[Row]:
    tables = play(study, "vf", PARTICIPANTS, layouts=True)
    vf = scores(tables)
    measure = f"`vf` Norm.Score, on emoji and ResNet-18 (published: photographs and VGG16): {_THREE}, %"
    yield Row(measure, PUBLISHED, vf, at_least((85, 80, 93)), 1)
    biases = [top_bias(tables, name) for name in FIRST_THREE[:2]]
    yield Row("`vf` click bias ratio of the top target, first two", (0.42, 0.56), biases, above(0))
    indifferent = play(study, "random-target", PARTICIPANTS)
    yield Row("… of `random-target`", (0, 0), [top_bias(indifferent, name) for name in FIRST_THREE[:2]])
    yield Row("`vf` mean saccade, degrees", 4.06, measures.saccades(tables)["size_deg"].mean())
    near = measures.reward_near_fixation(tables).set_index("condition").loc[list(FIRST_THREE), "reward"]
    yield Row("`vf` reward within 1.5 degrees, first three", (8.08, 3.60, 3.00), near.tolist())


def _table_against_image() -> Iterator[Row]:
    """Compare the two paths' maps on arrays that the table was not fitted to."""
    options, rng = BackboneOptions(), np.random.default_rng(1)
    retina, table = built_in_retina(options, "cpu"), load_crowding(options, "cpu", Optics())
    correlations, peaks, cells = [], [], []
    for _ in range(12):
        grid, types = sample_array(retina, rng)
        pictures, templates = (
            np.array([retina.index[key] for key in grid.cells]),
            retina.templates(types, types),
        )
        own = retina.similarity(templates, pictures)[None]
        is_target = pictures == np.array(types)[:, None]
        for cell in rng.integers(len(pictures), size=3).tolist():
            far = eccentricities(np.array([cell]), grid.rows, grid.columns)
            noise = rng.standard_normal((1, *is_target.shape), np.float32)
            image = retina.maps(grid, templates, cell, Optics())
            quiet, noisy = (
                table.maps(neighbourhoods(own, grid.columns), far, noise * on)[0] for on in (0, 1)
            )
            correlations += list(stats.pearsonr(image, quiet, axis=1).statistic)
            peaks.append([is_target[range(len(types)), seen.argmax(1)].mean() for seen in (image, noisy)])
            band = np.digitize(far, BAND_EDGES_CELLS)
            cells.append(
                np.stack(np.broadcast_arrays(band, is_target, image, noisy))[
                    :, :, pictures < len(retina.keys)
                ]
            )
    band, target, *paths = np.concatenate(cells, axis=2).reshape(4, -1)
    areas = [[_auc(seen[band == b], target[band == b] > 0) for b in np.unique(band)] for seen in paths]
    yield Row(
        "Table against full image: mean correlation of maps", None, np.mean(correlations), at_least(0.9)
    )
    yield Row("… largest AUC difference in a band", None, np.abs(np.subtract(*areas)).max(), at_most(0.12))
    gap = 100 * np.diff(np.mean(peaks, axis=0))
    yield Row("… difference in peaks on a target, points", None, gap, between(-3, 3), 1)


def _auc(values: np.ndarray, target: np.ndarray) -> float:
    return stats.mannwhitneyu(values[target], values[~target]).statistic / (target.sum() * (~target).sum())


def _search(scenes: Path) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        init_study(Path(folder, "s"), task="search", scenes=scenes)
        study = load_study(Path(folder, "s"))
        vf, chance = (100 * play(study, name, 8).trials["found"].mean() for name in ("vf", "chance"))
    yield Row("Search in the Interiors scenes, found by `vf` / `chance`, %", None, (vf, chance), None, 1)
    yield Row("… the margin, points", None, vf - chance, at_least(30), 1)


if __name__ == "__main__":
    main(rows)
