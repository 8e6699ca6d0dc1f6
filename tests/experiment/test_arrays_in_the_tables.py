"""Random protocols of arrays are piloted and exported, and what they asked for is found in the CSV files."""

import math
import random
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from gazeforage.experiment import export, simulate

pytestmark = pytest.mark.slow
TRIAL = ["participant", "trial"]
ITEM_PX = 40
SEARCH = {"cue": "none", "start": "centre", "budgets": {6: 1}, "stop_on_target": False, "reports": []}


class Exported(NamedTuple):
    participants: pd.DataFrame
    trials: pd.DataFrame
    layouts: pd.DataFrame
    fixations: pd.DataFrame
    saccades: pd.DataFrame
    areas: pd.DataFrame
    changes: pd.DataFrame

    def arrays(self):
        """Yield each row of `trials` with the items of its first layout."""
        items = dict(iter(self.layouts[self.layouts.layout == 0].groupby(TRIAL)))
        return ((trial, items[trial.participant, trial.trial]) for trial in self.trials.itertuples())

    @property
    def degree_px(self):
        return 2 * self.participants.distance_px[0] * math.tan(math.radians(0.5))


@pytest.fixture
def piloted(make_study, tmp_path):
    def pilot(array, *, search=None, n=2, agent="chance", blocks=None, **more):
        search = SEARCH | {"array": {"item_px": ITEM_PX} | array} | (search or {})
        study = make_study(blocks=blocks or [{"task": "search", "trials": 6}], search=search, **more)
        out = export(
            simulate(study, agent, n),
            tmp_path / "out",
            include=["layouts", "saccades", "areas", "changes"],
        )
        return Exported(*(pd.read_csv(out / f"{name}.csv") for name in Exported._fields))

    return pilot


def random_array(rng):
    placing = rng.choice(
        [
            {"rows": rng.randint(5, 7), "columns": rng.randint(5, 8), "area_px": [800, 700], "jitter_px": 20},
            {"placement": "scattered", "area_px": [rng.randint(600, 900), 600]},
            {"placement": "clumped", "area_px": [900, 700]},
            {"placement": "ring", "radius_px": [180, 320], "ring_places": [rng.randint(6, 10), 14]},
        ]
    )
    kinds = {
        "target": {"shape": "disc", "colour": "red"},
        "few": {"shape": "square", "colour": "blue", "count": rng.randint(0, 3)},
        "a": {"shape": "square", "colour": "lime"},
        "b": {"shape": "disc", "colour": {"any_of": ["black", "white"]}},
    }
    return placing | {"size": rng.randint(6, 18), "kinds": kinds}


@pytest.mark.parametrize("seed", range(6))
def test_counts_and_overlaps(piloted, seed):
    array = random_array(random.Random(seed))
    tables = piloted(array, search={"absent_share": 0.5, "reports": ["presence"]}, seed=seed)
    assert list(tables.trials.groupby("participant").target_present.sum()) == [3, 3]
    for trial, items in tables.arrays():
        counts = items.kind.value_counts().reindex(list(array["kinds"]), fill_value=0)
        assert len(items) == trial.n_items == array["size"]
        assert (counts.target, counts.few) == (trial.target_present, array["kinds"]["few"]["count"])
        assert abs(counts.a - counts.b) <= 1
        centres = items[["x_px", "y_px"]].to_numpy()
        assert min(abs(one - other).max() for one, other in combinations(centres, 2)) >= ITEM_PX
        assert (centres >= ITEM_PX / 2).all()
        assert (centres + ITEM_PX / 2 <= (trial.width_px, trial.height_px)).all()
        assert abs(centres - (trial.start_x_px, trial.start_y_px)).max(axis=1).min() > ITEM_PX / 2
        if trial.target_present:
            (target,) = centres[items.kind == "target"]
            assert target == pytest.approx((trial.target_x_px, trial.target_y_px), abs=0.5)
    assert set(tables.layouts[tables.layouts.kind == "b"].colour) == {"#000000", "#ffffff"}


@pytest.mark.parametrize("turns", [False, True])
def test_a_rings_places_count_clockwise_from_the_top_and_turn_with_the_slot(piloted, turns):
    kinds = {
        "target": {"shape": "diamond", "places": [1, 2]},
        "red": {"shape": "disc", "colour": "red", "count": 1, "places": [3]},
        "other": {"shape": "disc"},
    }
    array = {"size": 5, "placement": "ring", "radius_px": 200, "ring_places": 8, "places_turn": turns}
    tables = piloted(array | {"kinds": kinds}, n=3)
    slots = tables.participants.set_index("participant").slot
    for trial, items in tables.arrays():
        right_px, up_px = items.x_px - trial.width_px / 2, trial.height_px / 2 - items.y_px
        assert np.hypot(right_px, up_px).to_numpy() == pytest.approx(200, abs=1)
        steps = np.rint(np.degrees(np.arctan2(right_px, up_px)) / 45)
        numbers = (steps - (slots[trial.participant] - 1 if turns else 0)) % 8 + 1
        assert list(numbers) == list(items.place)
        assert list(numbers[items.kind == "red"]) == [3]
        assert set(numbers[items.kind == "target"]) <= {1, 2}


