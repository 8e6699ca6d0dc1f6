"""The equations of search in arrays, on cases that can be worked out by hand."""

import numpy as np
import pytest

from gazeforage.agents.guided import searching
from gazeforage.agents.guided.parameters import SearchHabits

EVEN = SearchHabits(
    nearness=0,
    settle_s=0,
    give_up_s=0,
    overlooking=0,
    forgetting=0,
    residue=1e-4,
    inhibition=8,
    impatience=0.1,
)
N_TRIALS = 2000
DECIDING_S = 0.05


def searched(n_items, *, target, pull=0.0, field_deg=1e6):
    """Return the times and the items accepted, where the target has `pull` more priority than the rest."""
    each, whole = np.ones((N_TRIALS, n_items)), np.ones(N_TRIALS)
    prospect = searching.Prospect(
        places=5 * each * np.exp(2j * np.pi * np.arange(n_items) / n_items),
        guidance=each * pull * (np.arange(n_items) == target),
        guidance_if_target=each * pull,
        history=0 * each,
        fading=0 * each,
        field_deg=field_deg * each,
        detail_deg=field_deg * each,
        deciding_s=DECIDING_S * each,
        target=np.full(N_TRIALS, target),
        may_be_absent=whole > 0,
        needs_a_look=whole < 0,
        rejecting_s=0 * whole,
        accepting_s=0 * whole,
        slowness=whole,
        eye_slowness=whole,
        enough=-5 * whole,
    )
    draws = np.random.default_rng(0).random((n_items, searching.N_STEP_DRAWS, N_TRIALS))
    return searching.search_to_the_end(EVEN, prospect, draws)


@pytest.mark.parametrize("n_items", [4, 12])
def test_with_no_guidance_it_is_a_serial_search_that_stops_at_the_target(n_items):
    present_s, accepted = searched(n_items, target=0)
    absent_s, none = searched(n_items, target=-1)
    assert present_s.mean() == pytest.approx(DECIDING_S * (n_items + 1) / 2, rel=0.04)
    assert absent_s == pytest.approx(DECIDING_S * n_items)
    assert ({*accepted}, {*none}) == ({0}, {-1})


@pytest.mark.parametrize("target", [0, -1])
def test_a_target_that_would_pop_out_is_found_or_ruled_out_in_one_step(target):
    time_s, accepted = searched(12, target=target, pull=20)
    assert time_s == pytest.approx(DECIDING_S)
    assert {*accepted} == {target}


def test_the_first_item_is_drawn_in_proportion_to_the_exponent_of_its_priority():
    time_s, _ = searched(5, target=0, pull=np.log(4))
    assert np.isclose(time_s, DECIDING_S).mean() == pytest.approx(4 / (4 + 4), abs=0.03)


def test_an_item_beyond_the_field_costs_a_saccade():
    time_s, _ = searched(1, target=0, field_deg=1e-3)
    assert time_s == pytest.approx(searching.LATENCY_S + 0.021 + 0.0022 * 5 + DECIDING_S)
