"""A forager with people's limits, and traits of its own."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from gazeforage.agents.base import ArrayView, Move
from gazeforage.agents.parameters import FittedOptions, checked_habits, origin_of, read_parameters
from gazeforage.agents.playing.foraging import onto_figure
from gazeforage.agents.ranges import read_range
from gazeforage.agents.vf.agent import VF, VFOptions
from gazeforage.agents.vf.human_limits import N_NORMALS, N_TRAITS, N_UNIFORMS, HumanLimits
from gazeforage.agents.vf.observation import Observation
from gazeforage.agents.vf.similarity_agent import batch_of, distances_from, noise_of
from gazeforage.agents.vf.weights import SHIPPED
from gazeforage.agents.vision.retina import Floats
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.gallery import Gallery

SHIPPED_PARAMETERS = SHIPPED / "vf-fitted.json"


class ForagingParameters(Struct, frozen=True):
    """The foraging section of a parameter file."""

    habits: dict[str, float]
    fitted: list[str]
    """Those of `habits` that the data decided. The others are assumed."""
    participants: int
    trials: int


class FittedVFOptions(VFOptions, FittedOptions):
    pass


def read_habits(path: str | Path) -> tuple[HumanLimits, str]:
    """Return the habits in a parameter file, and their digest."""
    parameters, digest = read_parameters(path, "foraging", ForagingParameters)
    return checked_habits(path, parameters.habits, HumanLimits), digest


class FittedVF(VF):
    Options = FittedVFOptions
    name = "vf-fitted"
    hurries = False  # its habits allow for the time that is left
    range = read_range(SHIPPED / "vf-fitted-range.json")

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        self.habits, digest = read_habits(options.parameters or SHIPPED_PARAMETERS)
        super().__init__(protocol, gallery, device, options)
        self.weights["vf-fitted-parameters"] = digest
        self._prior = lru_cache(maxsize=1024)(lambda *place: self.search_prior(distances_from(*place)))
        self.origins.append(origin_of("vf-fitted", options.parameters or SHIPPED_PARAMETERS, "foraging"))

    def draw_traits(self, rng: np.random.Generator) -> Any:
        return rng.standard_normal(N_TRAITS)

    def search_prior(self, eccentricity: Floats) -> Floats:
        return np.asarray(self.habits.saccade_prior(eccentricity))

    def _forage(self, views: Sequence[ArrayView]) -> list[Move]:
        columns, cell_px = views[0].grid.columns, views[0].grid.cell_px
        traits = batch_of([view.traits for view in views])
        cell, click, maps = self._choose(views, self._limited(views, traits), columns)
        act = self.habits.act(
            traits,
            batch_of([view.fixations[-1] for view in views]) / cell_px,
            batch_of([(each % columns + 0.5, each // columns + 0.5) for each in cell.tolist()]),
            click,
            noise_of(views, N_NORMALS),
            batch_of([view.rng.random(N_UNIFORMS) for view in views]),
        )
        moves = []
        for row, view in enumerate(views):
            x_px, y_px = (act.landing[row] * cell_px).tolist()
            dwell_s = act.dwell_s[row].item()
            click_px = tuple((act.click_at[row] * cell_px).tolist())
            if click[row]:
                click_px = onto_figure(foraging_of(view.settings), view.grid, int(cell[row]), click_px)
            click_after_s = dwell_s if click[row] else None
            saccade_s = act.saccade_s[row].item()
            moves.append(Move(x_px, y_px, dwell_s, click_after_s, click_px, 0.0, saccade_s, maps[row]))
        return moves

    def _limited(self, views: Sequence[ArrayView], traits: Floats) -> Observation:
        observation = self.observation(views)
        priors = [self._prior(view.memory.cell, view.grid.rows, view.grid.columns) for view in views]
        observation = observation._replace(prior=batch_of(priors))
        before = [
            view.memory.earned or (self.habits.first_rate(batch_of([view.values])).item(), 0, 0.0)
            for view in views
        ]
        changes = [
            (r, v.score - score, v.time_s - t_s) for v, (r, score, t_s) in zip(views, before, strict=True)
        ]
        rate = self.habits.next_rate(*batch_of(changes).T)
        for view, own in zip(views, rate.tolist(), strict=True):
            view.memory.earned = (own, view.score, view.time_s)
        layout_s = [v.time_s - v.grid.layout * (foraging_of(v.settings).shuffle_period_s or 0) for v in views]
        spare_s = [(foraging_of(v.settings).longest_s - v.time_s) / max(1, v.clicks_left) for v in views]
        return self.habits.limit(
            observation,
            traits,
            rate,
            layout_s=batch_of(layout_s),
            spare_s=batch_of(spare_s),
        )
