"""`guided` as a participant. It knows where the items are, and is never told which are targets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.base import Agent, ArrayView, Leave, Move, evidence
from gazeforage.agents.guided import equations
from gazeforage.agents.guided.equations import Ledger
from gazeforage.agents.guided.likeness import Eyes
from gazeforage.agents.guided.parameters import SECTION, SHIPPED_FILE, ForagerTraits, read_habits, traits_of
from gazeforage.agents.parameters import FittedOptions, origin_of
from gazeforage.agents.playing.foraging import SACCADE_S, onto_figure
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.devices import cpu_unless_asked
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.arrays import Array, Grid

_SHORTEST_S = 0.002
_DESPAIR_S = 20
"""After so long with nothing to take, it leaves. If nothing else ends the trial, it takes any target."""


class GuidedOptions(BackboneOptions, FittedOptions):
    pass


@dataclass(slots=True)
class ParticipantState:
    """What a participant brings from one trial to the next."""

    traits: ForagerTraits
    ledger: Ledger
    told: tuple[object, ...] = ()
    """The targets and values that were last shown."""
    values: list[float] = field(default_factory=list)
    """What it believes them to be worth now."""
    value_power: Any = None
    memorability: Any = None

    def worth(self) -> Any:
        return equations.shares_by_value(np.array([self.values]), self.value_power, self.memorability)


@dataclass(slots=True)
class TrialState:
    """One trial so far."""

    shared: equations.SharedSettings
    column_of: dict[str | None, int]
    likeness: NDArray[np.float32]
    worth: Any
    last: int
    hand: complex
    leaving_share: float
    layout: int = -1
    cells: Sequence[int] = ()
    """Those that held an item as the layout appeared."""
    pictures: Any = None
    places: Any = None
    untried: Any = None
    fruitful_s: float = 0.0
    """When it last took a target of some worth."""
    score: int = 0
    time_s: float = 0.0
    aimed_at: int | None = None
    """The item that the last step was to take."""
    taken_for: int = 0


class Guided(Agent):
    Options = GuidedOptions
    plays_any_settings = True
    steps_on_gpu = False
    responds_to = evidence(
        "foraging",
        fitted="condition.values condition.counts condition.pictures shuffle_period_s leave",
        predicted="condition.n_targets condition.items distractor_types",
        assumed="on_distractor select select_dwell_s select_margin_px learn placement jitter_px area_px "
        "item_px cell_px rows columns ends_when_empty",
    )

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        super().__init__(protocol, gallery, device, options)
        path = options.parameters or SHIPPED_FILE
        self.habits, self.weights["guided"] = read_habits(path)
        self.origins.append(origin_of("guided", path, SECTION))
        self.notices_shuffle_after_s = self.habits.late_click_s
        self.device = cpu_unless_asked(device)  # only its first look at the pictures runs there
        self.eyes = Eyes(protocol, gallery, self.device, options)
        self.weights[self.eyes.backbone.name] = self.eyes.backbone.digest

    def prepare(self) -> None:
        _ = self.eyes.features

    def draw_traits(self, rng: np.random.Generator) -> ParticipantState:
        scores = rng.standard_normal((1, len(ForagerTraits._fields)))
        return ParticipantState(traits_of(self.habits, scores), Ledger(self.habits.recent_s))

    def forage(self, views: Sequence[ArrayView]) -> list[Move | Leave]:
        return [self._next(view) for view in views]

    def _next(self, view: ArrayView) -> Move | Leave:
        trial: TrialState = view.memory or self._begin(view)
        view.memory = trial
        self._take_stock(view, trial)
        if not any(view.grid.cells):  # plainly nothing is left, so it leaves or waits for the time limit
            pause_s = self.habits.recovery_s
            return Leave(pause_s) if foraging_of(view.settings).leave else _resting(view, pause_s)
        if view.grid.layout != trial.layout:
            return self._recover(view, trial)
        if self._is_time_to_leave(view, trial):
            return Leave()
        if not trial.untried.any():
            trial.untried[0] = [view.grid.cells[cell] is not None for cell in trial.cells]
        return self._step(view, trial)

    def _is_time_to_leave(self, view: ArrayView, trial: TrialState) -> bool:
        leave = foraging_of(view.settings).leave
        if leave is None or view.time_s < self.habits.recent_s:
            return False
        is_barren = not trial.untried.any() or view.time_s - trial.fruitful_s > _DESPAIR_S
        return is_barren or view.traits.ledger.share_of_average(leave.travel_s) < trial.leaving_share

    def _begin(self, view: ArrayView) -> TrialState:
        person: ParticipantState = view.traits
        by_block, by_patch = view.rng.standard_normal(2).tolist()
        if person.told != (view.targets, view.values):
            person.told = (view.targets, view.values)
            person.values = [float(value) for value in view.values]
            person.value_power = person.traits.value_power * math.exp(
                self.habits.value_block_spread * by_block
            )
            person.memorability = equations.memorability_of(
                self.habits, np.array([view.values]), view.rng.standard_normal((1, len(view.values)))
            )
        if foraging_of(view.settings).leave:
            person.ledger.enter_patch(hoped_rate=max(person.values))
        pictures = tuple(sorted(key for key in set(view.grid.cells) if key))
        return TrialState(
            equations.SharedSettings.of(foraging_of(view.settings)),
            {key: column for column, key in enumerate(pictures, start=len(view.targets))},
            self.eyes.likeness(view.targets, pictures)[None],
            person.worth(),
            last=int(np.argmax(person.values)),
            hand=complex(*view.fixations[-1]),
            leaving_share=person.traits.leaving_share.item() * math.exp(self.habits.leaving_noise * by_patch),
        )

    def _take_stock(self, view: ArrayView, trial: TrialState) -> None:
        """Take in what came of the last step."""
        person: ParticipantState = view.traits
        points = view.score - trial.score
        if foraging_of(view.settings).leave:
            person.ledger.earn(points, view.time_s - trial.time_s)
        trial.score, trial.time_s = view.score, view.time_s
        item, trial.aimed_at = trial.aimed_at, None
        if item is None or view.grid.layout != trial.layout:
            return
        if view.grid.cells[trial.cells[item]] is not None:  # the click missed, and may have taken a neighbour
            trial.untried[0] &= [view.grid.cells[cell] is not None for cell in trial.cells]
            return
        trial.untried[0, item] = False
        trial.last = trial.taken_for
        if points > 0:
            trial.fruitful_s = view.time_s
        is_a_surprise = abs(points - person.values[trial.last]) > 0.01
        if is_a_surprise and foraging_of(view.settings).learn == "none":
            person.values[trial.last] += self.habits.value_learning * (points - person.values[trial.last])
            trial.worth = person.worth()

    def _recover(self, view: ArrayView, trial: TrialState) -> Move:
        """Take in a new layout, and rest the eyes where they are."""
        keys = view.grid.cells
        trial.layout = view.grid.layout
        trial.cells = [cell for cell, key in enumerate(keys) if key]
        trial.pictures = np.array([[trial.column_of[keys[cell]] for cell in trial.cells]])
        trial.places = _centres(view.grid, trial.cells)
        trial.untried = np.ones_like(trial.pictures, dtype=bool)
        noise = view.rng.standard_normal(1)
        pause_s = equations.pause_s(self.habits, view.traits.traits.pace, noise, is_onset=not view.time_s)
        return _resting(view, pause_s.item())

    def _step(self, view: ArrayView, trial: TrialState) -> Move:
        settings = foraging_of(view.settings)
        if settings.speed_px_s:
            trial.places = _centres(view.grid, trial.cells)
        worth = trial.worth
        if (
            settings.time_limit_s is None
            and not settings.leave
            and view.time_s - trial.fruitful_s > _DESPAIR_S
        ):
            worth = np.full_like(worth, 1 / len(view.targets))
        now = equations.Situation(
            trial.places,
            trial.pictures,
            trial.untried,
            np.array([len(trial.cells)]),
            trial.likeness,
            worth,
            np.array([trial.last]),
            np.array([complex(*view.fixations[-1])]),
            np.array([trial.hand]),
        )
        step = equations.step(self.habits, trial.shared, view.traits.traits, now, view.rng)
        only: list[Any] = [each.item() for each in step[:4]]
        item, target, duration_s, click = only
        if worth is trial.worth:
            trial.worth = step.worth
        place = trial.places[0, item].item()
        dwell_s = max(_SHORTEST_S, duration_s - SACCADE_S)
        if target < 0:
            trial.untried[0, item] = False
            if trial.shared.by_gaze:  # to look at it would be to take it, so only attention goes there
                return _resting(view, duration_s)
            return Move(place.real, place.imag, dwell_s, saccade_s=SACCADE_S)
        trial.aimed_at, trial.taken_for = item, target
        if trial.shared.by_gaze:
            trial.hand = place
            dwell_s = max(dwell_s, settings.select_dwell_s + _SHORTEST_S)
            return Move(place.real, place.imag, dwell_s, saccade_s=SACCADE_S)
        trial.hand = click
        click_px = onto_figure(settings, view.grid, trial.cells[item], (click.real, click.imag))
        return Move(place.real, place.imag, dwell_s, dwell_s, click_px, saccade_s=SACCADE_S)


def _resting(view: ArrayView, duration_s: float) -> Move:
    return Move(*view.fixations[-1], _SHORTEST_S, wait_s=max(0.0, duration_s - _SHORTEST_S), saccade_s=0.0)


def _centres(array: Array, cells: Sequence[int]) -> NDArray[np.complexfloating]:
    """Return 1 × cells."""
    if isinstance(array, Grid):
        rows, columns = np.divmod(cells, array.columns)
        return np.asarray((columns + 0.5 + 1j * (rows + 0.5)) * array.cell_px)[None]
    x_px, y_px = array.corner_matrix[cells].T + array.item_px / 2
    return np.asarray(x_px + 1j * y_px)[None]
