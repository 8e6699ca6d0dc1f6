from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from gazeforage.stimuli.cache import cached
from gazeforage.stimuli.errors import GazeforageError


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEFORAGE_CACHE", str(tmp_path))
    return []


def fetch(builds, key):
    def build():
        builds.append(key)
        return {"a": np.arange(6).reshape(2, 3).T * key}

    return cached("kind", [key], build)["a"].tolist()


def test_each_key_is_built_once_however_many_ask_together(builds):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fetch, [builds] * 8, [1, 2] * 4))
    assert sorted(builds) == [1, 2]
    assert results == [[[0, 3], [1, 4], [2, 5]], [[0, 6], [2, 8], [4, 10]]] * 4


@pytest.mark.parametrize(
    "damage", [lambda data: data[:20], lambda data: data[:-1] + b"\xff"], ids=["cut", "bit"]
)
def test_a_damaged_entry_is_rebuilt(builds, tmp_path, damage):
    before = fetch(builds, 1)
    (path,) = tmp_path.glob("kind/*.features")
    path.write_bytes(damage(path.read_bytes()))
    assert fetch(builds, 1) == before
    assert builds == [1, 1]


def test_an_unwritable_cache_says_how_to_move_it(builds, tmp_path):
    (tmp_path / "kind").touch()
    with pytest.raises(GazeforageError, match="GAZEFORAGE_CACHE"):
        fetch(builds, 1)


@pytest.mark.parametrize(("builder", "reader", "taken"), [("cpu", "cuda", True), ("cuda", "cpu", False)])
def test_a_gpu_takes_what_a_cpu_built_and_never_the_reverse(builder, reader, taken, tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEFORAGE_CACHE", str(tmp_path))
    cached("maps", ["scene", torch.device(builder)], lambda: {"is_first": np.array([True])})
    read = cached("maps", ["scene", torch.device(reader)], lambda: {"is_first": np.array([False])})
    assert read["is_first"].item() is taken
