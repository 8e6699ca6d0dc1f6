"""nnELM against the authors' way of computing it, on one CPU thread. The slow way also checks the fast."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from interiors import interiors_study
from table import Row, at_least, main

from gazeforage import experiment
from gazeforage.agents.nnelm.observer import draw_noise
from gazeforage.agents.registry import load_agent
from gazeforage.protocols.planning.randomness import Stream, stream_rng
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.gallery import key_of

PARTICIPANTS, ROUNDS = 256, 3


def authors_way(
    scene: Scene, prior: np.ndarray, phi: np.ndarray, budget: int, rng: np.random.Generator
) -> list[int]:
    """Return the cells of one search: float64, with tables of all cells i by all fixations k built anew."""
    row, column = np.divmod(np.arange(768), 32)
    dx = (32 * column + 16)[:, None] - 1024 * column / 31
    dy = (32 * row + 16)[:, None] - 768 * row / 23
    g = np.exp(-0.5 * (dx**2 / 4000 + dy**2 / 2600))
    d = 3 * g / g.max()
    v = d / d.max(axis=0)
    left, top, right, bottom = (edge // 32 for edge in scene.target.corners)
    m = ((top <= row) & (row <= bottom) & (left <= column) & (column <= right)) - 0.5
    mu = (m[:, None] * (v + 0.5) + phi[:, None] * (1.5 - v)) / 2
    sd = 1 / (3 * v + 4)
    path, log_p = [int(scene.start_px[1] // 32 * 32 + scene.start_px[0] // 32)], np.log(prior)
    while len(path) <= budget and m[k := path[-1]] < 0:
        log_p = log_p + d[:, k] ** 2 * (mu[:, k] + sd[:, k] * draw_noise([rng], 768)[0])
        p = np.exp(log_p - log_p.max())
        path.append(int((0.5 * np.sum((p / p.sum())[:, None] * d**2, axis=0)).argmax()))
    return path


def rows(data_dir: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        study = interiors_study(data_dir, Path(scratch))
        one = experiment.read_tables(experiment.simulate(study, "nnelm", 1, device="cpu"))  # fills the cache
        features = load_agent("nnelm", study.protocol, study.gallery, "cpu").features
        scenes = {scene.name: scene for scene in study.catalogue.scenes}
        searches = []
        for trial in one.trials.itertuples():
            scene = scenes[trial.scene]
            maps = features.scene(key_of("scene", scene.name), key_of("cue", scene.name))
            searches.append((trial, scene, np.exp(maps.log_prior).ravel(), maps.similarity["dot"].ravel()))
        slow_ms, fast_ms = [], []
        for turn in range(ROUNDS):
            began_s = time.process_time()
            paths = [
                authors_way(
                    *given, trial.max_saccades, stream_rng(study.protocol.seed, Stream.AGENT, 1, trial.trial)
                )
                for trial, *given in searches
            ]
            slow_ms.append(1e3 * (time.process_time() - began_s) / len(searches))
            began_s = time.process_time()
            experiment.simulate(
                study, "nnelm", PARTICIPANTS, device="cpu", out=Path(scratch) / f"timed-{turn}"
            )
            fast_ms.append(1e3 * (time.process_time() - began_s) / (PARTICIPANTS * len(searches)))
    cells = (one.fixations["y_px"] // 32 * 32 + one.fixations["x_px"] // 32).astype(int)
    ours = cells.groupby(one.fixations["trial"]).agg(list)
    same = np.mean([fast == slow for fast, slow in zip(ours, paths, strict=True)])
    yield Row("`nnelm`: share of searches with the same path as the authors' way", None, same, at_least(1))
    yield Row("`nnelm`: the authors' way, ms a trial", 77, min(slow_ms), digits=1)
    yield Row("`nnelm`: `simulate` with its journals, ms a trial", None, min(fast_ms), digits=3)
    yield Row("`nnelm`: times as fast", None, min(slow_ms) / min(fast_ms), at_least(50), digits=0)


if __name__ == "__main__":
    main(rows)
