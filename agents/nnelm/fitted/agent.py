"""nnELM with what people have: short saccades, scatter, durations, doubts, and traits of their own."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from gazeforage.agents.base import Judgement, Move, Report, SceneView, Wait
from gazeforage.agents.nnelm.agent import NnELM
from gazeforage.agents.nnelm.fitted import people, readout, viewing
from gazeforage.agents.nnelm.fitted.parameters import (
    FITTED_FILE,
    KnownScenes,
    MemoryLoad,
    SearchParameters,
    fixation_terms,
    report_terms,
    search_digest,
    weighted,
)
from gazeforage.agents.nnelm.fitted.presence import Presence
from gazeforage.agents.nnelm.fitted.readout import EYE_TERMS, GUESS_TERMS, TERMS, Flat, Steady
from gazeforage.agents.nnelm.lattice import Lattice, Map
from gazeforage.agents.nnelm.report import draw_cell, log_error
from gazeforage.agents.nnelm.scene_features import SceneMaps, SightOptions
from gazeforage.agents.parameters import FittedOptions, origin_of, read_parameters, sections_of
from gazeforage.agents.playing.foraging import ForagingPart
from gazeforage.agents.playing.search import WORD
from gazeforage.agents.ranges import read_range
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, search_of
from gazeforage.stimuli.gallery import Gallery, key_of, name_of
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.cutouts import object_key

_SACCADE_S, _SACCADE_S_PER_DEG = 0.021, 0.0022
"""The main sequence."""
_LEAST_SACCADE_PX = 16
_POINTS_IN_A_CELL = 4
_KEY_S = 0.55
_WRONG_KEYS = 0.02
_SURE = 2.0
"""The log odds with which it trusts a target that it has recognised."""
_CONFIDENCE_NOISE = 0.15


class FittedSearchOptions(SightOptions, FittedOptions):
    eye_movements_only: bool = False
    """Choose fixations without the scene or the cue: the baseline for prediction scores."""


class Model:
    """A set of parameters, with its weights as vectors."""

    def __init__(self, fitted: SearchParameters, *, eye_movements_only: bool) -> None:
        self.fitted = fitted
        self.eye_weights = _vector(fitted.eye_weights, EYE_TERMS)
        self.weights = _vector(fitted.eye_weights if eye_movements_only else fitted.weights, TERMS)
        self.guess_weights = _vector(fitted.click.guess_weights, GUESS_TERMS)


class Searcher:
    """One participant."""

    def __init__(self, scores: dict[str, float], *, eye_movements_only: bool) -> None:
        self.scores = scores
        self._eye_movements_only = eye_movements_only
        self._own: dict[Model, Model] = {}

    def own(self, average: Model) -> Model:
        """Return their version of a model."""
        if average not in self._own:
            fitted = people.shifted(average.fitted, people.shifts_of(average.fitted, self.scores))
            self._own[average] = Model(fitted, eye_movements_only=self._eye_movements_only)
        return self._own[average]


class SearchState(NamedTuple):
    average: Model
    model: Model
    """This participant's."""
    scene: Steady
    presence: Presence
    n_objects: int


