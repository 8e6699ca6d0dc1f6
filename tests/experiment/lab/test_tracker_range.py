"""`check` names stimuli that lie outside the EyeLink's range, before there is a tracker to ask."""

import pytest
from commands import succeeds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rig", "is_named"),
    [
        ({"distance_cm": 40}, True),
        ({"distance_cm": 100}, False),
        ({"distance_cm": 40, "tracker": "none"}, False),
    ],
)
def test_check_names_stimuli_outside_the_range(make_study, rig, is_named):
    study = make_study(rig=rig, blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 1}])
    assert ("outside the EyeLink's range" in succeeds("check", study).out) == is_named
