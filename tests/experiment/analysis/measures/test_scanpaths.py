import dataclasses
import functools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tidy import FORAGING, SEARCH, path, tidy

from gazeforage.experiment.analysis import measures
from gazeforage.experiment.analysis.tasks.foraging.similarity import edit_distance, scanmatch
from gazeforage.experiment.analysis.tasks.search.multimatch import MULTIMATCH

cells = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=8).map(tuple)


@functools.cache
def best_alignment(one, other):
    if not one or not other:
        return 0.0
    paired = 3.5 - math.dist(one[0], other[0]) + best_alignment(one[1:], other[1:])
    return max(paired, best_alignment(one[1:], other), best_alignment(one, other[1:]))


@given(cells, cells)
def test_scanmatch_is_the_best_of_all_alignments(one, other):
    longer = max(len(one), len(other))
    assert scanmatch(one, other) == pytest.approx(best_alignment(one, other) / 3.5 / longer)
    assert scanmatch(one, one) == 1


def test_edit_distance_from_kitten_to_sitting():
    kitten, sitting = ([divmod(ord(letter), 16) for letter in word] for word in ("kitten", "sitting"))
    assert edit_distance(kitten, sitting) == 3


def test_foraging_paths_are_compared_only_on_the_same_array():
    trials = [FORAGING | {"participant": id_} for id_ in "abcd"]
    layouts = [
        {"participant": id_, "layout": 0, "row": 0, "column": column, "item": "gem"}
        for id_, column in zip("abcd", (0, 0, 1, 0), strict=True)
    ]
    fixations = [
        *path([(10, 10), (330, 330)]),
        *path([(350, 350)], participant="b"),
        *path([(10, 10)], participant="c"),
    ]
    tables = tidy(trials, layouts=layouts, fixations=fixations)
    pairs = measures.foraging_similarity(tables)
    assert (pairs["participant"] + pairs["other_participant"]).tolist() == ["ab", "ad", "bd"]
    assert pairs["scanmatch"].tolist() == pytest.approx([0.5, math.nan, math.nan], nan_ok=True)
    assert pairs["edit_distance"].tolist() == [1, 2, 1]
    assert len(measures.foraging_similarity(tables, tables)) == 3 * 3 + 1


@pytest.mark.slow
def test_multimatch_among_people_is_near_the_published_one(searchers):
    trials = searchers.trials
    ten = dataclasses.replace(searchers, trials=trials[trials["participant"] <= "14"])
    scores = measures.multimatch_scores(ten)[list(MULTIMATCH)].mean()
    assert scores.tolist() == pytest.approx([0.924, 0.728, 0.916, 0.839], abs=0.02)


def test_multimatch_of_a_path_moved_by_one_cell_differs_in_position_alone():
    ours = tidy([SEARCH], fixations=path([(100, 100), (300, 50), (480, 400), (900, 700)]))
    theirs = tidy([SEARCH], fixations=path([(132, 100), (134, 101), (332, 50), (512, 400)]))
    scores = measures.multimatch_scores(ours, theirs).iloc[0]
    assert scores[list(MULTIMATCH)].tolist() == pytest.approx([1, 1, 1, 1 - 1 / 40])


def test_short_paths_give_a_missing_value_and_a_count():
    trials = [SEARCH | {"participant": id_} for id_ in "abc"]
    fixations = path([(0, 0), (500, 400)]) + path([(0, 0), (99, 99), (500, 400)], participant="b")
    scores = measures.multimatch_scores(tidy(trials, fixations=fixations)).iloc[0]
    assert math.isnan(scores["mean"])
    assert (scores["n_pairs"], scores["n_too_short"]) == (0, 2)
