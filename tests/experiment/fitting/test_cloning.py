"""A clone must take on the habits of whoever it learnt from."""

import pytest
from commands import refusal, succeeds
from foraging_runs import top_bias

from gazeforage.experiment import evaluate, load_study, read_tables, simulate, train_vf

pytestmark = pytest.mark.slow
CONDITION = "even"


@pytest.fixture(scope="module")
def study(make_study):
    """The array is small, since a network's cost grows with the square of its cells."""
    condition = {"values": [2, 4, 8, 16], "counts": [5, 5, 5, 5], "items": 28, "held_out": True}
    foraging = {"conditions": {CONDITION: condition}, "rows": 6, "columns": 6, "max_clicks": 10}
    blocks = [{"task": "foraging", "condition": CONDITION, "trials": 3}]
    return load_study(make_study(blocks=blocks, foraging=foraging))


@pytest.mark.parametrize("teacher", ["vf", "feat-only"])
def test_a_clone_recovers_the_click_bias_of_its_teacher(study, teacher, tmp_path):
    """`vf` prefers the most valuable target, and `feat-only` knows nothing of value."""
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("based_on: vf\nevery_stage: {steps: 8000}\n", encoding="utf-8")
    pilot = simulate(study, teacher, 20)
    options = {"weights": str(train_vf(tmp_path / "clone", recipe=recipe, clone=pilot))}
    clones = simulate(study, "vf", 20, out=tmp_path / "clones", options=options)
    theirs, ours = (top_bias(read_tables(each), CONDITION) for each in (pilot, clones))
    assert (theirs > 0.4) == (teacher == "vf")
    assert ours == pytest.approx(theirs, abs=0.15)
    if teacher == "feat-only":
        strangers = read_tables(simulate(study, teacher, 2, seed=1, out=tmp_path / "new"), layouts=True)
        cloned, shipped = (evaluate(study, "vf", strangers, options=o).summary()["ll"] for o in (options, {}))
        assert cloned > shipped


def test_one_participant_is_too_few_and_a_cloning_recipe_needs_sessions(study, tmp_path):
    pilot = succeeds("simulate", study.folder, "--agent", "chance", "-n", 1).out.strip()
    assert "2 participants or more" in refusal("train", "vf", "--clone", pilot, "--out", tmp_path / "w")
    assert "--clone" in refusal("train", "vf", "--recipe", "ivsn-nn", "--out", tmp_path / "w")
