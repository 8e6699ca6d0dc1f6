"""Training and the fit of `vf-fitted` play a copy of the rules, which knows only the published ones."""

import pytest
from small_recipes import small

from gazeforage.agents.refusals import CannotPlay
from gazeforage.experiment import load_study, read_tables, simulate, train_vf
from gazeforage.experiment.fitting.vf import fit_vf
from gazeforage.stimuli import GazeforageError

pytestmark = pytest.mark.slow
RULES = [("goal_points", 900), ("on_distractor", "end")]


@pytest.mark.parametrize(("name", "value"), RULES)
def test_a_recipe_with_such_a_rule_is_refused(name, value, tmp_path):
    with pytest.raises(GazeforageError, match=f"cannot play `{name}`"):
        train_vf(tmp_path / "w", recipe=small("vf", tmp_path, foraging={name: value}), device="cpu")


@pytest.mark.parametrize(("name", "value"), RULES)
def test_vf_is_not_fitted_to_people_who_had_such_a_rule(name, value, make_study):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 6}]
    study = load_study(make_study(blocks=blocks, foraging={name: value}))
    people = read_tables(simulate(study, "random-target", 1))
    with pytest.raises(CannotPlay, match=name):
        fit_vf(study, people, device="cpu", options={})
