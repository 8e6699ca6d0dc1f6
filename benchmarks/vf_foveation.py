"""Why the score of Wang et al. (2025) falls to chance at β = 2, and ours does not.

The tables compare the two visions' pooling windows, then what each shows at the first fixation, and then
whole trials. VGG16 is downloaded (550 MB), and its maps are kept in the feature cache.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from foraging_runs import FIRST_THREE, foraging_study, play, scores
from numpy.typing import NDArray
from PIL import Image
from published_vision import POOLS, SIDE, Blur, PublishedVision
from scipy import stats

from gazeforage.agents.vf import weights
from gazeforage.agents.vf.networks import NetworkInTorch
from gazeforage.agents.vf.observation import PUBLISHED_SLOTS, Observation, standardised
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.crowding import eccentricities
from gazeforage.agents.vision.foveation import blur as our_blur
from gazeforage.agents.vision.pictures import CELL_PX
from gazeforage.agents.vision.retina import Floats, Optics, Retina
from gazeforage.experiment.analysis import measures
from gazeforage.protocols.schema.trial_settings import Look
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.files.cache import cached
from gazeforage.stimuli.files.images import on_white
from gazeforage.stimuli.gallery import Gallery, Source
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.items.pool import builtin_cutouts

BETAS = (1, 2, 4)
N_ARRAYS, N_TYPES, N_ITEMS = 3, 13, 105
VALUES = (2, 4, 8, 16)
BLANK = -1
START = 8 * SIDE + 8
ECCENTRICITY = eccentricities(np.array([START]), SIDE, SIDE)[0]
IN_FOVEA = Optics().fovea_px / CELL_PX > ECCENTRICITY
SMALL_PX = 20
OWN_SHARE = 0.25
"""Items that are alike are one common picture, with so much of their own blended in."""
_METHOD = 1


class Array(NamedTuple):
    """Each type has about eight items, so any four types make the targets of UnValEqPre."""

    pictures: list[Image.Image]
    types: NDArray[np.int64]
    """Of each cell."""


Vision = Callable[[Array], Floats]
"""It gives β × types × cells of similarity, as seen from `START`."""


def draw_array(items: str, number: int) -> Array:
    rng = np.random.default_rng([1, number])
    held_out = [cutout.image for cutout in builtin_cutouts() if cutout.item.held_out]
    common, *pictures = (
        on_white(held_out[at]) for at in rng.choice(len(held_out), N_TYPES + 1, replace=False)
    )
    if items == "small":
        pictures = [_shrunk(picture) for picture in pictures]
    if items == "alike":
        pictures = [Image.blend(common, picture, OWN_SHARE) for picture in pictures]
    types = np.full(SIDE**2, BLANK)
    types[:N_ITEMS] = np.arange(N_ITEMS) % N_TYPES
    return Array(pictures, rng.permutation(types))


def _shrunk(picture: Image.Image) -> Image.Image:
    cell = Image.new("RGB", (CELL_PX, CELL_PX), Look().background)
    cell.paste(
        picture.resize((SMALL_PX, SMALL_PX), Image.Resampling.LANCZOS), ((CELL_PX - SMALL_PX) // 2,) * 2
    )
    return cell


def our_maps(array: Array) -> Floats:
    sources = {
        f"item/{number}": Source(digest_of(picture.tobytes()), picture.copy)
        for number, picture in enumerate(array.pictures)
    }
    retina = Retina(BackboneOptions(), "cpu", Gallery(sources), list(sources), Look().background)
    grid = Grid(
        SIDE, SIDE, CELL_PX, tuple(None if each == BLANK else retina.keys[each] for each in array.types)
    )
    templates = retina.templates(range(N_TYPES), range(N_TYPES))
    return np.array([retina.maps(grid, templates, START, Optics(beta)) for beta in BETAS])


def published_maps(blurs: Sequence[Blur], array: Array) -> Floats:
    """They take most of the time, so each is cached."""

    @cache
    def prepared() -> tuple[PublishedVision, torch.Tensor, torch.Tensor]:
        vision = PublishedVision()
        shown = [None if each == BLANK else array.pictures[each] for each in array.types]
        return vision, torch.stack([*map(vision.template, array.pictures)]), vision.before_pooling(shown)

    def build(blur: Blur) -> dict[str, Floats]:
        vision, templates, before_pooling = prepared()
        return {"maps": (templates @ vision.cells(before_pooling, START, blur).T).numpy()}

    key = (_METHOD, digest_of(array.types.tobytes(), *(picture.tobytes() for picture in array.pictures)))
    return np.array([cached("published-maps", (*key, *blur), partial(build, blur))["maps"] for blur in blurs])


def _auc(maps: Floats, types: NDArray[np.int64], region: NDArray[np.bool_]) -> float:
    """Return how well z-scored maps tell their own type from the other items of a region."""
    scored = stats.zscore(maps, axis=-1)
    is_own = types[:, None] == np.arange(N_TYPES)[:, None]
    is_item = (types[:, None] != BLANK) & region
    own, others = scored[is_own & is_item], scored[~is_own & is_item]
    return stats.mannwhitneyu(own, others).statistic / (own.size * others.size)


def _first_choices(maps: Floats, types: NDArray[np.int64], network: NetworkInTorch) -> tuple[float, float]:
    """Return how often the best match, and the network's choice, is a target. Types take turns at that."""
    targets = (np.arange(N_TYPES)[:, None] + np.arange(PUBLISHED_SLOTS)) % N_TYPES
    is_target = (types[:, None, None] == targets[..., None]).any(2).reshape(-1, SIDE**2)
    seen = maps[:, targets].reshape(len(is_target), PUBLISHED_SLOTS, SIDE**2)
    no_inhibition = np.ones(is_target.shape, np.float32)
    values = np.tile(np.float32(VALUES), (len(seen), 1))
    best = standardised(seen, no_inhibition).max(1).argmax(1)
    decision = network(Observation.plain(seen, values, no_inhibition, no_inhibition * ECCENTRICITY))
    return is_target[range(len(best)), best].mean(), (np.exp(decision.fixation) * is_target).sum(1).mean()


