import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from commands import succeeds

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.cache import cached, stored_for_any_device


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
    cached("maps", ["scene"], lambda: {"is_first": np.array([True])}, builder)
    read = cached("maps", ["scene"], lambda: {"is_first": np.array([False])}, reader)
    assert read["is_first"].item() is taken


@pytest.mark.usefixtures("builds")
def test_a_run_on_the_cpu_does_not_change_what_a_gpu_takes():
    cached("maps", ["both"], lambda: {"a": np.ones(1)}, "cuda")
    for key in ("both", "cpu alone"):
        cached("maps", [key], lambda: {"a": np.zeros(1)}, "cpu")
    assert stored_for_any_device("maps", ["both"]) is None
    assert stored_for_any_device("maps", ["cpu alone"])["a"] == 0


def test_the_cache_keeps_to_its_limit_and_can_be_cleared(builds, tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEFORAGE_CACHE_MB", "1")
    for key in range(9):
        cached("big", [key], lambda: {"a": np.zeros(300_000, np.uint8)})
    assert len(list(tmp_path.glob("big/*.features"))) == 3
    assert "Freed 0.9 MB" in succeeds("cache", "--clear").out
    assert not list(tmp_path.glob("big/*.features"))


def test_what_was_used_longest_ago_goes_first(builds, tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEFORAGE_CACHE_MB", "1")

    def use(kind):
        cached(kind, [], lambda: {"a": np.zeros(400_000, np.uint8)})

    for made_s, kind in enumerate(["old-but-used", "unused"]):
        use(kind)
        os.utime(next(tmp_path.glob(f"{kind}/*.features")), (made_s, made_s))
    use("old-but-used")
    use("new")
    assert {path.parent.name for path in tmp_path.glob("*/*.features")} == {"old-but-used", "new"}
