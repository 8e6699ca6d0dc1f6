"""What a searcher takes in of an array before any parameter is applied: from its looks, the task and history.

A fit works this out once for each trial, and then tries thousands of parameters on it.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gazeforage.agents.base import PossibleTarget
from gazeforage.agents.guided import features, priority
from gazeforage.agents.guided.features import CHANNELS, COLOUR, INSIDE, Sight
from gazeforage.agents.guided.history import History, colour_names
from gazeforage.agents.guided.priority import Floats, Indices, Mask, Places
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, SearchSettings
from gazeforage.stimuli.items.appearance import Appearance

_NEIGHBOURHOOD_DEG = 2.5
_LONELINESS = 0.14
"""Added to the weights of an item's neighbours, so that one with none near has little contrast."""
_UNLIKE_ANYTHING = 3.0
_PLAIN = 0.35
"""At this distance between two looks, they are three quarters as clear as can be."""
_GUIDES = 0.12
"""A smaller difference hardly guides."""
_FEW_LOOKS = 12
_MOST_PRIMED = 0.35
_ODD = 0.25
"""An item stands out if its contrast is this much over the usual one."""


class Glance(NamedTuple):
    """Each field has a row for each trial, and the last axis of most is the items.

    Attention is given twice, as shared by value and by recent targets, since people mix the two differently.
    """

    places: Places
    """In degrees from the array's middle."""
    size_deg: Floats
    spacing_deg: Floats
    visibility: Floats
    match: Floats
    """Trials × (by value, by history) × (as it is, if it were the target) × channels × items."""
    contrast: Floats
    """Trials × (as it is, if it were the target) × channels × items."""
    mixedness: Floats
    """How much an item's neighbours differ from each other."""
    clarity: Floats
    distinctness: Floats
    """How far an item is from the target, in all that is seen and in what guides. Of the target: the mean."""
    history: Floats
    """Trials × `PLACE_HABITS` × items."""
    channel_use: Floats
    """Trials × (by value, by history) × channels."""
    attention_on_target: Floats
    target: Indices
    """The item that will be taken for the target once it is resolved, or -1."""
    n_templates: Floats
    may_be_absent: Mask
    needs_a_look: Mask
    """Whether the target is found by one feature, and answered by another or by gaze."""
    has_arbitrary_keys: Mask
    prevalence: Floats
    standing_out: Floats
    n_earlier_trials: Floats


class Comparison(NamedTuple):
    """The distinct looks of an array, beside each other and beside each possible target."""

    column_of: dict[Appearance, int]
    between: Floats
    """Channels × looks × looks."""
    from_targets: Floats
    """Channels × targets × looks."""
    to_target: Floats
    to_distractors: Floats
    """Targets × looks: the distance to that target, and to the nearest of those that it appears among."""
    visibility: Floats
    size_px: Floats
    colours: list[Hashable]


