"""A change on a saccade, from the link's report to the flip, the EDF and the trigger port."""

import pytest
from recordings import DELAY_MS, FIXATION_MS, SACCADE_MS, scanpath
from saccade_changes import DRAWING_S, Watcher, play, write_study
from volunteer import Look

from gazeforage.experiment import read_tables
from gazeforage.experiment.lab.session import launch
from gazeforage.experiment.records.journal.entries import Triggered
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.play.events import Saccade, SaccadeBegan

PERIOD_MS = 1000 / 60
LATEST_MS = 2 + 1000 * DRAWING_S + 1
"""Before a flip: the loop's margin, the drawing, and a tick of the tracker's clock."""


def entries_of(runs, kind):
    return [each for each in Runs(runs).session("p01").segments[0].entries() if type(each) is kind]


class Port:
    def send(self, level):
        pass

    def close(self):
        pass


@pytest.mark.slow
def test_a_change_comes_at_the_first_flip_after_the_report_and_is_marked(tmp_path, monkeypatch):
    """The saccades begin at every phase of a frame."""
    piece = scanpath((900, 500), [(300 + 400 * (n % 2), 500) for n in range(17)], rate_hz=1000)
    starts_ms = [FIXATION_MS + n * (FIXATION_MS + SACCADE_MS + 1) for n in range(17)]
    piece.events = [
        (name, eye, *(t_ms + (end - 1) // (FIXATION_MS + SACCADE_MS) for t_ms in (start, end)), place)
        for name, eye, start, end, place in piece.events
        if name.endswith("SACC")
    ]
    write_study(tmp_path, 1, 60, triggers={"serial": "unused"})
    monkeypatch.setattr(launch, "trigger_port", lambda rig, is_rehearsal: Port())
    lab, pairs = play(
        tmp_path, [(piece, {start_ms: start_ms for start_ms in starts_ms})], monkeypatch.setattr
    )

    assert [start_ms for _, start_ms in pairs] == starts_ms
    waits_ms = [1000 * row.time_s - start_ms - DELAY_MS["SSACC"] for row, start_ms in pairs]
    assert 0 < min(waits_ms) < LATEST_MS + 1
    assert max(waits_ms) < PERIOD_MS + LATEST_MS
    assert all(row.inside_saccade for row, _ in pairs)
    assert read_tables(tmp_path).trials.dropped_frames[0] == 0

    marks = [(at_ms - int(text.split()[0]), text) for at_ms, text in lab.host.messages if text[0].isdigit()]
    onset_ms = next(at_ms for at_ms, text in marks if "scene_on" in text)
    changes_ms = [at_ms - onset_ms for at_ms, text in marks if "CHANGE 1" in text]
    assert changes_ms == pytest.approx([1000 * row.time_s for row, _ in pairs], abs=1)
    assert sum(each.kind == "change" for each in entries_of(tmp_path, Triggered)) == 17
    assert verify(Runs(tmp_path).session("p01")) > 10


@pytest.mark.slow
def test_the_start_of_a_saccade_is_journalled_only_while_it_is_awaited(make_lab):
    class Looker(Watcher):
        def acts(self):
            for act in super().acts():
                yield act
                if self.screen.phase == "scene":
                    yield from (Look(100, 100), Look(600, 100), Look(100, 500))

        def _start_dot(self, screen):
            yield Look(round(screen.spot.x_px), round(screen.spot.y_px))

    search = {
        "array": {"size": 2, "kinds": {"target": {"shape": "T"}, "other": {"shape": "bar"}}},
        "changes": [{"when": {"saccade": 2}, "kinds": ["other"], "set": {"visible": False}}],
        "budgets": None,
        "stop_on_target": False,
        "time_limit_s": 1.5,
        "reports": [],
    }
    lab = make_lab(blocks=[{"task": "search", "trials": 1}], search=search)
    runs = lab.run(tracker="mouse", volunteer=Looker()).folder.parent
    began = entries_of(runs, SaccadeBegan)
    assert len(began) == 2
    assert len(entries_of(runs, Saccade)) > 4
    (change,) = read_tables(runs).changes.itertuples()
    assert 0 < change.lag_s < 0.02
