"""The benchmark's verdicts on the paper's orderings rest on training runs."""

import pandas as pd
import pytest
from vf_family import ordering

pytestmark = pytest.mark.slow
FULL = pd.Series([68.0, 70.0, 72.0])


@pytest.mark.parametrize(
    ("runs", "is_trained", "verdict"),
    [
        pytest.param([50, 52, 54], True, "holds", id="every-run-lower"),
        pytest.param([86, 88, 90], True, "**reversed**", id="every-run-higher"),
        pytest.param([30, 52, 74], True, "undecided", id="lower-on-average-but-scattered"),
        # The critical t is 4.30, so one more run lies within 70 ± 9.9, and the mean within 70 ± 5.0.
        pytest.param([60.5], True, "undecided", id="one-run-within-the-spread"),
        pytest.param([59.5], True, "holds", id="one-run-beyond-it"),
        pytest.param([64.5], False, "holds", id="a-rule-beyond-the-mean"),
        pytest.param([65.5], False, "undecided", id="a-rule-near-the-mean"),
    ],
)
def test_a_model_that_the_paper_puts_lower(runs, is_trained, verdict):
    assert (
        ordering(pd.Series(runs, dtype=float), FULL, is_trained=is_trained, should_be_lower=True) == verdict
    )
