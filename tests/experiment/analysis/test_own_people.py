"""A study's own people, as `evaluate` and `fit` take them."""

from gazeforage.experiment import load_study
from gazeforage.experiment.analysis.own_people import own_people


def test_people_who_only_foraged_have_no_scenes_to_match(make_lab):
    lab = make_lab(blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 1}])
    lab.run("p01")
    _, tables = own_people(load_study(lab.folder))
    assert tables.trials["scene"].isna().tolist() == [True]
