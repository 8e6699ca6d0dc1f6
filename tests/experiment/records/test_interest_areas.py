"""How fixations are given to interest areas, and what follows for the first saccade and for dwell."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazeforage.experiment.records.tables.looking import Looking
from gazeforage.protocols.play.areas import AreaShown, Drift, areas_of_screens
from gazeforage.protocols.play.outcomes import Fixated
from gazeforage.protocols.play.trial import SaccadeMade
from gazeforage.stimuli import Area, Box

DISTANCE_PX = 40 / (2 * math.tan(math.radians(0.5)))
"""One degree is then 40 px."""
TARGET = AreaShown(1, "target", Box(300, 100, 60, 60))
RED = AreaShown(2, "red", Box(100, 100, 60, 60))


def looking(areas, *places):
    """Each place is x, y and an onset. A fixation lasts 0.2 s."""
    return Looking(areas, [Fixated(x, y, onset_s, 0.2) for x, y, onset_s in places], DISTANCE_PX)


def kinds(areas, *places):
    return [cells.get("kind") for cells in looking(areas, *places).fixation_cells()]


def saccade(onset_s, amplitude_px=200.0, blink=False):
    return SaccadeMade(onset_s, 0.04, amplitude_px, blink)


@pytest.mark.parametrize(
    ("place", "kind"),
    [
        pytest.param((330, 130, 0.3), "target", id="inside"),
        pytest.param((261, 130, 0.3), "target", id="just-under-a-degree-short"),
        pytest.param((259, 130, 0.3), None, id="just-over-a-degree-short"),
        pytest.param((270, 70, 0.3), None, id="off-a-corner-by-more-than-a-degree"),
        pytest.param((290, 130, 0.0), None, id="the-start-has-no-reach"),
        pytest.param((310, 130, 0.0), "target", id="the-start-inside-a-box"),
    ],
)
def test_a_fixation_belongs_to_a_box_within_a_degree(place, kind):
    assert kinds([TARGET, RED], place) == [kind]


def test_of_boxes_that_hold_a_fixation_the_smallest_wins():
    table = AreaShown(2, "table", Box(200, 0, 280, 280))
    assert kinds([table, TARGET], (340, 140, 0.3), (295, 130, 0.6)) == ["target", "table"]


def test_an_item_counts_only_while_it_can_be_seen():
    late = TARGET._replace(from_s=1.0, to_s=2.0)
    assert kinds([late], *((330, 130, t_s) for t_s in (0.9, 1.0, 1.9, 2.0))) == [
        None,
        "target",
        "target",
        None,
    ]


def test_a_drifting_item_is_followed_round_a_bounce():
    drifting = TARGET._replace(from_s=1.0, drift=Drift((100.0, 0.0), 1.0, (500, 500)))
    places = [(330, 130, 1.0), (330, 130, 3.0), (530, 130, 3.0), (330, 130, 5.0), (130, 130, 5.5)]
    assert kinds([drifting, RED], *places) == ["target", None, "target", "target", "red"]


BOXES = st.builds(Box, st.integers(0, 400), st.integers(0, 400), st.integers(1, 90), st.integers(1, 90))
STRETCHES = st.lists(st.tuples(BOXES, st.floats(0, 9), st.floats(0, 9)), max_size=12)


@given(STRETCHES, st.randoms(use_true_random=True))
def test_every_fixation_gets_the_distance_that_plain_geometry_gives(stretches, rng):
    areas = [AreaShown(n, "any", box, t_s, t_s + for_s) for n, (box, t_s, for_s) in enumerate(stretches, 1)]
    places = [(rng.uniform(0, 500), rng.uniform(0, 500), n / 7) for n in range(1, 80)]
    for (x, y, t_s), cells in zip(places, looking(areas, *places).fixation_cells(), strict=True):
        apart = {}
        for area in (each for each in areas if each.from_s <= t_s < each.to_s):
            left, top, right, bottom = area.box.corners
            apart[area.number] = math.dist((x, y), (min(max(x, left), right), min(max(y, top), bottom)))
        if min(apart.values(), default=math.inf) > 40:
            assert cells == {}
        else:
            assert apart[cells["area"]] == pytest.approx(min(apart.values()))
            assert cells["area_distance_px"] == pytest.approx(apart[cells["area"]], abs=0.006)


@pytest.mark.parametrize(
    ("saccades", "expected"),
    [
        pytest.param([saccade(0.26)], ("red", 0.26), id="plain"),
        pytest.param([saccade(0.1, 20.0), saccade(0.26)], ("red", 0.26), id="after-a-microsaccade"),
        pytest.param([saccade(0.1, 5.0, True), saccade(0.26)], ("red", 0.26), id="after-a-blink-in-place"),
        pytest.param([saccade(0.26, blink=True), saccade(0.56)], (None, None), id="moved-under-a-blink"),
        pytest.param([saccade(-0.01), saccade(0.26)], (None, None), id="left-before-the-onset"),
        pytest.param([saccade(0.1, None), saccade(0.26)], (None, 0.1), id="landed-unseen"),
        pytest.param([saccade(0.9)], (None, 0.9), id="landed-after-the-offset"),
        pytest.param([], (None, None), id="none"),
    ],
)
def test_the_first_saccade(saccades, expected):
    path = looking([TARGET, RED], (230, 300, 0.0), (140, 180, 0.3), (330, 130, 0.6))
    cells = path.first_saccade_cells(saccades)
    assert (cells.get("first_saccade_to"), cells.get("first_saccade_latency_s")) == expected


def test_dwell_adds_up_and_a_return_is_another_visit():
    on_target, on_red, away = (330, 130), (130, 130), (230, 400)
    path = [away, on_target, on_target, away, on_target]
    seen = looking(
        [TARGET, RED, RED._replace(box=Box(0, 0, 9, 9), from_s=5.0)],
        *((*at, n / 4) for n, at in enumerate(path)),
    )
    columns = ("area", "first_fixation_s", "dwell_s", "fixations", "visits", "x_px")
    assert [tuple(map(row.get, columns)) for row in seen.area_rows(has_gaze=True)] == [
        (1, 0.25, 0.6, 3, 2, on_target[0]),
        (2, None, 0.0, 0, 0, on_red[0]),
    ]
    assert all("dwell_s" not in row for row in looking([TARGET]).area_rows(has_gaze=False))


def test_an_area_keeps_its_number_from_screen_to_screen():
    left, right = Box(0, 0, 9, 9), Box(50, 0, 9, 9)
    frames = (Area("frame", left), Area("frame", right))
    areas = areas_of_screens([(0.0, frames), (0.1, ()), (0.2, (Area("dot", right), *frames))])
    assert [(each.number, each.kind, each.from_s, each.to_s) for each in areas] == [
        (1, "frame", 0.0, 0.1),
        (2, "frame", 0.0, 0.1),
        (3, "dot", 0.2, math.inf),
        (1, "frame", 0.2, math.inf),
        (2, "frame", 0.2, math.inf),
    ]