class FittedNnELM(NnELM):
    """Draws each fixation from a read-out of nnELM's maps. Only its search is fitted; it forages as nnELM."""

    Options = FittedSearchOptions
    plays_any_settings = True
    range = read_range(FITTED_FILE.with_name("range.json"))

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        path = options.parameters or FITTED_FILE
        fitted, digest = read_parameters(path, "search", SearchParameters)
        super().__init__(protocol, gallery, device, options)
        self.weights["nnelm-fitted"] = digest
        self.origins.append(origin_of("nnelm-fitted", path, "search"))
        self._model = Model(fitted, eye_movements_only=options.eye_movements_only)
        self._known = KnownScenes(fitted, {})
        if "scenes" in sections_of(path):
            self._known, self.weights["nnelm-fitted-scenes"] = read_parameters(path, "scenes", KnownScenes)
        self._known_model = Model(self._known.model, eye_movements_only=options.eye_movements_only)
        self.memory = read_parameters(FITTED_FILE, "memory", MemoryLoad)[0]
        self._all_cues = lru_cache(maxsize=2048)(self._combine_cues)
        self._scene = lru_cache(maxsize=2048)(self._model_and_maps)

    def refusal(self, task: str, settings: TrialSettings) -> str | None:
        if task == "foraging" and (unusual := ForagingPart.beyond_the_published(settings, ())):
            return f"it does not know {listed(unusual, 'or')}"
        if task == "search" and search_of(settings).array is not None:
            return "it was fitted to photographs, and would mislead about search in arrays"
        return super().refusal(task, settings)

    def draw_traits(self, rng: np.random.Generator) -> Searcher:
        return Searcher(people.draw_scores(rng), eye_movements_only=self.options.eye_movements_only)

    def picture_of(self, cue: str, scene: str) -> str:
        """A word stands for the built-in picture of that name, or else for the target's own look."""
        if not cue.startswith(WORD):
            return cue
        pictures = (object_key(name_of(cue).replace(" ", "-")), key_of("cue", name_of(scene)))
        return next((key for key in pictures if key in self.gallery), "")

    def maps_of(self, view: SceneView) -> SceneMaps:
        cues = view.cues or tuple(WORD + word for word in view.cue_words) or (view.cue,)
        return self._all_cues(view.scene, frozenset(self.picture_of(cue, view.scene) for cue in cues))

    def _combine_cues(self, scene: str, cues: frozenset[str]) -> SceneMaps:
        """A place attracts as much as it resembles any of the objects in memory."""
        first, *others = (self.features.scene(scene, cue) for cue in sorted(cues))
        best = {
            kind: _best_of([each.similarity[kind] for each in (first, *others)]) for kind in first.similarity
        }
        return SceneMaps(first.lattice, first.log_prior, best) if others else first

    def _model_and_maps(
        self, maps: SceneMaps, scene: str, cues: tuple[str, ...], px_per_deg: float
    ) -> tuple[Model, Steady]:
        scale = readout.scale_of(maps.lattice.size_px, px_per_deg, self._model.fitted.px_per_deg)
        steady = readout.steady_maps(maps, scale)
        if len(cues) == 1 and self._known.crowds:
            crowd = self._known.crowds.get(search_digest(self.gallery, scene, cues[0]))
            if crowd is not None:
                return self._known_model, readout.with_crowd(steady, crowd)
        return self._model, steady

    def _search_of(self, view: SceneView) -> SearchState:
        if view.memory.own is None:
            cues = view.cues or ((view.cue,) if view.cue else ())
            average, scene = self._scene(view.memory.maps, view.scene, cues, view.px_per_deg)
            model = view.traits.own(average)
            n_objects = len(cues or view.cue_words)
            presence = Presence(
                search_of(view.settings),
                scene,
                model.fitted.click,
                n_objects,
                view.truth(),
                view.rng,
            )
            view.memory.own = SearchState(average, model, scene, presence, n_objects)
        search: SearchState = view.memory.own
        return search

    def moves(self, views: Sequence[SceneView], decision_maps: Map) -> list[Move | Wait | Judgement]:
        searches = [self._search_of(view) for view in views]
        maps = readout.terms([s.scene for s in searches], [view.fixations for view in views], decision_maps)
        guided = readout.chances(readout.logits(np.array([s.model.weights for s in searches]), maps))
        return list(map(self._move, views, maps, guided))

    def _move(self, view: SceneView, maps: Flat, guided: Flat) -> Move | Wait | Judgement:
        search, settings = self._search_of(view), search_of(view.settings)
        if settings.found_dwell_s and search.presence.stops_to_look(view.fixations):
            return Wait(settings.found_dwell_s)
        if settings.answer_keys and search.presence.has_recognised(view.fixations):
            if _is_on_target(view, view.fixations[-1]):
                return self._judgement(view, self._fixation_s(view, view.fixations[-1]))
            return self._saccade(view, view.truth().centre)
        if settings.answer_keys and search.presence.gives_up(view.fixations, view.traits.scores["quitting"]):
            return self._judgement(view, self._fixation_s(view, view.fixations[-1]))
        lattice = search.scene.lattice
        cell = draw_cell(self._weakened(view, guided, maps), view.rng.random())
        move = self._saccade(view, _landing_in(lattice, cell, view.fixations[-1], view.rng))
        if view.wants_map:  # a stranger is best predicted by the average participant
            average = readout.chances(readout.logits(search.average.weights, maps))
            return move._replace(decision_map=self._weakened(view, average, maps).reshape(lattice.shape))
        return move

    def _weakened(self, view: SceneView, guided: Flat, maps: Flat) -> Flat:
        """As guidance weakens, the eyes fall back on their own habits."""
        search, settings = self._search_of(view), search_of(view.settings)
        if search.n_objects == 1 and not view.cue_words and settings.window is None:
            return guided
        distance_px = search.scene.scale.unit_px * maps[TERMS.index("distance")]
        share = viewing.guidance(settings, distance_px, by_a_word=bool(view.cue_words))
        share = share * search.n_objects**-self.memory.power
        unguided = readout.chances(readout.logits(search.model.eye_weights, maps))
        return readout.chances(share * np.log(guided) + (1 - share) * np.log(unguided))

    def _fixation_s(self, view: SceneView, next_px: Point) -> float:
        search = self._search_of(view)
        finds = _is_on_target(view, next_px)
        terms = fixation_terms(view.fixations, next_px, finds=finds, unit_px=search.scene.scale.unit_px)
        usual_s = search.model.fitted.fixation.draw(view.rng, terms)
        return viewing.fixation_s(search_of(view.settings), view.time_s, usual_s)

    def _saccade(self, view: SceneView, to_px: Point) -> Move:
        """A fixation's duration depends on the saccade that ends it, so it is waited out here."""
        saccade_s = _SACCADE_S + _SACCADE_S_PER_DEG * math.dist(view.fixations[-1], to_px) / view.px_per_deg
        return Move(*to_px, dwell_s=0.0, wait_s=self._fixation_s(view, to_px), saccade_s=saccade_s)

    def judge(self, views: Sequence[SceneView]) -> list[Judgement]:
        self.catch_up(views)
        return [self._judgement(view, 0.0) for view in views]

    def _judgement(self, view: SceneView, looking_s: float) -> Judgement:
        """It cannot know any answer but "present" and "absent", and guesses the others."""
        presence, rng = self._search_of(view).presence, view.rng
        has_recognised = presence.has_recognised(view.fixations)
        log_odds = _SURE if has_recognised else presence.log_odds(view.fixations)
        says_present = has_recognised != (rng.random() < _WRONG_KEYS)
        answer = PRESENT if says_present else ABSENT
        confidence = abs(2 * float(expit(log_odds)) - 1) + _CONFIDENCE_NOISE * rng.standard_normal()
        key_s = _KEY_S * math.exp(0.2 * (view.traits.scores["location_time.mean"] + rng.standard_normal()))
        return Judgement(
            answer if answer in view.answers else None, min(1.0, max(0.0, confidence)), looking_s + key_s
        )

    def answer(self, view: SceneView) -> Report:
        search, rng = self._search_of(view), view.rng
        fitted, lattice, posterior = search.model.fitted, search.scene.lattice, view.memory.posterior
        found = any(_is_on_target(view, at_px) for at_px in view.fixations[1:])
        is_a_guess = not search.presence.has_recognised(view.fixations)
        if not is_a_guess:
            click_px = fitted.click.aim(rng, lattice, view.truth().centre, was_found=found)
        elif fitted.click.guess_weights:
            maps = readout.guess_terms(search.scene, view.fixations, posterior)
            cell = draw_cell(readout.chances(readout.logits(search.model.guess_weights, maps)), rng.random())
            click_px = _anywhere_in(lattice, cell, rng)
        else:
            click_px = fitted.click.guess(rng, lattice, posterior)
        terms = report_terms(
            found=found,
            n_saccades=len(view.fixations) - 1,
            n_earlier_trials=view.n_earlier_trials,
            ease=search.scene.ease,
        )
        shift = weighted(fitted.radius.slopes, terms)
        if not is_a_guess:
            shift += fitted.radius.error_slope * log_error(click_px, view.truth().centre)
        radius_px = fitted.radius.draw(rng, 0.0, is_a_guess, posterior, shift)
        time_s = fitted.location_time.draw(rng, terms)
        return Report(*click_px, max(radius_px, search_of(view.settings).radius.start_px), time_s)


