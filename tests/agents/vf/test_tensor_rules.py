"""The same layouts and the same timed clicks go through the real rules and the tensor rules."""

import numpy as np
import pytest
import torch
from scipy import stats

from gazeforage.agents.base import Agent, Move
from gazeforage.agents.vf.learning.tensor_rules import TensorRules
from gazeforage.experiment import load_study, read_tables
from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings
from gazeforage.stimuli.gallery import remembered_key

pytestmark = pytest.mark.slow
FEW = {"values": [3, 7], "counts": [2, 1], "items": 12}


class Recorder(Agent):
    """Clicks on targets, anywhere, or off the array, at odd times."""

    oracle_informed = True

    def forage(self, views):
        return [self._move(view) for view in views]

    def _move(self, view):
        if view.memory is None:
            view.memory = []
            self.trials.append((view, view.memory))
        rng, targets = view.rng, np.flatnonzero(np.array(view.truth()) >= 0)
        aims = rng.random() < 0.4 and len(targets)
        cell = int(rng.choice(targets) if aims else rng.integers(-1, len(view.grid.cells)))
        dwell_ms = int(rng.integers(100, 1200))
        click_ms = int(rng.integers(dwell_ms)) if rng.random() < 0.7 else None
        view.memory.append((view.grid, view.score, view.clicks_left, cell, click_ms, dwell_ms))
        at_px = view.grid.box(cell).centre
        return Move(*at_px, dwell_ms / 1e3, None if click_ms is None else click_ms / 1e3, saccade_s=0.0)


class Shadow(TensorRules):
    """Tensor rules whose shuffles land where the real ones did."""

    def shuffle(self, cells):
        return self.real_cells


@pytest.mark.parametrize(
    ("condition", "rules", "reasons"),
    [
        pytest.param("UValues", {"time_limit_s": 19.0005}, {"clicks", "time"}, id="published-array"),
        pytest.param("few", {"rows": 3, "columns": 5, "distractor_points": -4}, {"no_targets"}, id="cleared"),
        pytest.param(
            "few", {"rows": 3, "columns": 5, "ends_when_empty": False}, {"clicks"}, id="stays-empty"
        ),
        pytest.param("USetSize", {"timing": "as-published", "max_clicks": 40}, {"time"}, id="no-shuffles"),
    ],
)
def test_twin_agrees_with_the_real_rules_at_every_step(make_study, tmp_path, condition, rules, reasons):
    # Deadlines fall between milliseconds, so that no step ties with one.
    period = {} if "timing" in rules else {"shuffle_period_s": 2.00003}
    blocks = [{"task": "foraging", "condition": condition, "trials": 12}]
    study = load_study(make_study(blocks=blocks, foraging={"conditions": {"few": FEW}, **period, **rules}))
    agent = Recorder(study.protocol, study.gallery, "cpu", Agent.Options())
    agent.trials = []
    list(play_in_lockstep(Pilot(study, tmp_path, "recorder", 0, "cpu", {}), agent, [1]))
    real = read_tables(tmp_path).trials
    assert reasons <= set(real["end_reason"])

    tensor_rules = Shadow(study.protocol.foraging, torch.Generator())
    for (view, steps), outcome in zip(agent.trials, real.itertuples(), strict=True):
        shown = {remembered_key(key): key for key in study.gallery.keys("item")}
        kind_of = {shown[key]: slot for slot, key in enumerate(view.targets)} | {None: tensor_rules.blank}
        arrays = [torch.tensor([[kind_of.get(key, 4) for key in step[0].cells]]) for step in steps]
        tensor_rules.real_cells = arrays[0]
        trials = tensor_rules.start(
            arrays[0], torch.tensor([[*view.values, 0, 0, 0][:4]], dtype=torch.float32)
        )
        layout = 0
        for number, (grid, score, clicks_left, cell, click_ms, dwell_ms) in enumerate(steps):
            assert (layout, trials.score.item(), trials.clicks_left.item()) == (
                grid.layout,
                score,
                clicks_left,
            )
            assert torch.equal(trials.cells, arrays[number])
            tensor_rules.real_cells = arrays[min(number + 1, len(steps) - 1)]
            times_s = torch.tensor([[click_ms or 0], [dwell_ms]], dtype=torch.float64) / 1e3
            trials, result = tensor_rules.step(
                trials, torch.tensor([click_ms is not None]), torch.tensor([cell]), *times_s
            )
            layout += result.shuffled.item()
            assert result.ended.item() == (number == len(steps) - 1)
        assert (trials.score.item(), trials.upper_bound.item()) == (outcome.score, outcome.upper_bound)


def test_a_shuffle_keeps_every_item_and_sends_it_anywhere():
    cells = torch.arange(16).expand(4000, 16)
    shuffled = TensorRules(ForagingSettings(), torch.Generator().manual_seed(0)).shuffle(cells)
    assert torch.equal(shuffled.sort(1).values, cells)
    assert stats.chisquare(shuffled[:, 0].bincount()).pvalue > 0.01
