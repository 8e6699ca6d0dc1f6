"""Settings combined at random: `check` refuses them, or they play, rerun and export."""

import json
import random

import pytest

from gazeforage.experiment import load_study, read_tables, simulate, write_report
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.study.fit import check_fit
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
    protocol = {"version": 2, "seed": seed, "language": rng.choice(["en", "en", "es"]), "blocks": [block]}
    folder.mkdir()
    (folder / "rig.yaml").write_text("version: 1", encoding="utf-8")
    (folder / "protocol.yaml").write_text(
        json.dumps(protocol | {task: BASES[task] | settings}), encoding="utf-8"
    )
    return folder


@pytest.mark.parametrize("task", OPTIONS)
def test_any_combination_is_refused_or_plays_to_its_end_and_reruns(task, tmp_path):
    reasons, n_played = set(), 0
    for seed in range(80):
        try:
            study = load_study(drawn_study(task, seed, tmp_path / str(seed)))
            check_fit(study)
        except GazeforageError as refusal:
            named_the_place = "protocol.yaml" in str(refusal)
        else:
            reasons |= play(study, ("chance", "random-target")[seed % 2], with_report=seed % 16 == 0)
            n_played += 1
            continue
        assert named_the_place, seed
    assert 50 < n_played < 80
    assert len(reasons) == {"foraging": 6, "search": 4}[task]


def play(study, agent, with_report):
    pilot = simulate(study, agent)
    assert verify(Runs(pilot).session("sim0001")) > 10
    tables = read_tables(pilot, layouts=True, saccades=True)
    assert list(tables.participants.status) == ["complete"], study.folder
    assert set(tables.trials.status) == {"complete"}
    assert set(tables.trials.end_reason) <= REASONS
    assert (tables.trials.duration_s > 0).all()
    assert tables.clicks.points.sum() == tables.trials.score.sum()
    assert tables.saccades.counted.sum() == tables.trials.n_saccades.sum()
    if with_report:
        write_report(pilot, study.folder / "report.html")
    return set(tables.trials.end_reason)
