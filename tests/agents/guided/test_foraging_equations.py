"""The equations of `guided`, on cases that can be worked out by hand."""

import math

import numpy as np
import pytest

from gazeforage.agents.guided import foraging
from gazeforage.agents.guided.parameters import ForagerTraits, Habits
from gazeforage.experiment.fitting.leaving import PatchStay, fit_leaving

EXACT = Habits(
    duration_noise=0,
    recognition_noise=0,
    accept_s=0.1,
    caution_s=0.3,
    memory_s=0.05,
    hand_s=0.2,
    press_s=0.1,
    lead_s=0.3,
)
FLIGHT_S = 0.021 + 0.0022 * 4
SLOWER = 1 + 0.3**2
"""For an item of one degree."""
DECIDED_S = FLIGHT_S + (0.1 + 0.05) * SLOWER
REACH_S = 0.1 + 0.2 * 2


def one_step(likeness, hand_busy_s=0.0, **rules):
    """Two targets share attention evenly. The only item is one degree wide, and four from the hand."""
    shared = foraging.SharedSettings((1000, 1000), 50, 50, **rules)
    traits = ForagerTraits(*np.array([[0.0], [1], [1], [0], [0], [1]]))
    likeness = np.array([[[1, 0, 0], [0, 1, likeness]]])
    now = foraging.Situation(
        places=np.array([[200j]]),
        pictures=np.array([[2]]),
        untried=np.array([[True]]),
        n_items=np.array([1]),
        likeness=likeness,
        sameness=likeness,
        confusion=np.array([0.0]),
        worth=np.array([[0.5, 0.5]]),
        last=np.array([0]),
        gaze=np.array([0j]),
        hand=np.array([0j]),
        hand_busy_s=np.array([hand_busy_s]),
    )
    return foraging.step(EXACT, shared, traits, now, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("rules", "click_s", "lead_s"),
    [
        pytest.param({}, DECIDED_S + REACH_S, 0.3, id="the-eyes-leave-first"),
        pytest.param({"hand_busy_s": 1.0}, 1 + REACH_S, 0.3, id="the-hand-is-behind"),
        pytest.param({"by_gaze": True}, DECIDED_S, 0, id="no-hand-to-move"),
        pytest.param({"mistakes_end_it": True}, DECIDED_S + 0.3 * SLOWER + REACH_S, 0.3, id="with-caution"),
        pytest.param({"speed_px_s": 25 * 50}, DECIDED_S + 0.15 * SLOWER + REACH_S, 0.3, id="in-fast-drift"),
    ],
)
def test_a_click_takes_the_sum_of_its_parts(rules, click_s, lead_s):
    step = one_step(1, **rules)
    found = (step.target.item(), step.click_s.item(), step.duration_s.item())
    assert found == pytest.approx((1, click_s, click_s - lead_s), abs=1e-4)


def test_an_item_that_is_only_half_like_a_target_is_turned_down():
    step = one_step(0.5)
    expected_s = FLIGHT_S + (EXACT.reject_s + 0.05) * SLOWER
    assert (step.target.item(), step.duration_s.item()) == pytest.approx((-1, expected_s), abs=1e-4)


def test_the_average_rate_counts_the_travel():
    ledger = foraging.Ledger(recent_s=2)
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