class Briefing:
    """What a participant is told: the possible targets, and what each appears among."""

    def __init__(self, sight: Sight, targets: Sequence[PossibleTarget]) -> None:
        self.targets = targets
        self._sight = sight
        looks = [target.look for target in targets]
        self._features = sight.features(looks)
        self._surroundings = {among: sight.features(among) for among in {t.among for t in targets} if among}
        self._rows_among = {
            among: [row for row, target in enumerate(targets) if target.among == among]
            for among in self._surroundings
        }
        of_target = features.templates_of(self._features, looks)
        self.templates = list(dict.fromkeys(of_target))
        self.template_of = np.array([self.templates.index(each) for each in of_target])
        self._share_of_template = 1 / np.bincount(self.template_of)[self.template_of]
        self.channel_use, self.is_guided = self._channels()
        self.between_targets = features.differences(self._features, self._features)
        self.n_answers = len({target.answer for target in targets} - {None, PRESENT, ABSENT})
        self.without = lru_cache(maxsize=64)(self._without)
        self._kept_comparison = lru_cache(maxsize=512)(self._compare)

    def _without(self, looks: frozenset[Appearance]) -> "Briefing":
        """Return the briefing for a search in which these distractors can be ignored."""
        targets = (
            each._replace(among=tuple(a for a in each.among if a not in looks) or each.among)
            for each in self.targets
        )
        return Briefing(self._sight, tuple(targets))

    def _channels(self) -> tuple[Floats, Mask]:
        """Attend to channels that set a target apart from all its distractors, or failing that from some."""
        use = np.full((len(self.targets), len(CHANNELS)), 1e-4, np.float32)
        is_guided = np.ones(len(self.targets), dtype=bool)
        for among, rows in self._rows_among.items():
            apart = features.differences(self._features, self._surroundings[among])[:, rows]
            use[rows] += (apart.min(2) + 0.03 * np.tanh(apart / _GUIDES).mean(2)).T
            is_guided[rows] = apart.sum(0).min(1) > _GUIDES
        return use / use.sum(1, keepdims=True), is_guided

    def compare(self, distinct: frozenset[Appearance]) -> Comparison:
        """A few looks will come again together. Many were drawn from a distribution, and will not."""
        return self._kept_comparison(distinct) if len(distinct) <= _FEW_LOOKS else self._compare(distinct)

    def _compare(self, distinct: frozenset[Appearance]) -> Comparison:
        looks = list(distinct)
        seen = self._sight.features(looks)
        to_distractors = np.full((len(self.targets), len(looks)), _UNLIKE_ANYTHING, np.float32)
        for among, rows in self._rows_among.items():
            to_distractors[rows] = features.distances(self._surroundings[among], seen).min(0)
        return Comparison(
            {look: column for column, look in enumerate(looks)},
            features.differences(seen, seen),
            features.differences(self._features, seen),
            features.distances(self._features, seen),
            to_distractors,
            seen.visibility,
            np.array([look.size_px for look in looks], np.float32),
            colour_names(features.colours_of(seen)),
        )

    def attention(self, history: History, value_power: Floats) -> Floats:
        """Return (by value, by history) × templates. One that has not paid yet is hoped to pay most."""
        known = [history.values.get(template) for template in self.templates]
        most = max([1e-3, *filter(None, known)])
        values = np.array([[most if value is None else max(value, most / 100) for value in known]])
        by_value = priority.shares_by_value(values, value_power)[0] if len(known) > 1 else np.ones(1)
        return np.array([by_value, history.recent(self.templates)], np.float32)

    def spread_over_targets(self, attention: Floats) -> Floats:
        return np.asarray(attention[:, self.template_of] * self._share_of_template, np.float32)


class Appraisal(NamedTuple):
    """One array: its `Glance`, and what is remembered of it afterwards."""

    glance: Glance
    possible_target: PossibleTarget
    """The one that best explains the array."""
    template: Hashable
    colours: list[Hashable]
    """Of each item."""
    oddness: Floats
    """(in colour, in all) × items: how far each item's contrast is over the usual one, if it stands out."""


