from pathlib import Path

import numpy as np
import pytest

from gazeforage.agents.vf import weights
from gazeforage.stimuli import GazeforageError

FIXTURES = Path(__file__).parents[2] / "fixtures" / "vf-v1"
OF_FIRST_RELEASE = [*sorted(FIXTURES.glob("*.safetensors*")), weights.SHIPPED / "vf-fitted.safetensors"]


@pytest.mark.parametrize("sound", OF_FIRST_RELEASE, ids=lambda path: path.name)
@pytest.mark.parametrize("zeros", [64, 1000])
def test_a_file_with_no_checksum_opens_unless_its_tail_is_zeroed(sound, zeros, tmp_path):
    assert weights.read(sound)[0]
    (tmp_path / "w").write_bytes(sound.read_bytes()[:-zeros] + bytes(zeros))
    with pytest.raises(GazeforageError, match="w is damaged"):
        weights.read(tmp_path / "w")


@pytest.mark.parametrize("name", ["weights.safetensors", "weights.safetensors.checkpoint"])
@pytest.mark.parametrize("from_end", [1, 333, 1000])
def test_one_changed_bit_of_a_new_file_is_refused(name, from_end, tmp_path):
    path = tmp_path / "w"
    weights.write(path, *weights.read(FIXTURES / name))
    np.testing.assert_equal(weights.read(path)[0], weights.read(FIXTURES / name)[0])
    content = bytearray(path.read_bytes())
    content[-from_end] ^= 1
    path.write_bytes(content)
    with pytest.raises(GazeforageError, match="w is damaged"):
        weights.read(path)


def test_a_new_file_may_end_in_zeros(tmp_path):
    provenance = weights.read(FIXTURES / "weights.safetensors")[1]
    weights.write(tmp_path / "w", {"bias": np.zeros(99)}, provenance)
    assert weights.read(tmp_path / "w")[0]["bias"].tolist() == [0] * 99