def _best_of(similarities: Sequence[Map]) -> Map:
    """Each map runs from -0.5 to 0.5. In standard scores, a true match stands out more than a chance one."""
    best: Map = np.max([(each - each.mean()) / (each.std() or 1) for each in similarities], 0)
    return np.asarray((best - best.min()) / (np.ptp(best) or 1) - 0.5)


def _vector(weights: dict[str, float], names: Sequence[str]) -> Flat:
    return np.array([weights.get(name, 0.0) for name in names], np.float32)


def _is_on_target(view: SceneView, at_px: Point) -> bool:
    target = view.truth()
    return target is not None and bool(target.contains(*at_px, search_of(view.settings).target_margin_px))


def _anywhere_in(lattice: Lattice, cell: int, rng: np.random.Generator) -> Point:
    across, down = rng.random(2).tolist()
    x_px, y_px = lattice.centre(cell)
    width_px, height_px = lattice.cell_px
    return x_px + (across - 0.5) * width_px, y_px + (down - 0.5) * height_px


def _landing_in(lattice: Lattice, cell: int, from_px: Point, rng: np.random.Generator) -> Point:
    """Within a cell too, a short or level saccade is the likelier. None is too short to be told as one."""
    points = [_anywhere_in(lattice, cell, rng) for _ in range(_POINTS_IN_A_CELL)]
    odds = []
    for x_px, y_px in points:
        across_px, down_px = abs(x_px - from_px[0]), abs(y_px - from_px[1])
        is_a_saccade = max(across_px, down_px) >= _LEAST_SACCADE_PX
        odds.append(
            1 / math.hypot(across_px, down_px) / (down_px + _LEAST_SACCADE_PX) if is_a_saccade else 1e-12
        )
    return points[draw_cell(np.array(odds), rng.random())]
