"""No stop, crash, edit or pause costs a participant a trial, in virtual time."""

import json
from itertools import pairwise

import pytest
from all_rounder import AllRounder
from commands import refusal
from msgspec.structs import replace
from virtual_lab import CTRL

from gazeforage.experiment import read_tables
from gazeforage.experiment.records.journal.entries import StimulusDue
from gazeforage.experiment.records.journal.segments import encode, read_entries
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.play.events import Shown
from gazeforage.stimuli import GazeforageError

ARRAY = {"task": "foraging", "condition": "UnValEqPre", "trials": 1}
FORAGING = {"learn": "show", "max_clicks": 2, "shuffle_period_s": None}
ONE_SECOND = {"budgets": None, "stop_on_target": False, "time_limit_s": 1, "generated_scenes": 10}
STOP, SKIP = CTRL["q"] + "y", CTRL["s"] + "y"


class Crash(BaseException):
    pass


def crash(lab, phase, after_s=0.0, trial=None, **arguments):
    """Leave the journal as a kill would: without what the launch wrote on its way out."""

    def die():
        raise Crash

    lab.when(phase, after_s, die, trial)
    with pytest.raises(Crash):
        lab.run(**{"volunteer": AllRounder()} | arguments)
    journal = max((lab.folder / "data" / "p01").glob("journal-*"))
    journal.write_bytes(journal.read_bytes().rpartition(b'{"type":"abort"')[0])


def stop(lab, phase, trial=None, **arguments):
    lab.when(phase, 0, STOP, trial)
    return lab.run(**{"volunteer": AllRounder()} | arguments)


def status(lab):
    return read_tables(lab.folder).participants.status[0]


def resume(lab, **volunteer):
    end = lab.run(resume=True, volunteer=AllRounder(**volunteer))
    assert verify(Runs(lab.folder).session("p01"))
    return end, read_tables(lab.folder).trials


@pytest.mark.slow
def test_a_crash_in_a_report_charges_the_block_only_for_the_scene(make_lab):
    class Slow(AllRounder):
        def _location(self, screen):
            yield from self._while(lambda: lab.time.now_s < lab.display.since_s + 8)
            yield from super()._location(screen)

    blocks = [{"task": "search", "trials": 10, "until": {"time_s": 6}}]
    lab = make_lab(blocks=blocks, search=ONE_SECOND)
    crash(lab, "radius", volunteer=Slow())
    _, trials = resume(lab)
    assert list(trials.status) == ["interrupted"] + ["complete"] * 5


@pytest.mark.slow
@pytest.mark.parametrize("end_it", [stop, crash])
def test_a_visit_is_not_over_while_its_last_trial_is_owed(make_lab, end_it):
    lab = make_lab(blocks=[ARRAY, ARRAY | {"visit": 2}], foraging=FORAGING)
    assert "is over" not in str(end_it(lab, "start_dot"))
    end, trials = resume(lab)
    assert trials[["visit", "status", "flags"]].values.tolist() == [[1, "complete", "run_later"]]
    assert "Visit 1 is over" in str(end)
    assert status(lab) == "unfinished"
    assert list(resume(lab)[1].visit) == [1, 2]
    assert status(lab) == "complete"


@pytest.mark.slow
@pytest.mark.parametrize("end_it", [stop, crash])
@pytest.mark.parametrize("trial", [2, 3])
@pytest.mark.parametrize("until", [None, {"time_s": 2.5}], ids=json.dumps)
def test_an_unseen_trial_is_run_with_the_time_that_its_block_had(make_lab, end_it, trial, until):
    lab = make_lab(blocks=[{"task": "search", "trials": 3, "until": until}], search=ONE_SECOND)
    end_it(lab, "cue", trial=trial)
    assert status(lab) == "unfinished"
    _, trials = resume(lab)
    assert list(trials.status) == ["complete"] * 3
    assert list(trials.duration_s) == pytest.approx([1, 1, 0.5 if until else 1], abs=0.02)
    assert status(lab) == "complete"


