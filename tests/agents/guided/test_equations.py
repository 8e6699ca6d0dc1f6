"""The equations of `guided`, on cases that can be worked out by hand."""

import math

import numpy as np
import pytest

from gazeforage.agents.guided import equations
from gazeforage.agents.guided.parameters import ForagerTraits, Habits
from gazeforage.experiment.fitting.leaving import PatchStay, fit_leaving

EXACT = Habits(duration_noise=0, recognition_noise=0, accept_s=0.1, caution_s=0.3, memory_s=0.05, hand_s=0.2)


def one_step(likeness, *, by_gaze=False, mistakes_end_it=False):
    """Two targets share attention evenly. The only item is four of its widths from the hand."""
    shared = equations.SharedSettings((1000, 1000), 50, False, by_gaze, mistakes_end_it)
    traits = ForagerTraits(*np.array([[0.0], [1], [1], [0], [0], [1]]))
    now = equations.Situation(
        places=np.array([[200j]]),
        pictures=np.array([[2]]),
        untried=np.array([[True]]),
        n_items=np.array([1]),
        likeness=np.array([[[1, 0, 0], [0, 1, likeness]]]),
        worth=np.array([[0.5, 0.5]]),
        last=np.array([0]),
        gaze=np.array([0j]),
        hand=np.array([0j]),
    )
    step = equations.step(EXACT, shared, traits, now, np.random.default_rng(0))
    return step.target.item(), step.duration_s.item()


@pytest.mark.parametrize(
    ("likeness", "rules", "expected"),
    [
        pytest.param(1, {}, (1, 0.1 + 0.05 + 0.2 * 2), id="taken"),
        pytest.param(1, {"by_gaze": True}, (1, 0.1 + 0.05), id="no-hand-to-move"),
        pytest.param(1, {"mistakes_end_it": True}, (1, 0.1 + 0.05 + 0.2 * 2 + 0.3), id="with-caution"),
        pytest.param(0.5, {}, (-1, EXACT.reject_s + 0.05), id="turned-down"),
    ],
)
def test_a_step_takes_the_sum_of_its_parts(likeness, rules, expected):
    assert one_step(likeness, **rules) == pytest.approx(expected, abs=1e-4)


def test_the_average_rate_counts_the_travel():
    ledger = equations.Ledger(recent_s=2)
    ledger.enter_patch(hoped_rate=0)
    ledger.earn(10, elapsed_s=3)
    ledger.earn(0, elapsed_s=2)
    recent_rate = 10 / 2 / math.e
    assert ledger.share_of_average(travel_s=15) == pytest.approx(recent_rate / (10 / (5 + 15)))


def test_only_patches_that_were_left_by_choice_decide_the_fit_of_leaving():
    left = [PatchStay("a", block, 5, [(3, 100), (0, 12)], was_left=True) for block in range(20)]
    ended = [PatchStay("a", block, 5, [(3, 100)], was_left=False) for block in range(20, 40)]
    start = Habits(recent_s=3)
    recent_rate = 3 / 3 * math.exp(-12 / 3)
    average_rate = 3 / (112 + 5)
    share = fit_leaving(left + ended, start)["leaving_share"]
    assert share == pytest.approx(recent_rate / average_rate, abs=1e-4)
    assert fit_leaving(left[1:] + ended, start) == {}