def appraise(
    briefing: Briefing,
    history: History,
    search: SearchSettings,
    looks: Sequence[Appearance],
    places: Places,
    *,
    px_per_deg: float,
    value_power: Floats,
    n_earlier_trials: int,
    noise_contrast: float = 0.0,
) -> Appraisal:
    comparison = briefing.compare(frozenset(looks))
    look_of = np.array([comparison.column_of[look] for look in looks])
    may_be_absent = bool(search.absent_share) or ABSENT in (search.answer_keys or {}).values()
    may_be_absent |= "presence" in search.reports
    which, target = _best_explanation(comparison, look_of, is_sure=not may_be_absent)
    is_distractor = (np.arange(len(looks)) != target).astype(np.float32)
    of_distractors = is_distractor / max(1, is_distractor.sum())

    squared_deg = np.square(abs(places[:, None] - places))
    squared_deg.flat[:: len(looks) + 1] = 1e6
    scaled = squared_deg / _NEIGHBOURHOOD_DEG**2
    neighbours = 1 / (1 + scaled + np.square(scaled / 4))
    neighbours /= neighbours.sum(1, keepdims=True) + _LONELINESS
    between = comparison.between[:INSIDE, look_of[:, None], look_of]
    from_targets = comparison.from_targets[:, :, look_of]
    contrast = np.zeros((2, len(CHANNELS), len(looks)), np.float32)
    contrast[0, :INSIDE] = (between * neighbours).sum(2)
    contrast[1, :INSIDE] = from_targets[:INSIDE, which] @ neighbours.T
    mixedness = ((neighbours @ np.minimum(between.sum(0), 1)) * neighbours).sum(1)

    attention = briefing.attention(history, value_power)
    on_targets = briefing.spread_over_targets(attention)
    weights = on_targets[:, :, None] * briefing.channel_use
    match = _match(weights, from_targets, briefing.between_targets[:, :, which])
    match -= (match[:, :1] @ of_distractors)[..., None]

    clarity = np.tanh(comparison.to_target[which, look_of] / _PLAIN)
    distinctness = np.minimum(1, 3 * briefing.channel_use[which]) @ from_targets[:, which]
    if target >= 0:
        clarity[target] = clarity @ of_distractors if len(looks) > 1 else 1
        distinctness[target] = distinctness @ of_distractors if len(looks) > 1 else 1
    visibility = comparison.visibility[look_of]
    if noise_contrast:
        of_item = np.array([look.contrast for look in looks], np.float32)
        visibility = visibility * of_item / np.hypot(of_item + 1e-6, 2 * noise_contrast)

    keys = search.answer_keys or {}
    is_reported = briefing.n_answers > 1
    glance = Glance(
        places[None],
        comparison.size_px[None, look_of] / np.float32(px_per_deg),
        np.sqrt(squared_deg.min(1) + 0.01)[None],
        visibility[None],
        match[None],
        contrast[None],
        mixedness[None],
        clarity[None],
        distinctness[None],
        history.attraction(places, comparison.colours, look_of)[None],
        weights.sum(1)[None],
        attention[None, :, briefing.template_of[which]],
        np.array([target]),
        np.array([len(briefing.templates)], np.float32),
        np.array([may_be_absent]),
        np.array([briefing.is_guided[which] and (is_reported or not keys)]),
        np.array([is_reported and any(key != answer.lower() for key, answer in keys.items())]),
        np.array([history.prevalence], np.float32),
        np.array([history.standing_out], np.float32),
        np.array([n_earlier_trials], np.float32),
    )
    salience = np.array([contrast[0, COLOUR], np.sqrt(np.square(contrast[0]).sum(0))])
    over_usual = salience - np.sort(salience)[:, len(looks) // 2, None]
    return Appraisal(
        glance,
        briefing.targets[which],
        briefing.templates[briefing.template_of[which]],
        [comparison.colours[look] for look in look_of.tolist()],
        over_usual * (over_usual > _ODD / 2),
    )


def _match(weights: Floats, of_items: Floats, of_target: Floats) -> Floats:
    """Return `Glance.match`, given (by value, by history) × targets × channels and the differences from them.

    Priming favours a look over any that is plainly another, and no more for being very unlike it.
    """
    apart = np.concatenate([of_items, of_target[..., None]], 2)
    by_value = -np.einsum("kc,ckn->cn", weights[0], apart)
    primed = -np.einsum("kc,ckn->cn", weights[1] - weights[0], _MOST_PRIMED * np.tanh(apart / _MOST_PRIMED))
    both = np.array([by_value, by_value + primed])
    match = np.empty((2, 2, *of_items.shape[::2]), np.float32)
    match[:, 0] = both[..., :-1]
    match[:, 1] = both[..., -1:]
    return match


def _best_explanation(comparison: Comparison, look_of: Indices, *, is_sure: bool) -> tuple[int, int]:
    """Return the possible target that leaves least of the array unexplained, and its item or -1.

    Of an odd one out, only the rest of the array tells what the target is.
    """
    to_target = comparison.to_target[:, look_of]
    to_distractors = comparison.to_distractors[:, look_of]
    gain = to_distractors - to_target
    best_gain = gain.max(1)
    which = int((to_distractors.sum(1) - np.maximum(best_gain, 0) - 1e-3 * best_gain).argmin())
    item = int(gain[which].argmax())
    share = 1 if is_sure else 0.5
    return which, item if to_target[which, item] < share * to_distractors[which, item] else -1


def remember(history: History, appraisal: Appraisal, *, knows_target: bool, points: int | None) -> None:
    """Add a finished search to the history. `points` is None unless some were at stake and were earned."""
    glance = appraisal.glance
    target = int(glance.target[0]) if knows_target else -1
    oddness = appraisal.oddness.copy()
    if target >= 0:
        history.note_target(appraisal.template)
        history.standing_out += 0.1 * (bool(oddness[1, target]) - history.standing_out)
        oddness[:, target] = 0
        if points is not None:
            history.note_points(appraisal.template, points)
    history.note_places(glance.places[0], target, oddness[1])
    odd_colours = [appraisal.colours[item] for item in np.flatnonzero(oddness[0] > _ODD)]
    history.note_colours(appraisal.colours[target] if target >= 0 else None, odd_colours, points or 0)
