"""Staircases, against PsychoPy's handlers and an observer whose threshold is known."""

import math
import random
from statistics import fmean

import msgspec
import numpy as np
import pytest
from one_key import Probe, ProbeRules, play

from gazeforage.experiment import read_tables, simulate
from gazeforage.experiment.records.journal.headers import make_header
from gazeforage.experiment.records.journal.segments import encode, segment_path
from gazeforage.experiment.records.sessions.changes import rig_changes_since
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.testing import check_task
from gazeforage.protocols.planning import quest_plus
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.planning.durations import frames_until
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.procedure import procedure_of
from gazeforage.protocols.planning.staircases import value_after
from gazeforage.protocols.play.outcomes import StaircaseStep, TrialStarted
from gazeforage.protocols.schema.staircases import Staircase
from gazeforage.protocols.session.progress import Progress
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli import GazeforageError

UP_DOWN = {"sets": "probe.level", "start": 1.0, "step": 0.1, "down": 2, "min": 0.1, "max": 1.5}
VALUES = np.geomspace(0.05, 2, 17).round(4).tolist()
QUEST = {"sets": "probe.level", "method": "quest-plus", "values": VALUES, "aim": 0.8}


def adapting(study_of, staircase, n_trials=12, n_held=2, **more):
    blocks = [
        {"task": "probe", "trials": n_trials, "adapt": "s"},
        {"task": "probe", "trials": n_held, "hold": "s"},
    ]
    return study_of(**{"staircases": {"s": staircase}, "blocks": blocks, **more})


def shown(study, is_right, slot=1):
    entries = play(Session(Plan(study.protocol, study.catalogue, slot)), is_right)
    return [entry for entry in entries if isinstance(entry, TrialStarted)]


def values_for(study, answers):
    return [
        each.staircases["s"] for each in shown(study, lambda trial: [*answers, 1, 1][trial.record.trial - 1])
    ]


def weibull(value, threshold=0.4):
    return 0.98 - 0.48 * math.exp(-((value / threshold) ** 3))


def value_at(share):
    return 0.4 * (-math.log((0.98 - share) / 0.48)) ** (1 / 3)


