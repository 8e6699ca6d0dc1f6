"""VF and its baselines beside Wang et al. (2025). The pictures and the backbone are not the paper's."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from foraging_runs import FIRST_THREE, foraging_study, play, scores, top_bias
from scipy import stats
from table import Row, above, at_least, at_most, between, main

from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.foveation import Optics, Retina
from gazeforage.agents.vision.similarity_table import eccentricities, load_table, sample_array
from gazeforage.experiment import Study, init_study, load_study
from gazeforage.experiment.analysis import measures

PARTICIPANTS = 48
OTHER_FOUR = {"UTargets": 55.9, "UValues": 70.9, "UItemNum": 65.2, "USetSize": 72.3}
PUBLISHED = {
    "vf": (72.6, 67.1, 81.6),
    "chance": (6.7, 5.1, 2.3),
    "feat-only": (67.4, 58.9, 67.0),
    "max-val": (60.2, 27.6, 67.3),
    "avg-val": (62.6, 36.2, 47.5),
}
BAND_EDGES_CELLS = (2, 4, 5, 6, 8, 10, 13)
_THREE = " / ".join(FIRST_THREE)


def rows(data_dir: Path) -> Iterator[Row]:
    with foraging_study() as study:
        yield from _scores(study)
        yield from _table_against_image(study)
    with foraging_study(list(OTHER_FOUR)) as study:
        ours = scores(play(study, "vf", PARTICIPANTS), list(OTHER_FOUR))
        yield Row(f"`vf`: {' / '.join(OTHER_FOUR)}, %", list(OTHER_FOUR.values()), ours, at_least(), 1)
    with foraging_study(timing="as-published") as study:
        ours = scores(play(study, "vf", PARTICIPANTS))
        yield Row("`vf` with the published timing, first three, %", PUBLISHED["vf"], ours, at_least(), 1)
    with foraging_study(trials=1) as study:
        table, image = (np.mean(scores(play(study, "vf", 6, vision=path))) for path in ("table", "image"))
        yield Row("`vf` on the same 18 arrays: table / full image, %", None, (table, image), None, 1)
        yield Row("… their difference, points", None, table - image, between(-5, 5), 1)
    yield from _search(data_dir / "interiors")


def _scores(study: Study) -> Iterator[Row]:
    tables = play(study, "vf", PARTICIPANTS, layouts=True)
    vf = scores(tables)
    measure = f"`vf` Norm.Score, on emoji and ResNet-18 (published: photographs and VGG16): {_THREE}, %"
    yield Row(measure, PUBLISHED["vf"], vf, at_least((85, 80, 93)), 1)
    others = {name: scores(play(study, name, PARTICIPANTS)) for name in [*PUBLISHED, "ivsn"][1:]}
    for name, ours in others.items():
        criterion = at_most(10) if name == "chance" else None
        yield Row(f"`{name}`, first three, %", PUBLISHED.get(name), ours, criterion, 1)
    lead, published_lead = (
        np.subtract(*pair)[:2] for pair in ((vf, others["max-val"]), ((72.6, 67.1), (60.2, 27.6)))
    )
    yield Row("`vf` over `max-val`, first two, points", published_lead, lead, above(0), 1)
    biases = [top_bias(tables, name) for name in FIRST_THREE[:2]]
    yield Row("`vf` click bias ratio of the top target, first two", (0.42, 0.56), biases, above(0))
    indifferent = play(study, "random-target", PARTICIPANTS)
    yield Row("… of `random-target`", (0, 0), [top_bias(indifferent, name) for name in FIRST_THREE[:2]])
    yield Row("`vf` mean saccade, degrees", 4.06, measures.saccades(tables)["size_deg"].mean())
    near = measures.reward_near_fixation(tables).set_index("condition").loc[list(FIRST_THREE), "reward"]
    yield Row("`vf` reward within 1.5 degrees, first three", (8.08, 3.60, 3.00), near.tolist())
    by_beta = [vf, *(scores(play(study, "vf", PARTICIPANTS, beta=beta)) for beta in (2, 4))]
    yield Row("`vf` in UnValEqPre at β = 1 / 2 / 4, %", (72.6, 6.4, 2.95), [s[0] for s in by_beta], None, 1)
    means = np.mean(by_beta, axis=1)
    yield Row("… mean of the first three, %", None, means, None, 1)
    yield Row("… its fall at each doubling, points", None, -np.diff(means), above(0), 1)


def _table_against_image(study: Study) -> Iterator[Row]:
    """Compare the two paths' maps on arrays that the table was not fitted to."""
    backbone = Backbone(BackboneOptions(), torch.device("cpu"))
    retina, rng = Retina(backbone, study.gallery, study.protocol.look.background), np.random.default_rng(1)
    table, correlations, peaks, cells = load_table(retina, Optics()), [], [], []
    for _ in range(12):
        grid, types = sample_array(retina, rng)
        pictures, own = np.array([retina.index[key] for key in grid.cells]), table.similarity[types]
        is_target = pictures == np.array(types)[:, None]
        for cell in rng.integers(len(pictures), size=3).tolist():
            far = eccentricities(torch.tensor([cell]), grid.rows, grid.columns)
            noise = torch.tensor(rng.standard_normal((1, *is_target.shape), np.float32))
            image = retina.maps(grid, types, cell, Optics()).numpy()
            quiet, noisy = (
                table.maps(own[None, :, pictures], own[None, :, -1], far, noise * on, grid.columns)[0].numpy()
                for on in (0, 1)
            )
            correlations += list(stats.pearsonr(image, quiet, axis=1).statistic)
            peaks.append([is_target[range(len(types)), seen.argmax(1)].mean() for seen in (image, noisy)])
            band = np.digitize(far.numpy(), BAND_EDGES_CELLS)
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
