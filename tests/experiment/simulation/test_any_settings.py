"""Settings combined at random: `check` refuses them, or they play, rerun and export."""

import json
import random

import pytest

from gazeforage.experiment import load_study, read_tables, simulate, write_report
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep
from gazeforage.experiment.study.display_fit import check_fit
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.stimuli import GazeforageError

NAMED = {
    "targets": [
        {"shape": "triangle", "colour": "gold", "count": 3, "value": 2},
        {"picture": "owl", "count": 2, "value": -1},
    ],
    "distractors": [{"shape": "diamond", "colour": [0, 0, 200], "count": 4}],
}
OPTIONS = {
    "foraging": {
        "conditions": [{"C": NAMED}, {"C": {"values": [0, 5, -2], "counts": [2, 2, 2], "items": 14}}],
        "learn": ["show", "none"],
        "placement": ["scattered", "clumped"],
        "area_px": [[600, 500], [200, 200]],
        "item_px": [20, 40],
        "jitter_px": [2, 30],
        "speed_px_s": [30, 900],
        "select": ["gaze"],
        "select_dwell_s": [0.05, 1.5],
        "select_margin_px": [10],
        "max_clicks": [None, 3],
        "time_limit_s": [None, 2.5],
        "goal_points": [4],
        "on_distractor": ["end", "restart"],
        "leave": [{"travel_s": 0}, {"travel_s": 3}],
        "shuffle_period_s": [None, 1.2],
    },
    "search": {
        "budgets": [None, {1: 1, 3: 2}],
        "min_saccade_px": [300],
        "stop_on_target": [False],
        "answer_keys": [{"f": "present", "j": "absent"}, {"left": "L", "space": "T"}],
        "reports": [
            [],
            ["confidence", "presence"],
            ["presence", "location", "circle"],
            ["location"],
            ["circle"],
        ],
        "absent_share": [0.5, 1],
        "memory_set": [1, 5, 16],
        "cue": ["word", "picture"],
        "preview_s": [0.2],
        "mask_s": [0.05, 1.0],
        "looks": [{"on_s": 0.1, "off_s": 0.3}],
        "window": [{"radius_px": 90}, {"radius_px": 50, "hides": "inside", "with": "blur"}],
        "feedback": [True],
        "linger_s": [0, 1.0],
        "time_limit_s": [None, 0.3],
    },
}
BASES = {
    "foraging": {"condition": "C", "conditions": {"C": NAMED}, "rows": 6, "columns": 6},
    "search": {"generated_scenes": 4},
}
REASONS = {"clicks", "time", "no_targets", "goal", "left", "distractor", "found", "budget", "answer"}


def drawn_study(task, seed, folder):
    rng = random.Random(seed)
    settings = {key: rng.choice(options) for key, options in OPTIONS[task].items() if rng.random() < 0.4}
    block = {"task": task, "trials": 4} | ({"until": {"time_s": 6}} if rng.random() < 0.25 else {})
    protocol = {
        "version": PROTOCOL_VERSION,
        "seed": seed,
        "language": rng.choice(["en", "en", "es"]),
        "blocks": [block],
    }
    folder.mkdir()
    (folder / "rig.yaml").write_text("version: 1", encoding="utf-8")
    (folder / "protocol.yaml").write_text(
        json.dumps(protocol | {task: BASES[task] | settings}), encoding="utf-8"
    )
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("task", OPTIONS)
def test_any_combination_is_refused_or_plays_to_its_end_and_reruns(task, tmp_path):
    """Each study's participant goes into one folder, since tables take as long for one as for many."""
    runs, refusals = tmp_path / "runs", []
    for seed in range(80):
        try:
            study = load_study(drawn_study(task, seed, tmp_path / str(seed)))
            check_fit(study)
        except GazeforageError as refusal:
            refusals.append(str(refusal))
            continue
        agent = ("chance", "random-target")[seed % 2]
        pilot = Pilot(study, runs, agent, seed, "cpu", {})
        list(play_in_lockstep(pilot, pilot.load_agent(), [seed + 1]))
        assert verify(open_session(pilot.session_folder(seed + 1))) > 10
        if seed % 16 == 0:
            write_report(simulate(study, agent), study.folder / "report.html")
    assert 0 < len(refusals) < 30
    assert [refusal for refusal in refusals if "protocol.yaml" not in refusal] == []

    tables = read_tables(runs, layouts=True, saccades=True)
    assert list(tables.participants.status) == ["complete"] * (80 - len(refusals))
    assert set(tables.trials.participant) == set(tables.participants.participant)
    assert set(tables.trials.status) == {"complete"}
    assert set(tables.trials.end_reason) <= REASONS
    assert tables.trials.end_reason.nunique() == {"foraging": 6, "search": 4}[task]
    assert (tables.trials.duration_s > 0).all()
    assert totals(tables.clicks, "points") == totals(tables.trials, "score")
    assert totals(tables.saccades, "counted") == totals(tables.trials, "n_saccades")


def totals(table, column):
    """Return each participant's sum, unless it is 0."""
    return {who: total for who, total in table.groupby("participant")[column].sum().items() if total}
