"""The benchmarks' copy of the published pooling, against the paper's windows and torch's own pool."""

import pytest
import torch
from published_vision import POOLS, Blur
from torch.nn import functional

pytestmark = pytest.mark.slow


def test_the_windows_are_the_published_ones():
    later = [2, 3, 5, 6, 7, 8, 10, 11, 12, 14, 15, 16, 17]
    assert [pool.windows(Blur()) for pool in POOLS] == [
        [2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 15],
        later,
        later,
    ]


@pytest.mark.parametrize("blur", [Blur(), Blur(beta=4), Blur(scale=2)], ids=["plain", "beta", "scale"])
@pytest.mark.parametrize(("row", "column"), [(8, 8), (0, 13)], ids=["centre", "edge"])
def test_pooling_the_array_alone_equals_pooling_all_31_cells(blur, row, column):
    """At the last pool, a cell is 4 units wide before and 2 after."""
    array = torch.rand(2, 64, 64, generator=torch.Generator().manual_seed(0))
    padded = functional.pad(array, (4 * (15 - column), 4 * column, 4 * (15 - row), 4 * row), value=0.5)
    from_centre = torch.arange(62) - 30.5
    distance = torch.hypot(from_centre[:, None], from_centre)
    expected = torch.empty(2, 62, 62)
    for ring, side in enumerate(POOLS[2].windows(blur)):
        pooled = functional.avg_pool2d(padded, side, stride=2, padding=(side - 1) // 2)
        inner_radius = 6 + 2 * ring if ring else 0
        expected = torch.where(distance >= inner_radius, pooled, expected)
    top, left = 2 * (15 - row), 2 * (15 - column)

    pooled = POOLS[2](functional.pad(array, (4, 4, 4, 4), value=0.5), 16 * row + column, blur)
    torch.testing.assert_close(pooled[:, 2:-2, 2:-2], expected[:, top : top + 32, left : left + 32])
