"""What a participant in search has been told: what may be the target, and which answer goes with it."""

import math
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from gazeforage.agents.base import PossibleTarget, SceneView
from gazeforage.agents.playing.pixels import drawn_key
from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.items.change_accounts import looks_after
from gazeforage.protocols.tasks.items.distributions import choices_of
from gazeforage.protocols.tasks.items.kinds import Kind
from gazeforage.protocols.tasks.search.arrays.recipe import Recipe, recipe_of
from gazeforage.protocols.tasks.search.drawing import SearchTrial
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, TARGET, search_of
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.items.appearance import Appearance

_REMEMBERED = 256
Targets = tuple[PossibleTarget, ...]


class Briefing:
    """What holds for all the trials of one block. Get one from `briefing_of`."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self.settings = tuple(cell.settings for cell in cells)
        shares = [search_of(each).absent_share for each in self.settings]
        self._absent_share = fmean(share or 0 for share in shares) if len(set(shares)) > 1 else shares[0]
        self._targets: dict[tuple[object, ...], Targets] = {}
        self._turns = any(getattr(search_of(each).array, "places_turn", False) for each in self.settings)

    def without_the_answer(self, settings: TrialSettings) -> TrialSettings:
        """Return a trial's settings, less those that would tell which trial of the block it is."""
        search = search_of(settings)
        hidden: dict[str, object] = {"correct_answer": None, "absent_share": self._absent_share}
        if search.array is not None:
            hidden["array"] = search.array.model_copy(update={"kinds": {}, "recurs": None})
        return settings.model_copy(update={"search": search.model_copy(update=hidden)})

    def targets_in(self, trial: SearchTrial) -> Targets:
        """Return what may be the target of a trial in an array, as far as the opening and its cue say."""
        recipe = recipe_of(trial.settings)
        names = [cue.name for cue in trial.cues]
        turn = trial.dealt.turn if self._turns else 0
        if trial.dealt.members:
            return self._of_the_block(trial.dealt.members, trial.dealt.kept_out, turn)
        if recipe.search.memory_set:
            members = tuple(each for each in recipe.learnable if each in names or _in_words(each) in names)
            return self._of_the_block(members, frozenset(members), turn)
        targets = self._of_the_block((), frozenset(), turn)
        if not trial.cues:
            return targets
        own_looks = recipe.typical(recipe.kinds[TARGET])
        cued = trial.cues[0].appearance
        if cued is None:
            return _named(targets, names[0], own_looks)
        same = [each for each in targets if each.look == cued]
        picture = drawn_key(cued, trial.settings.look.background)
        alike = same or [each for each in targets if each.look in own_looks]
        return tuple(dict.fromkeys(each._replace(look=cued, picture=picture) for each in alike))

    def _of_the_block(self, members: tuple[str, ...], kept_out: frozenset[str], turn: int) -> Targets:
        key = (members, kept_out, turn)
        if key not in self._targets:
            if len(self._targets) >= _REMEMBERED:
                self._targets.clear()
            recipes = {_what_it_shows(each): recipe_of(each) for each in self.settings}.values()
            found = [each for recipe in recipes for each in _targets_of(recipe, members, kept_out, turn)]
            lasting = {target.look for target, will_change in found if not will_change}
            kept = (target for target, will_change in found if not (will_change and target.look in lasting))
            self._targets[key] = tuple(dict.fromkeys(kept))
        return self._targets[key]


def _what_it_shows(settings: TrialSettings) -> str:
    search = search_of(settings)
    assert search.array is not None
    array = search.array
    placing = (
        (array.size, array.rows, array.columns, array.radius_px)
        if array.kinds.get(TARGET, Kind()).places
        else ()
    )
    return repr((array.kinds, array.side_px, placing, search.changes, search.correct_answer, settings.look))


def _targets_of(
    recipe: Recipe, members: Sequence[str], kept_out: Collection[str], turn: int
) -> Iterator[tuple[PossibleTarget, bool]]:
    """Yield each, and whether a change will give it another look. The right answer goes with the last."""
    has_a_set = bool(members and recipe.search.memory_set)
    kinds = recipe.kinds_for(members, kept_out) if has_a_set else recipe.kinds
    distractors = [(name, kind) for name, kind in kinds.items() if name != TARGET and kind.count != 0]
    among = tuple(dict.fromkeys(look for name, kind in distractors for look in _looks(recipe, name, kind)))
    right = (recipe.search.correct_answer or PRESENT).casefold()
    of_a_feature = (each for each in recipe.search.answers if each not in (PRESENT, ABSENT))
    answer = next((each for each in of_a_feature if each.casefold() == right), None)
    target = kinds[TARGET]
    centres_px = recipe.room(turn).centres_px.tolist() if target.places else []
    places_px = tuple(tuple(centres_px[place - 1]) for place in target.places or ())
    for figure in choices_of(getattr(target, recipe.figure)):
        first = recipe.typical(target.model_copy(update={recipe.figure: figure}))
        changes = list(looks_after(recipe.search.changes, TARGET, first, recipe.settings.look.ink))
        passing = {before for _, before, after in changes if before != after}
        for look in (*first, *(after for _, _, after in changes)):
            picture = drawn_key(look, recipe.settings.look.background)
            yield PossibleTarget(look, picture, answer, among, not target.visible, places_px), look in passing


def _looks(recipe: Recipe, name: str, kind: Kind) -> list[Appearance]:
    """Return how a kind typically looks, at first and after any changes."""
    first = recipe.typical(kind)
    changed = looks_after(recipe.search.changes, name, first, recipe.settings.look.ink)
    return [*first, *(after for _, _, after in changed)]


def _named(targets: Targets, word: str, own_looks: Sequence[Appearance]) -> Targets:
    """A word names a text or a picture, or else a shape in its colour."""
    named = [
        each for each in targets if word in (each.look.text, _in_words(name_of(each.look.picture or "")))
    ]
    figures = {(look.shape, look.colour) for look in own_looks}
    return tuple(named or [each for each in targets if (each.look.shape, each.look.colour) in figures])


def _in_words(name: str) -> str:
    return name.rpartition("/")[2].partition(".")[0].replace("-", " ")


_BRIEFINGS: dict[int, Briefing] = {}
"""By the identity of their cells, which a briefing keeps alive, and which all participants share."""


def briefing_of(cells: Sequence[Cell]) -> Briefing:
    if id(cells) not in _BRIEFINGS:
        if len(_BRIEFINGS) >= _REMEMBERED:
            _BRIEFINGS.clear()
        _BRIEFINGS[id(cells)] = Briefing(cells)
    return _BRIEFINGS[id(cells)]


def awaits_items(view: SceneView) -> bool:
    """Return whether some of an array is still to come, so that it is too early to answer."""
    has_gaps = view.array is not None and None in view.array.cells
    if not has_gaps and not any(target.comes_later for target in view.targets):
        return False
    changes = search_of(view.settings).changes
    can_vanish = any(change.set.visible is False for change in changes)
    awaits_the_eyes = view.n_changes == 0 or (has_gaps and not can_vanish)
    times_s = [change.when.time_of(0) for change in changes if change.set.visible]
    return any(awaits_the_eyes if time_s == math.inf else view.time_s < time_s for time_s in times_s)
