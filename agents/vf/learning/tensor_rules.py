"""A twin of the foraging rules in tensors, for training and for the fit of `vf-fitted`.

It is kept for its speed. In a batch of 32, a step takes 0.03 ms where a simulated session takes 0.23 ms, and
on a GPU nothing comes back to the CPU. `test_tensor_rules.py` holds it to the real rules, step by step.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from gazeforage.agents.vf.observation import PUBLISHED_SLOTS
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings


def rules_it_lacks(settings: ForagingSettings) -> list[str]:
    """Return the settings that end or change a real trial, and that these rules would pass over."""
    lacking = {
        "`goal_points`": settings.goal_points is not None,
        "`on_distractor`": settings.on_distractor != "go_on",
        "`leave`": settings.leave is not None,
        "`select: gaze`": settings.select == "gaze",
    }
    return [name for name, is_used in lacking.items() if is_used]


class TrialBatch(NamedTuple):
    """A batch of trials in progress."""

    cells: Tensor
    values: Tensor
    time_s: Tensor
    clicks_left: Tensor
    score: Tensor
    upper_bound: Tensor


class Result(NamedTuple):
    """What one step did in each trial."""

    clicked: Tensor
    kind: Tensor
    """What was under the click; a blank if there was no click."""
    points: Tensor
    shuffled: Tensor
    ended: Tensor


class TensorRules:
    """Nothing here waits for the device, so a GPU's queue stays full."""

    def __init__(
        self, rules: ForagingSettings, generator: torch.Generator, slots: int = PUBLISHED_SLOTS
    ) -> None:
        self.rules = rules
        self.slots = slots
        self.blank = slots + rules.distractor_types
        self._generator = generator
        self._period_s = rules.shuffle_period_s or rules.longest_s

    def shuffle(self, cells: Tensor) -> Tensor:
        order = torch.rand(cells.shape, generator=self._generator, device=cells.device).argsort(1)
        return cells.gather(1, order)

    def start(self, cells: Tensor, values: Tensor) -> TrialBatch:
        zero = torch.zeros_like(values[:, 0])
        trials = TrialBatch(
            self.shuffle(cells), values, zero.double(), zero + self.rules.most_clicks, zero, zero
        )
        return trials._replace(upper_bound=self.attainable(trials))

    def attainable(self, trials: TrialBatch) -> Tensor:
        """Return the most that the clicks left could still win."""
        worth = self._points(trials.values).gather(1, trials.cells).clamp(min=0)
        best = worth.topk(min(self.rules.most_clicks, worth.shape[1])).values
        return (best * (torch.arange(best.shape[1], device=best.device) < trials.clicks_left[:, None])).sum(1)

    def layout_s(self, trials: TrialBatch) -> Tensor:
        """Return how long the present layout has been up."""
        return trials.time_s % self._period_s

    def step(
        self, trials: TrialBatch, click: Tensor, cell: Tensor, click_after_s: Tensor, step_s: Tensor
    ) -> tuple[TrialBatch, Result]:
        """Advance every trial. A `cell` of -1 is off the array. A shuffle cancels a later click."""
        due_s = (trials.time_s - self.layout_s(trials) + self._period_s).clamp(max=self.rules.longest_s)
        clicked = click & (trials.time_s + click_after_s < due_s)
        under = (torch.arange(trials.cells.shape[1], device=cell.device) == cell[:, None]) & clicked[:, None]
        kind = trials.cells.masked_fill(~under, self.blank).amin(1)
        points = self._points(trials.values).gather(1, kind[:, None])[:, 0]
        cells = trials.cells.masked_fill(under, self.blank)
        time_s, clicks_left = trials.time_s + step_s, trials.clicks_left - clicked.float()
        ended = (time_s >= self.rules.longest_s) | (clicks_left == 0)
        if self.rules.stops_when_empty:
            took_a_target = kind < self.slots
            ended = ended | (took_a_target & (cells.amin(1) >= self.slots))
        shuffled = (time_s >= due_s) & ~ended
        cells = torch.where(shuffled[:, None], self.shuffle(cells), cells)
        after = TrialBatch(
            cells, trials.values, time_s, clicks_left, trials.score + points, trials.upper_bound
        )
        return after, Result(clicked, kind, points, shuffled, ended)

    def _points(self, values: Tensor) -> Tensor:
        """Return batch × kinds."""
        others = values.new_full((len(values), self.rules.distractor_types), self.rules.distractor_points)
        return torch.cat([values, others, torch.zeros_like(values[:, :1])], 1)
