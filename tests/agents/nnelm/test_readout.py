"""The terms of a batch of searches, against their definitions for one cell."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazeforage.agents.nnelm.fitted import readout
from gazeforage.agents.nnelm.lattice import lattice_of
from gazeforage.agents.nnelm.scene_features import SceneMaps

LATTICE = lattice_of((1024, 768))
NOISE = np.random.default_rng(0).random((3, *LATTICE.shape), np.float32)
MAPS = SceneMaps(LATTICE, NOISE[0], {"cosine": NOISE[1], "correlation": NOISE[2] - 0.5})
SCENE = readout.steady_maps(MAPS, readout.Scale())
PATHS = st.lists(st.tuples(st.integers(0, 1023), st.integers(0, 767)), min_size=1, max_size=15)


@given(st.lists(PATHS, min_size=1, max_size=4), st.integers(0, 767))
def test_terms_are_their_definitions_whatever_the_company(paths, cell):
    together = readout.terms([SCENE] * len(paths), paths, NOISE[:1].repeat(len(paths), 0))
    for path, maps in zip(paths, together, strict=True):
        assert (maps == readout.terms([SCENE], [path], NOISE[:1])[0]).all()
        here, now = complex(*LATTICE.centre(cell)), complex(*path[-1])
        distance = abs(here - now) / 32
        earlier = [abs(here - complex(*each)) / 32 for each in path[-12:-1]]
        came = now - complex(*path[-2]) if earlier else 0
        expected = {
            "distance": distance,
            "distance_first": distance * (len(path) == 1),
            "distance_late": math.log1p(distance) * math.log(min(len(path), 12)),
            "vertical_distance": abs((here - now).imag) / 32,
            "visited": math.exp(-(min(earlier, default=math.inf) ** 2) / 4),
            "onward": math.cos(np.angle(here - now) - np.angle(came)) if came and distance else 0,
            "level": abs((here - now).real) / 32 / distance if distance else 0,
            "log_distance_by_last": math.log1p(distance) * math.log((1 + abs(came) / 32) / 6) if came else 0,
            "down_from_path": ((here.imag - np.mean([y for _, y in path[1:][-12:]])) / 256) ** 2
            if earlier
            else 0,
            "match_second": SCENE.match[cell] * (len(path) == 2),
        }
        found = {name: maps[readout.TERMS.index(name), cell] for name in expected}
        assert found == pytest.approx(expected, abs=1e-3)