def test_recurring_arrays_come_back_once_in_each_block(piloted):
    def recurs(name, keep):
        return {"search": {"array": {"recurs": {"name": name, "arrays": 4, "keep": keep}}}}

    levels = {"old": recurs("old", "layout"), "new": recurs("new", "target_place")}
    kinds = {"target": {"shape": "T"}, "other": {"shape": "L", "rotation": {"any_of": [0, 90, 180, 270]}}}
    tables = piloted(
        {"size": 8, "rows": 6, "columns": 8, "area_px": [800, 600], "jitter_px": 10, "kinds": kinds},
        factors={"context": {"varies": "trials", "levels": levels}},
        blocks=[{"task": "search", "trials": 8, "times": 3, "cross": ["context"]}],
    )
    looks = [frozenset(zip(each.x_px, each.y_px, each.rotation, strict=True)) for _, each in tables.arrays()]
    trials = tables.trials.assign(looks=looks, at=tables.trials.target_x_px + 1j * tables.trials.target_y_px)
    for _, own in trials.groupby("participant"):
        assert (pd.crosstab(own.array_id, own.repetition).to_numpy() == np.ones((8, 3))).all()
        arrays = own.groupby(["context", "array_id"])[["looks", "at"]].nunique()
        assert set(arrays["at"]) == set(arrays.looks["old"]) == {1}
        assert set(arrays.looks["new"]) == {3}
        cells = own.groupby("context")["at"].agg(
            lambda at: {(each.real // 100, each.imag // 100) for each in at}
        )
        assert not cells["old"] & cells["new"]
    assert trials[trials.context == "old"].looks.nunique() == 8, "each participant has arrays of their own"


@pytest.mark.parametrize("seed", range(3))
def test_dwell_and_first_saccades_follow_from_the_fixations_and_the_layouts(piloted, seed):
    """The items shuffle, and those of one kind come late."""
    array = random_array(random.Random(seed)) | {"shuffle_period_s": 0.9}
    array["kinds"]["a"]["visible"] = False
    change = {"when": {"time_s": 0.5}, "kinds": ["a"], "set": {"visible": True}}
    tables = piloted(array, search={"changes": [change]}, seed=seed)
    assert list(tables.changes.time_s) == pytest.approx([0.5] * 12)
    layouts = dict(iter(tables.layouts.groupby([*TRIAL, "layout"])))
    found = []
    for fixation in tables.fixations.itertuples():
        items = layouts[fixation.participant, fixation.trial, fixation.layout]
        items = items if fixation.onset_s >= 0.5 else items[items.kind != "a"]
        outside_px = abs(items[["x_px", "y_px"]].to_numpy() - (fixation.x_px, fixation.y_px)) - ITEM_PX / 2
        apart_px = np.hypot(*outside_px.clip(min=0).T)
        is_near = apart_px.min() <= (tables.degree_px if fixation.fixation else 0)
        found.append(tuple(items[["area", "kind"]].iloc[apart_px.argmin()]) if is_near else (0, ""))
    fixations = tables.fixations.fillna({"area": 0, "kind": ""})
    assert list(zip(fixations.area, fixations.kind, strict=True)) == found
    assert len(set(found)) > 5

    on_areas = fixations[fixations.area > 0].groupby([*TRIAL, "area"])
    areas = tables.areas.set_index([*TRIAL, "area"])
    assert len(areas) == 12 * array["size"]
    looked_at = areas[areas.fixations > 0]
    assert list(looked_at.fixations) == list(on_areas.size())
    assert list(looked_at.dwell_s) == pytest.approx(list(on_areas.duration_s.sum()))
    assert list(looked_at.first_fixation_s) == list(on_areas.onset_s.min())

    firsts = tables.saccades[tables.saccades.amplitude_px >= tables.degree_px].groupby(TRIAL).onset_s.first()
    trials = tables.trials.set_index(TRIAL)
    assert list(trials.first_saccade_latency_s) == list(firsts)
    after = fixations.join(firsts.rename("first_s"), on=TRIAL).query("onset_s > first_s", engine="python")
    assert list(trials.first_saccade_to.fillna("")) == list(after.groupby(TRIAL).kind.first())
