"""`check` names what a design asks for and its participants will not get."""

import pytest

from gazeforage.experiment import check_study, load_study, read_tables, simulate
from gazeforage.stimuli import GazeforageError


def searches(make_study, share, *trials, odd="present"):
    blocks = [{"task": "search", "trials": count} for count in trials]
    return make_study(
        blocks=blocks, search={"absent_share": share, "generated_scenes": 6, "odd_absent_trial": odd}
    )


def test_check_gives_the_share_of_absent_trials_that_people_get(make_study):
    study = searches(make_study, 0.5, 3)
    (line,) = [line for line in check_study(study).splitlines() if "absent_share" in line]
    assert all(words in line for words in ("is 0.5", "1 of 3 trials", "0.33", "multiple of 2"))
    trials = read_tables(simulate(study, "chance", 4)).trials
    assert set(trials.groupby("participant").target_present.sum()) == {2}
    assert "absent_share" not in check_study(searches(make_study, 0.5, 3, odd="alternates"))


@pytest.mark.parametrize(("share", "trials"), [(0.5, [4]), (0.5, [3, 3]), (0.33, [3]), (None, [3])])
def test_a_share_that_divides_its_cell_is_not_mentioned(make_study, share, trials):
    assert "absent_share" not in check_study(searches(make_study, share, *trials))


def test_check_gives_the_counts_that_shares_of_targets_come_to(make_study):
    conditions = {
        "Even": {"values": [1, 2], "shares": [3, 1], "items": 40},
        "Rare": {"values": [1, 2], "shares": [97, 3], "items": 40},
    }
    blocks = [{"task": "foraging", "condition": name} for name in conditions]
    said = check_study(make_study(blocks=blocks, foraging={"conditions": conditions}))
    assert "Rare are 97/3, but the 12 targets among 40 items come to 12/0" in said
    assert "shares of Even" not in said


def test_groups_that_every_block_overrules_are_refused(make_study):
    levels = {"short": {"search": {"cue_s": 1}}, "long": {"search": {"cue_s": 5}}}
    factors = {"cue": {"varies": "participants", "levels": levels}}
    own = {"task": "search", "trials": 1, "set": {"search": {"cue_s": 2}}}
    with pytest.raises(GazeforageError, match=r"factors.cue: every block sets search.cue_s"):
        load_study(make_study(factors=factors, blocks=[own, own]))
    blocks = [own | {"practice": True}, {"task": "search", "trials": 1}]
    assert "Block 1 sets search.cue_s" in check_study(make_study(factors=factors, blocks=blocks))