@pytest.mark.slow
@pytest.mark.parametrize(("down", "up", "steps"), [(3, 1, [0.1]), (2, 1, [0.4, 0.2, 0.05]), (2, 2, [0.25])])
def test_up_down_shows_what_psychopy_would(study_of, down, up, steps):
    from psychopy.data import StairHandler

    rng = random.Random(down)
    answers = [rng.random() < 0.7 for _ in range(80)]
    handler = StairHandler(
        1.0, None, steps, 999, up, down, False, stepType="lin", minVal=0.1, maxVal=1.5, autoLog=False
    )
    for answer in answers:
        next(handler)
        handler.addResponse(int(answer))
    ours = values_for(adapting(study_of, UP_DOWN | {"down": down, "up": up, "step": steps}, 80), answers)
    assert len(handler.reversalIntensities) > 6
    assert ours == pytest.approx(
        [*handler.intensities, *[fmean(handler.reversalIntensities[-6:])] * 2], abs=1e-6
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_quest_plus_shows_what_psychopy_would(study_of):
    from psychopy.data import QuestPlusHandler

    logs = np.log10(VALUES)
    thresholds = np.linspace(logs[0], logs[-1], quest_plus.N_THRESHOLDS)
    handler = QuestPlusHandler(
        30, logs, thresholds, quest_plus.SLOPES, [0.5], [0.02], [True, False], stimScale="log10"
    )
    rng = random.Random(0)
    theirs, answers = [], []
    for intensity in handler:
        theirs.append(10**intensity)
        answers.append(rng.random() < weibull(theirs[-1]))
        handler.addResponse(answers[-1])
    *ours, held, _ = values_for(adapting(study_of, QUEST, 30), answers)
    assert ours == pytest.approx(theirs)
    mean = handler.paramEstimate
    assert 0.98 - 0.48 * math.exp(-((held / 10 ** mean["threshold"]) ** mean["slope"])) == pytest.approx(
        0.8, abs=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("staircase", "n_people", "expected"),
    [
        pytest.param(
            UP_DOWN | {"down": 3, "step": [0.2, 0.1, 0.03]}, 20, value_at(0.5 ** (1 / 3)), id="3-down"
        ),
        pytest.param(
            UP_DOWN | {"down": 2, "step": [0.2, 0.1, 0.03]}, 20, value_at(0.5 ** (1 / 2)), id="2-down"
        ),
        pytest.param(QUEST, 4, value_at(0.8), id="quest-plus"),
        pytest.param(QUEST | {"harder": "higher"}, 4, 0.16 / value_at(0.8), id="quest-plus-turned"),
    ],
)
def test_a_known_threshold_is_found(study_of, staircase, n_people, expected):
    staircase = Staircase.model_validate(staircase)
    rng = random.Random(1)
    estimates = []
    for _ in range(n_people):
        steps = []
        for _ in range(100):
            value = value_after(staircase, steps, is_held=False)
            ease = value if staircase.harder == "lower" else 0.16 / value
            steps.append(StaircaseStep("s", value, rng.random() < weibull(ease)))
        estimates.append(value_after(staircase, steps, is_held=True))
    assert fmean(estimates) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("refresh_hz", [60, 85, 144])
def test_a_duration_moves_by_whole_frames_and_the_column_is_what_was_shown(study_of, refresh_hz):
    staircase = {"sets": "probe.show_s", "start": 0.07, "step": 0.004, "down": 1, "min": 0.02, "max": 0.1}
    records = shown(
        adapting(study_of, staircase, 24, rig={"refresh_hz": refresh_hz}), lambda t: t.record.trial < 11
    )
    frames = [frames_until(each.settings["probe"]["show_s"], refresh_hz) for each in records]
    assert [each.staircases["s"] for each in records] == pytest.approx(
        [n / refresh_hz for n in frames], abs=1e-6
    )
    assert frames[:2] == [round(0.07 * refresh_hz), round(0.07 * refresh_hz) - 1]
    assert (min(frames), max(frames)) == (math.ceil(0.02 * refresh_hz), math.floor(0.1 * refresh_hz))


def test_a_size_in_degrees_is_given_as_its_whole_pixels_were_seen(study_of):
    study = adapting(study_of, UP_DOWN | {"sets": "probe.radius_deg", "harder": "higher", "down": 1}, 3)
    records = shown(study, lambda trial: True)
    radii = [each.settings["probe"]["radius_px"] for each in records]
    degrees = [math.degrees(2 * math.atan(radius / 2 / study.rig.distance_px)) for radius in radii]
    assert [each.staircases["s"] for each in records] == pytest.approx(degrees, abs=1e-6)
    assert degrees == pytest.approx([1.0, 1.1, 1.2, 1.2, 1.2], abs=0.03)  # with no reversal, its last value


def test_a_trial_with_an_empty_cell_does_not_count(study_of):
    assert values_for(adapting(study_of, UP_DOWN, 5), [1, None, 1, None, 0])[:5] == [1, 1, 1, 0.9, 0.9]


def test_each_level_can_have_its_own_and_a_held_block_never_comes_first(study_of):
    factors = {"side": {"varies": "trials", "levels": {"good": {}, "bad": {}}}}
    blocks = [
        {"task": "probe", "trials": n, "cross": "side", key: "s"} for n, key in ((8, "adapt"), (2, "hold"))
    ]
    study = adapting(study_of, UP_DOWN | {"for_each": "side", "down": 1}, factors=factors, blocks=blocks)
    for slot in (1, 2):
        records = shown(study, lambda trial: trial.record.levels["side"] == "good", slot)
        good, bad = ([r.staircases["s"] for r in records if r.levels["side"] == s] for s in ("good", "bad"))
        assert (good, bad) == ([1, 0.9, 0.8, 0.7, 0.7], [1, 1.1, 1.2, 1.3, 1.3])


@pytest.mark.slow
@pytest.mark.parametrize("staircase", [UP_DOWN, QUEST], ids=["up-down", "quest-plus"])
def test_launches_that_die_in_a_trial_add_up_to_one_session_and_replay(study_of, staircase):
    study = adapting(study_of, staircase | {"sets": "probe.show_s"}, 14, 4)
    folder = study.folder / "data" / "p1"
    folder.mkdir(parents=True)
    plan = Plan(study.protocol, study.catalogue, 1)

    def is_right(trial):
        return trial.record.trial % 4 != 0

    progress = Progress()
    for number, n_trials in enumerate([5, 1, 9, None], start=1):
        who = {"participant": "p1", "kind": "human", "tracker": "none", "seed": 0}
        header = make_header(study, plan, folder, progress=progress, visit=1, **who)
        entries = play(Session(plan, progress, visit=1), is_right, stop_after=n_trials and n_trials + 1)
        starts = [place for place, entry in enumerate(entries) if isinstance(entry, TrialStarted)]
        kept = entries if n_trials is None else entries[: starts[-1] + 1]
        segment_path(folder, number).write_bytes(encode([header, *kept]))
        progress = msgspec.json.decode(
            msgspec.json.encode(SessionLog(open_session(folder)).progress), type=Progress
        )
    trials = read_tables(study.folder).trials
    assert trials["segment"].nunique() == 4
    assert list(trials["s"]) == [each.staircases["s"] for each in shown(study, is_right)]
    assert verify(open_session(folder)) > 0
    assert (
        "refresh_hz"
        in rig_changes_since(open_session(folder), study.rig.model_copy(update={"refresh_hz": 75}))[0]
    )


def test_a_pilot_has_the_column_and_the_digest_and_methods_know_the_staircase(study_of):
    study = adapting(study_of, UP_DOWN | {"sets": "probe.show_s", "down": 1}, 6)
    trials = read_tables(simulate(study, "chance", 1)).trials
    assert list(trials["s"]) == pytest.approx(list(trials["duration_s"]), abs=1e-5)
    assert list(trials["s"].diff()[1:6] < 0) == list(trials["correct"][:5])
    other = adapting(study_of, UP_DOWN | {"sets": "probe.show_s", "down": 2}, 6)
    assert design_digest(study.protocol, study.catalogue) != design_digest(other.protocol, other.catalogue)
    methods = " ".join(procedure_of(study.protocol, study.catalogue, 2000, 60))
    for words in (
        "1-down, 1-up",
        "frames at 60 Hz",
        "holding s at its estimate",
        "With s at its first value",
    ):
        assert words in methods


@pytest.mark.parametrize(
    ("changes", "more", "message"),
    [
        ({"sets": "probe.word"}, {}, "probe.word is not a number"),
        ({"sets": "probe.is_loud"}, {}, "is not a number"),
        ({"sets": "probe.levle"}, {}, "The closest is level"),
        ({"sets": "search.cue_s"}, {}, "no effect in a block of probe"),
        ({"sets": "search.generated_scenes"}, {}, "same for the whole study"),
        ({"sets": "dead_time_s", "start": 0.5}, {}, "at dead_time_s = 1.5.*less than or equal to 1"),
        ({"sets": "probe.radius_px"}, {}, "two whole numbers"),
        ({"by": "disc_px"}, {}, "no true-or-false column of probe. It has correct"),
        ({"start": 9}, {}, "start must lie"),
        ({"step": None}, {}, "step"),
        ({"values": [1, 2, 3]}, {}, "values is for `method: quest-plus`"),
        ({"for_each": "side"}, {}, "does not cross"),
        ({"refresh_hz": 100}, {}, "taken from the rig"),
        ({}, {"blocks": [{"task": "probe"}]}, "no block uses"),
        ({}, {"blocks": [{"task": "probe", "adapt": "z"}]}, "there is no staircase z"),
        ({}, {"blocks": [{"task": "probe", "hold": "s"}]}, "no block before this one adapts"),
        ({}, {"blocks": [{"task": "probe", "adapt": "s", "set": {"probe": {"level": 2}}}]}, "`set` sets"),
        ({"sets": "search.cue_s"}, {"blocks": [{"task": "search", "trials": 1, "adapt": "s"}]}, "never move"),
    ],
)
def test_a_staircase_that_could_not_work_is_refused(study_of, changes, more, message):
    with pytest.raises(GazeforageError, match=message):
        adapting(study_of, UP_DOWN | changes, search={"generated_scenes": 1}, **more)


def growing(radius_px, **attributes):
    rules = type("Rules", (ProbeRules,), {"radius_px": radius_px})
    return type("Growing", (Probe,), {"rules": lambda _, stage, trial: rules(stage, trial), **attributes})


def from_earlier_trials(rules):
    return 5 + sum(row["disc_px"] for row in rules.trial.earlier) + len(rules.trial.earlier)


def from_the_stage(rules):
    rules.stage.n_shown = getattr(rules.stage, "n_shown", 0) + 1
    return 5 + rules.stage.n_shown


@pytest.mark.slow
def test_a_task_may_read_earlier_trials_but_not_keep_its_own_count(tmp_path):
    check_task(growing(from_earlier_trials, reads_earlier_trials=True))
    with pytest.raises(GazeforageError, match="does not survive a resume"):
        check_task(growing(from_the_stage))
    with pytest.raises(GazeforageError, match="reads_earlier_trials = True"):
        check_task(growing(from_earlier_trials))
