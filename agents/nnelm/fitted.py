"""nnELM with what people have: short saccades, scatter, durations, and traits of their own."""

import math
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from gazeforage.agents.base import Move, Report, SceneView
from gazeforage.agents.nnelm.agent import Belief, NnELM
from gazeforage.agents.nnelm.lattice import Map
from gazeforage.agents.nnelm.readout import EYE_TERMS, TERMS, chances, terms
from gazeforage.agents.nnelm.report import ClickModel, RadiusModel, Real, Spread, draw_cell
from gazeforage.agents.nnelm.scene_features import SightOptions
from gazeforage.agents.parameters import FittedOptions, read_parameters
from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.gallery import Gallery

FITTED_FILE = Path(__file__).with_name("fitted.json")
_SACCADE_S, _SACCADE_S_PER_PX = 0.021, 0.0022 / 35.6
"""The main sequence, at the published study's pixels per degree."""
_LogSeconds = Annotated[float, Meta(ge=-20, le=20)]


class Durations(Struct, frozen=True, forbid_unknown_fields=True):
    """Log seconds: evenly spaced quantiles within a participant, and the spread between participants."""

    quantiles: Annotated[list[_LogSeconds], Meta(min_length=2)]
    participant_sd: Annotated[float, Meta(ge=0, le=10)]

    def draw(self, rng: np.random.Generator, trait: float) -> float:
        index, part = divmod(rng.random() * (len(self.quantiles) - 1), 1)
        low, high = self.quantiles[int(index) : int(index) + 2]
        return math.exp(low + part * (high - low) + trait * self.participant_sd)


class SearchParameters(Struct, frozen=True, forbid_unknown_fields=True):
    """The `search` section of a parameter file."""

    weights: dict[str, Real]
    """Of the read-out, by term."""
    eye_weights: dict[str, Real]
    """Of a read-out fitted without the scene."""
    participant_sd: dict[str, Spread]
    """How much some of the weights differ between participants."""
    fixation: Durations
    location_time: Durations
    click: ClickModel
    radius: RadiusModel

    def __post_init__(self) -> None:
        unknown = {*self.weights, *self.participant_sd} - {*TERMS} | {*self.eye_weights} - {*EYE_TERMS}
        if unknown:
            raise ValueError(f"the read-out has no term {min(unknown)}")


class FittedSearchOptions(SightOptions, FittedOptions):
    eye_movements_only: bool = False
    """Choose fixations without the scene or the cue: the baseline for prediction scores."""


class Traits(NamedTuple):
    """A participant's read-out, and standard normal scores for the rest."""

    weights: NDArray[np.float64]
    fixation: float
    location_time: float
    radius: float


class FittedNnELM(NnELM):
    """Draws each fixation from a read-out of nnELM's maps. Only its search is fitted; it forages as nnELM."""

    Options = FittedSearchOptions

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        fitted, digest = read_parameters(options.parameters or FITTED_FILE, "search", SearchParameters)
        super().__init__(protocol, gallery, device, options)
        self.weights["nnelm-fitted"] = digest
        self._fitted, self.click, self.radius = fitted, fitted.click, fitted.radius
        names, weights = (
            (EYE_TERMS, fitted.eye_weights) if options.eye_movements_only else (TERMS, fitted.weights)
        )
        self._weights = np.array([weights.get(name, 0.0) for name in names])
        self._weight_sd = np.array([fitted.participant_sd.get(name, 0.0) for name in names])

    def draw_traits(self, rng: np.random.Generator) -> Traits:
        scores = rng.standard_normal(3).tolist()
        return Traits(rng.normal(self._weights, self._weight_sd), *scores)

    def move(self, view: SceneView, decision_map: Map, best: int) -> Move:
        belief: Belief = view.memory
        traits: Traits = view.traits
        lattice, rng = belief.lattice, view.rng
        maps = terms(belief.maps, view.fixations, decision_map)
        centre_px = lattice.centre(draw_cell(chances(traits.weights, maps), rng.random()))
        x_px, y_px = (centre_px + (rng.random(2) - 0.5) * lattice.cell_px).tolist()
        return Move(
            x_px,
            y_px,
            wait_s=self._fitted.fixation.draw(rng, traits.fixation) if belief.looks == 1 else 0.0,
            saccade_s=_SACCADE_S + _SACCADE_S_PER_PX * math.dist(view.fixations[-1], (x_px, y_px)),
            dwell_s=self._fitted.fixation.draw(rng, traits.fixation),
            # A stranger is best predicted by the average participant.
            decision_map=chances(self._weights, maps).reshape(lattice.shape) if view.wants_map else None,
        )

    def answer(self, view: SceneView) -> Report:
        time_s = self._fitted.location_time.draw(view.rng, view.traits.location_time)
        return self.locate(view, view.traits.radius)._replace(location_time_s=time_s)