def _shown(values: Sequence[float], digits: int) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)


def _line(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _our_window_px(stride_px: int, away_px: float, beta: float) -> float:
    """Measure it: a mean over w units raises a parabola by (w² - 1) / 12."""
    parabola = torch.arange(2048 // stride_px, dtype=torch.float64).square().view(1, 1, 1, -1)
    blurred = our_blur(parabola, stride_px, (stride_px / 2, stride_px / 2), beta, Optics().fovea_px)
    rise = (blurred - parabola).flatten()[round(away_px / stride_px)].item()
    return stride_px * math.sqrt(12 * rise + 1)


def windows() -> Iterator[str]:
    distances_px = (160, 416, 672)
    yield f"| Stride, px | β | Published window at {_shown(distances_px, 0)} px from fixation, px | Ours |"
    yield "| --- | --- | --- | --- |"
    for pool, beta in product(POOLS, (1, 4)):
        rings = pool.rings(torch.tensor(distances_px) / (2 * pool.stride_px))
        theirs = [pool.stride_px * pool.windows(Blur(beta))[ring] for ring in rings]
        ours = [_our_window_px(pool.stride_px, away_px, beta) for away_px in distances_px]
        yield _line(pool.stride_px, beta, _shown(theirs, 0), _shown(ours, 0))


def first_fixations() -> Iterator[str]:
    described = partial(published_maps, [Blur(beta=beta) for beta in BETAS])
    whole_windows = partial(published_maps, [Blur(scale=beta) for beta in BETAS])
    cases: list[tuple[str, Vision, str]] = [
        ("Ours", our_maps, "plain"),
        ("Ours", our_maps, "small"),
        ("Ours", our_maps, "alike"),
        ("The paper's", described, "plain"),
        ("The paper's", described, "alike"),
        ("The paper's, with β on whole windows", whole_windows, "plain"),
    ]
    network = NetworkInTorch(weights.SHIPPED / "vf-paper.safetensors", "cpu")
    yield "| Vision | Items | AUC in the fovea | AUC beyond | Best match hits, % | `vf-paper` hits, % |"
    yield "| --- | --- | --- | --- | --- | --- |"
    for name, vision, items in cases:
        arrays = [draw_array(items, number) for number in range(N_ARRAYS)]
        types = np.array([array.types for array in arrays])
        by_beta = np.stack([vision(array) for array in arrays], 1)
        near, far = ([_auc(maps, types, region) for maps in by_beta] for region in (IN_FOVEA, ~IN_FOVEA))
        best, chosen = 100 * np.transpose([_first_choices(maps, types, network) for maps in by_beta])
        yield _line(name, items, _shown(near, 2), _shown(far, 2), _shown(best, 0), _shown(chosen, 0))


def _with_fovea(agent: str, fovea_px: float, folder: Path) -> str:
    """Return a copy of an agent's weights that sees with another fovea. It is not retrained."""
    tensors, provenance = weights.read_trained(weights.SHIPPED / f"{agent}.safetensors")
    stages = tuple(stage.model_copy(update={"fovea_px": fovea_px}) for stage in provenance.recipe.stages)
    recipe = provenance.recipe.model_copy(update={"stages": stages})
    path = folder / f"{agent}-{fovea_px:g}.safetensors"
    weights.write(path, tensors, provenance.model_copy(update={"recipe": recipe}))
    return str(path)


def whole_trials() -> Iterator[str]:
    yield "| Agent | Fovea, px | β | Norm.Score, % | Saccade, degrees |\n| --- | --- | --- | --- | --- |"
    yield "| Published | 256 | 1 / 2 / 4 | 72.6 / 6.4 / 3.0 | 4.1 / 2.3 / 2.1 |"
    cases = [
        ("vf", 24, 256, (*BETAS, 100)),
        ("vf-paper", 8, 256, (*BETAS, 100)),
        ("vf", 24, 128, BETAS),
        ("vf", 24, 0, BETAS),
    ]
    condition = FIRST_THREE[:1]
    with foraging_study(condition, 1, timing="as-published") as study, TemporaryDirectory() as folder:
        for agent, n, fovea_px, betas in cases:
            file = _with_fovea(agent, fovea_px, Path(folder))
            played = [play(study, agent, n, weights=file, beta=beta) for beta in betas]
            score = [scores(tables, condition)[0] for tables in played]
            saccade = [measures.saccades(tables)["size_deg"].mean() for tables in played]
            yield _line(f"`{agent}`", fovea_px, _shown(betas, 0), _shown(score, 1), _shown(saccade, 1))


if __name__ == "__main__":
    for table in (windows, first_fixations, whole_trials):
        for line in table():
            print(line, flush=True)
        print()