@pytest.mark.slow
@pytest.mark.parametrize("end_it", [stop, crash])
def test_an_owed_attempt_can_be_restarted_in_its_turn(make_lab, end_it):
    lab = make_lab(blocks=[ARRAY], foraging=FORAGING | {"on_distractor": "restart"})
    lab.host.gaze = lambda trial: None
    end_it(lab, "start_dot", trial=2, volunteer=AllRounder(slip=(1, 1)))
    assert status(lab) == "unfinished"
    _, trials = resume(lab, slip=(1, 1))
    assert list(trials.attempt) == [1, 2, 3]
    assert list(trials.end_reason) == ["distractor", "distractor", "clicks"]


@pytest.mark.slow
@pytest.mark.parametrize("end_it", [stop, crash])
def test_a_trial_whose_preview_was_seen_is_not_run_again(make_lab, end_it):
    lab = make_lab(blocks=[{"task": "search", "trials": 2}], search=ONE_SECOND | {"preview_s": 1})
    end_it(lab, "preview")
    assert list(resume(lab)[1].status) == ["interrupted", "complete"]


def test_the_journal_knows_of_a_stimulus_before_the_flip_that_shows_it(make_lab):
    lab, saved = make_lab(blocks=[ARRAY], foraging=FORAGING), []
    journal = lab.folder / "data" / "p01" / "journal-001.jsonl"
    lab.on_flip = lambda display: display.screen.timed and saved.append(journal.read_bytes())
    lab.run(volunteer=AllRounder())
    journal.write_bytes(saved[0])
    assert b'"type":"onset"' not in saved[0]
    with pytest.raises(GazeforageError, match="has done all 1 trials"):
        lab.run(resume=True)


@pytest.mark.slow
def test_a_skipped_trial_is_owed_until_it_is_run_or_skipped_again(make_lab):
    blocks = [ARRAY | {"trials": 2}, ARRAY | {"visit": 2}]
    lab = make_lab(blocks=blocks, foraging=FORAGING)
    lab.when("start_dot", 0, SKIP, trial=1)
    assert "is over" not in str(lab.run(volunteer=AllRounder()))
    lab.when("start_dot", 0, SKIP, trial=1)
    assert "Visit 1 is over" in str(resume(lab)[0])
    assert list(resume(lab)[1].status) == ["skipped", "complete", "complete"]
    assert status(lab) == "complete"


@pytest.mark.slow
def test_it_is_given_up_too_if_the_launch_ended_at_the_first_skip(make_lab):
    lab = make_lab(blocks=[ARRAY | {"trials": 2}], foraging=FORAGING)
    lab.when("start_dot", 0, SKIP, trial=1)
    lab.run(trials=1, volunteer=AllRounder())
    lab.when("start_dot", 0, SKIP, trial=1)
    assert list(resume(lab)[1].status) == ["skipped", "complete"]
    assert status(lab) == "complete"


@pytest.mark.slow
def test_a_skipped_trial_is_restarted_like_any_other_when_it_is_run(make_lab):
    lab = make_lab(blocks=[ARRAY | {"trials": 2}], foraging=FORAGING | {"on_distractor": "restart"})
    lab.host.gaze = lambda trial: None
    lab.when("start_dot", 0, SKIP, trial=1)
    lab.run(volunteer=AllRounder())
    trials = resume(lab, slip=(1, 1))[1]
    assert trials[["attempt", "end_reason"]].values.tolist() == [
        [1, "distractor"],
        [1, "clicks"],
        [2, "clicks"],
    ]
    assert status(lab) == "complete"


def test_after_a_crash_in_a_visits_last_trial_the_next_visit_has_its_own_launch(make_lab):
    lab = make_lab(blocks=[ARRAY, ARRAY | {"visit": 2}], foraging=FORAGING)
    crash(lab, "array")
    end, trials = resume(lab)
    assert "Visit 1 is over" in str(end)
    assert list(trials.visit) == [1]
    assert lab.host.calls.count("doTrackerSetup") == 1, "nobody is calibrated to read a goodbye"
    assert resume(lab)[1][["visit", "segment"]].values.tolist() == [[1, 1], [2, 3]]


