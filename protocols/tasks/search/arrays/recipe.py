"""What one kind of array is made of, once its defaults, its memory set and its changes are taken in."""

from collections.abc import Collection
from functools import cache, cached_property

from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.items.distributions import AnyOf, choices_of
from gazeforage.protocols.tasks.items.kinds import FIGURES, Kind, roomiest, typical_appearances
from gazeforage.protocols.tasks.items.placing import Room, square_for
from gazeforage.protocols.tasks.search.settings import TARGET, ArraySettings, search_of
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.pool import builtin_cutouts

_REMEMBERED = 4096


class Recipe:
    """Get one from `recipe_of`. Only `kinds` and the counts may be asked of one that has faults."""

    def __init__(self, settings: TrialSettings) -> None:
        self.settings = settings
        self.search = search_of(settings)
        assert self.search.array is not None
        self.array: ArraySettings = self.search.array
        self.kinds = dict(self.array.kinds)
        if self.search.memory_set:
            self.kinds.setdefault(TARGET, Kind())
            if len(self.kinds) == 1:
                self.kinds["other"] = Kind()
            self.kinds = {name: _with_a_figure(kind) for name, kind in self.kinds.items()}
        self._rooms: dict[int, Room] = {}

    @cached_property
    def counted(self) -> dict[str, int]:
        """The kinds of distractor that have a `count`, with it."""
        distractors = ((name, kind) for name, kind in self.kinds.items() if name != TARGET)
        return {name: kind.count for name, kind in distractors if kind.count is not None}

    @cached_property
    def sharing(self) -> list[str]:
        """The kinds of distractor that share the rest."""
        return [name for name, kind in self.kinds.items() if name != TARGET and kind.count is None]

    @cached_property
    def companions(self) -> list[str]:
        """Those of `sharing` that come and go with the target."""
        return [name for name in self.sharing if self._comings(name) == self._comings(TARGET)]

    def _comings(self, name: str) -> list[object]:
        own = (change for change in self.search.changes if name in change.kinds)
        later = [(change.when, change.set.visible) for change in own if change.set.visible is not None]
        return [self.kinds[name].visible, *later]

    @property
    def may_be_absent(self) -> bool:
        return bool(self.search.absent_share) or not self.has_target

    @property
    def has_target(self) -> bool:
        """False if the target's `count` takes it out of every trial."""
        return self.kinds[TARGET].count != 0

    @property
    def size(self) -> int:
        return self.array.size or sum(self.counted.values()) + int(self.has_target)

    @property
    def figure(self) -> str:
        """Which of `shape`, `text` and `picture` the target is."""
        return next(key for key in FIGURES if key in self.kinds[TARGET].said)

    @property
    def learnable(self) -> tuple[str, ...]:
        """What a memory set is drawn from."""
        return tuple(dict.fromkeys(choices_of(getattr(self.kinds[TARGET], self.figure))))

    def kinds_for(self, members: Collection[str], kept_out: Collection[str]) -> dict[str, Kind]:
        """Return the kinds, with a target from a memory set, and no distractor that is `kept_out`."""
        kinds = {}
        for name, kind in self.kinds.items():
            choices = getattr(kind, self.figure)
            if name == TARGET:
                choices = AnyOf(tuple(members))
            elif isinstance(choices, AnyOf):
                others = tuple(each for each in choices.choices if each not in kept_out)
                choices = AnyOf(others or tuple(each for each in choices.choices if each not in members))
            kinds[name] = kind.model_copy(update={self.figure: choices})
        return kinds

    def typical(self, kind: Kind) -> tuple[Appearance, ...]:
        return typical_appearances(kind, self.array.side_px, self.settings.look.ink)

    def room(self, turn: int = 0) -> Room:
        turn = turn if self.array.places_turn else 0
        if turn not in self._rooms:
            side_px, is_round = self._square
            clear_px = self.settings.start_dot.radius_px if self.search.start == "centre" else 0
            self._rooms[turn] = Room(self.array, self.size, side_px, clear_px, turn, is_round)
        return self._rooms[turn]

    @cached_property
    def _square(self) -> tuple[int, bool]:
        items: list[Appearance] = []
        for name, kind in self.kinds.items():
            changes = [change.set for change in self.search.changes if name in change.kinds]
            items += roomiest(kind, self.array.side_px, changes)
        return square_for(items)


@cache
def built_in_pictures() -> AnyOf[str]:
    return AnyOf(tuple(cutout.item.name for cutout in builtin_cutouts()))


def _with_a_figure(kind: Kind) -> Kind:
    return kind if kind.said.keys() & FIGURES else kind.model_copy(update={"picture": built_in_pictures()})


_RECIPES: dict[int, Recipe] = {}
"""By the identity of their settings, which a recipe keeps alive."""


def recipe_of(settings: TrialSettings) -> Recipe:
    """The trials of one cell share their settings, and so their recipe."""
    if id(settings) not in _RECIPES:
        if len(_RECIPES) >= _REMEMBERED:
            _RECIPES.clear()
        _RECIPES[id(settings)] = Recipe(settings)
    return _RECIPES[id(settings)]