@pytest.mark.slow
def test_so_it_has_after_a_crash_in_the_last_summary_or_in_an_owed_trial(make_lab):
    lab = make_lab(blocks=[ARRAY | {"trials": 2}, ARRAY | {"visit": 2}], foraging=FORAGING)
    lab.when("start_dot", 0, SKIP, trial=1)
    lab.run(volunteer=AllRounder())
    crash(lab, "array", resume=True)
    end, trials = resume(lab)
    assert ("Visit 1 is over" in str(end), list(trials.visit)) == (True, [1, 1])
    assert list(resume(lab)[1].visit) == [1, 1, 2]

    lab = make_lab(blocks=[ARRAY, ARRAY | {"visit": 2}], foraging=FORAGING)
    journal = lab.run(volunteer=AllRounder()).folder / "journal-001.jsonl"
    journal.write_bytes(journal.read_bytes().rpartition(b'{"type":"quality"')[0])
    assert list(resume(lab)[1].visit) == [1]
    assert list(resume(lab)[1].visit) == [1, 2]


def without_marks(lab):
    """Leave the first journal as release 0.2.1 would have written it."""
    journal = lab.folder / "data" / "p01" / "journal-001.jsonl"
    header = Runs(lab.folder).session("p01").header
    entries = [each for each in read_entries(journal) if not isinstance(each, StimulusDue)]
    entries = [replace(each, timed=False) if isinstance(each, Shown) else each for each in entries]
    journal.write_bytes(encode([replace(header, visit=None), *entries]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("phase", "statuses"),
    [("cue", "ccc"), ("preview", "iccc"), ("radius", "icc")],
)
def test_a_crash_under_an_earlier_release_is_judged_alike(make_lab, phase, statuses):
    search = ONE_SECOND | ({"preview_s": 1} if phase == "preview" else {})
    lab = make_lab(blocks=[{"task": "search", "trials": 9, "until": {"time_s": 3}}], search=search)
    crash(lab, phase, after_s=0.15)
    without_marks(lab)
    assert "".join(resume(lab)[1].status.str[0]) == statuses


def test_a_trial_that_is_skipped_from_a_pause_has_its_number_in_the_edf(make_lab):
    lab = make_lab(blocks=[{"task": "search", "trials": 2}], search=ONE_SECOND)
    lab.when("scene", 0, CTRL["p"])
    lab.when("message", 0.1, SKIP + CTRL["p"])
    lab.run(volunteer=AllRounder())
    assert [text for text in lab.host.texts if text.startswith("TRIALID")] == ["TRIALID 1", "TRIALID 2"]
    assert list(read_tables(lab.folder).trials.status) == ["complete", "skipped"]


def test_the_operator_has_the_pointer_in_a_rest_and_not_in_a_trial(make_lab):
    breaks = {"every_trials": 1, "min_s": 2}
    lab, kept = make_lab(blocks=[ARRAY | {"trials": 2}], foraging=FORAGING, breaks=breaks), {}
    rest = lab.study.protocol.texts.rest

    def note(display):
        is_rest = display.screen.phase == "message" and display.screen.elements[0].text == rest
        kept["rest" if is_rest else display.screen.phase] = getattr(display, "keeps_input", None)

    lab.on_flip = note
    lab.run(volunteer=AllRounder())
    assert [kept[phase] for phase in ("rest", "memorise", "start_dot", "array")] == [False, False, True, True]


def edit(lab, old, new):
    path = lab.folder / "protocol.yaml"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


@pytest.mark.slow
def test_a_change_must_be_confirmed_once_and_leaves_earlier_sessions_as_they_were(make_lab, monkeypatch):
    lab = make_lab(blocks=[ARRAY | {"trials": 2}], foraging=FORAGING)
    lab.run(trials=1, volunteer=AllRounder())
    edit(lab, '"max_clicks": 2', '"max_clicks": 3')
    listed = r"(?s)since p01 took part.*max_clicks was 2 and is now 3"
    for ask in (None, lambda _: None, lambda _: "\n", lambda _: "no"):
        with pytest.raises(GazeforageError, match=listed + ".*--accept-changes"):
            lab.run("p02", ask=ask)
    monkeypatch.setattr("sys.stdin.readline", lambda: "", raising=False)
    assert "--accept-changes" in refusal("run", lab.folder, "--participant", "p02")
    assert not (lab.folder / "data" / "p02").exists()
    lab.run("p02", ask=lambda question: "Yes\n" * ("is now 3" in question), volunteer=AllRounder())
    lab.run("p03", trials=1, volunteer=AllRounder())
    lab.run(resume=True, volunteer=AllRounder())
    assert list(read_tables(lab.folder).trials.n_clicks) == [2, 2, 3, 3, 3]
    edit(lab, '"max_clicks": 3', '"max_clicks": 4')
    lab.run("p04", trials=1, accept_changes=True, volunteer=AllRounder())


@pytest.mark.slow
@pytest.mark.parametrize("broken", ['"max_clicks": [', '"max_clicks": -2'])
def test_a_session_goes_on_when_the_protocol_no_longer_loads(make_lab, broken):
    lab = make_lab(blocks=[ARRAY | {"trials": 2}], foraging=FORAGING)
    lab.run(trials=1, volunteer=AllRounder())
    edit(lab, '"max_clicks": 2', broken)
    assert list(resume(lab)[1].n_clicks) == [2, 2]


class Waiting(AllRounder):
    """It answers 2 s into a screen, and does not count the time for which it was away."""

    def __init__(self, lab):
        super().__init__()
        self._lab, self._since_s = lab, None

    def see(self, screen):
        if screen.phase in ("rating", "recognise_value") and self._since_s is None:
            self._since_s = self._lab.time.now_s
            self._lab.when(screen.phase, 0.5, CTRL["p"])
            self._lab.when("message", 30, CTRL["p"])
        if not (screen.phase == "message" and self._lab._cues):
            super().see(screen)

    def acts(self):
        for act in super().acts():
            if self._since_s is not None:
                yield from self._while(lambda: self._lab.time.now_s < self._since_s + 32)
            yield act


def test_a_pause_counts_in_no_response_time(make_lab):
    questions = {"effort": {"text": "Hard?", "rating": 7, "labels": ["no", "yes"]}}
    lab = make_lab(blocks=[{"task": "questions", "questions": questions}])
    lab.run(volunteer=Waiting(lab))
    assert read_tables(lab.folder).answers.response_time_s[0] == pytest.approx(2, abs=0.35)
    assert verify(Runs(lab.folder).session("p01"))


@pytest.mark.slow
def test_nor_in_a_recognition_test(make_lab):
    lab = make_lab(blocks=[ARRAY], foraging=FORAGING | {"learn": "tests"})
    lab.run(volunteer=Waiting(lab))
    assert read_tables(lab.folder).recognition.iloc[0].filter(like="time_s").item() == pytest.approx(
        2, abs=0.35
    )


def test_a_pause_does_not_use_up_a_page_that_stays_for_a_time(make_lab):
    lab, flips = (
        make_lab(blocks=[ARRAY | {"trials": 2}], foraging=FORAGING | {"summary_s": 2}),
        [],
    )
    lab.when("message", 0.5, CTRL["p"], trial=1)
    lab.when("message", 10, CTRL["p"])
    paused = lab.study.protocol.texts.paused

    def note(display):
        is_summary = display.screen.phase == "message" and bool(lab.volunteer.trials)
        flips.append((lab.time.now_s, is_summary and display.screen.elements[0].text != paused))

    lab.on_flip = note
    lab.run(trials=1, volunteer=AllRounder())
    shown_s = sum(end_s - t_s for (t_s, is_up), (end_s, _) in pairwise(flips) if is_up)
    assert shown_s == pytest.approx(2, abs=0.05)
