"""Items that come, go or alter during a trial, in either task."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from gazeforage.protocols.planning.randomness import Stream, stream_rng
from gazeforage.protocols.play.events import Saccade, SaccadeBegan, Shown
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.stage import Stage, tidy_s
from gazeforage.protocols.schema.settings import Count, Period, Settings
from gazeforage.protocols.tasks.items.kinds import Alteration, altered
from gazeforage.stimuli.items.appearance import Appearance

MAX_CHANGES = 32
_CAUSES = ("every_s", "time_s", "saccade", "gaze_on", "taken")
_MOST_MADE_READY = 2000
"""Different items that are drawn before a trial, so that a change costs a frame nothing."""
_MOST_FORESEEN = 200


class When(Settings):
    """What sets a change off. Give one; or `every_s` with `time_s`, which is then its first time."""

    time_s: Period | None = None
    """So long after the array appears."""
    every_s: Period | None = None
    """Again and again, at this interval."""
    saccade: Count | None = None
    """As the saccade with this number begins, counted from 1 at the array's onset."""
    gaze_on: str | None = None
    """When gaze first lands on an item of this kind."""
    taken: Count | None = None
    """In foraging, when so many targets have been taken."""

    @model_validator(mode="after")
    def _one_cause(self) -> Self:
        given = {cause for cause in _CAUSES if getattr(self, cause) is not None}
        if len(given) != 1 and given != {"time_s", "every_s"}:
            raise ValueError("give one of time_s, every_s, saccade, gaze_on and taken")
        return self

    @property
    def cause(self) -> str:
        """The name of the key that is given."""
        return next(cause for cause in _CAUSES if getattr(self, cause) is not None)

    def time_of(self, n_before: int) -> float:
        """Return when it is due, after it has happened so often; infinity if no clock will bring it."""
        if self.every_s is not None:
            return tidy_s((self.time_s or self.every_s) + n_before * self.every_s)
        return math.inf if n_before or self.time_s is None else self.time_s


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


class Change(Settings):
    """One entry of `changes`."""

    when: When
    """What sets it off. Only `every_s` happens more than once."""
    kinds: Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_listed)]
    """The names of the kinds whose items change."""
    set: Alteration
    """Their new values. One from a distribution is drawn for each item, each time."""


Changes = Annotated[
    tuple[Change, ...], Field(max_length=MAX_CHANGES), BeforeValidator(lambda given: given or ())
]


class Changed(Outcome, tag="changed"):
    """The entry `change` of the list, from 1, came onto the display at `time_s`, for a cause at `cause_s`.

    `items` are positions in the array. `appearances` has their new looks, if those were set.
    """

    change: int
    time_s: float
    cause_s: float
    items: tuple[int, ...] = ()
    appearances: tuple[Appearance, ...] = ()
    visible: bool | None = None


class ChangeLanded(Outcome, tag="change_landed"):
    """The saccade that set a change off ended at `time_s`."""

    change: int
    time_s: float


CHANGE_RECORDS = (Changed, ChangeLanded)


class ItemStates(NamedTuple):
    """How each item of an array looks, and whether it is shown."""

    appearances: tuple[Appearance, ...]
    visible: tuple[bool, ...]

    @property
    def cells(self) -> tuple[Appearance | None, ...]:
        """As a `Scatter` takes them."""
        return tuple(look if is_shown else None for look, is_shown in zip(*self, strict=True))

    def after(self, changed: Changed) -> "ItemStates":
        appearances = list(self.appearances)
        visible = list(self.visible)
        for item, appearance in zip(changed.items, changed.appearances, strict=False):
            appearances[item] = appearance
        if changed.visible is not None:
            for item in changed.items:
                visible[item] = changed.visible
        return ItemStates(tuple(appearances), tuple(visible))


class Changer:
    """The changes of one running trial. All its times count from the array's onset.

    The rules call each `at_` method when its cause comes. If one returns true, they show `states` anew.
    They pass every screen that holds the array to `shown`, which records the changes that it brought.

    Parameters
    ----------
    kinds
        The name of each item's kind.
    seed
        Fixes what the changes draw.
    """

    def __init__(
        self, stage: Stage, changes: Sequence[Change], kinds: Sequence[str], states: ItemStates, seed: int
    ) -> None:
        self.states = states
        self._stage = stage
        self._changes = changes
        self._kinds = kinds
        self._rngs = [stream_rng(seed, Stream.TRIAL, index) for index in range(len(changes))]
        self._times_made = [0] * len(changes)
        self._n_landed = 0
        self._in_flight: list[int] = []
        self._not_yet_shown: list[tuple[int, Changed]] = []  # each with the first screen that holds it

    @property
    def next_s(self) -> float:
        """When the next timed change is due, or infinity."""
        return min(map(self._due_s, range(len(self._changes))), default=math.inf)

    @property
    def awaits_saccade(self) -> bool:
        return any(when.saccade is not None for _, when in self._waiting())

    @property
    def n_made(self) -> int:
        return sum(self._times_made)

    @property
    def awaits_gaze(self) -> bool:
        return any(when.gaze_on is not None for _, when in self._waiting())

    def at_time(self, time_s: float) -> bool:
        """Make all that are due by a time, the earliest first."""
        was_due = self.next_s <= time_s
        while self.next_s <= time_s:
            index = min(range(len(self._changes)), key=self._due_s)
            self.make(index, self._due_s(index))
        return was_due

    def at_saccade(self, event: SaccadeBegan | Saccade, onset_s: float) -> bool:
        """Take the start or the end of a saccade. If no start was reported, its change is made at its end."""
        began_s = tidy_s((event.onset_s if isinstance(event, Saccade) else event.t_s) - onset_s)
        if began_s < 0:
            return False
        due = [index for index, when in self._waiting() if when.saccade == self._n_landed + 1]
        for index in due:
            self.make(index, began_s)
        self._in_flight += due
        if isinstance(event, Saccade):
            for index in self._in_flight:
                self._stage.record(ChangeLanded(index + 1, tidy_s(event.t_s - onset_s)))
            self._in_flight = []
            if not event.blink:
                self._n_landed += 1
        return bool(due)

    def at_gaze(self, item: int | None, time_s: float) -> bool:
        """Gaze has landed on an item, or on none."""
        if item is None:
            return False
        return self._make_all((i for i, when in self._waiting() if when.gaze_on == self._kinds[item]), time_s)

    def at_taken(self, n_targets: int, time_s: float) -> bool:
        """So many targets have now been taken."""
        return self._make_all((i for i, when in self._waiting() if when.taken == n_targets), time_s)

    def shown(self, shown: Shown, onset_s: float) -> list[Changed]:
        """Record the changes that a screen has brought onto the display, and return them."""
        brought = [changed for screen, changed in self._not_yet_shown if screen <= shown.screen]
        del self._not_yet_shown[: len(brought)]
        for changed in brought:
            changed.time_s = tidy_s(shown.t_s - onset_s)
            self._stage.record(changed)
        return brought

    def make(self, index: int, cause_s: float) -> None:
        """Make one of the changes now."""
        change = self._changes[index]
        items = tuple(item for item, kind in enumerate(self._kinds) if kind in change.kinds)
        changed = Changed(index + 1, cause_s, tidy_s(cause_s), items, visible=change.set.visible)
        if change.set.said or change.set.inside is not None:
            ink = self._stage.settings.look.ink
            before = self.states.appearances
            changed.appearances = tuple(
                altered(before[item], change.set, self._rngs[index], ink) for item in items
            )
        self.states = self.states.after(changed)
        self._times_made[index] += 1
        self._not_yet_shown.append((self._stage.screen_id + 1, changed))

    def _make_all(self, indices: Iterable[int], cause_s: float) -> bool:
        due = list(indices)
        for index in due:
            self.make(index, cause_s)
        return bool(due)

    def _waiting(self) -> Iterator[tuple[int, When]]:
        return ((i, change.when) for i, change in enumerate(self._changes) if not self._times_made[i])

    def _due_s(self, index: int) -> float:
        return self._changes[index].when.time_of(self._times_made[index])


def foreseen(
    stage: Stage, changes: Sequence[Change], kinds: Sequence[str], states: ItemStates, seed: int, for_s: float
) -> list[Appearance]:
    """Return the looks that a trial's items may come to have within a time, to be made ready before it.

    It tries the timed changes alone, and after each of the others, and after all of those.
    """
    untimed = [index for index, change in enumerate(changes) if change.when.time_of(0) == math.inf]
    looks = dict.fromkeys(states.appearances)
    for first in ([], untimed, *([index] for index in untimed)):
        changer = Changer(stage, changes, kinds, states, seed)
        for index in first:
            changer.make(index, 0)
            looks |= dict.fromkeys(changer.states.appearances)
        for _ in range(_MOST_FORESEEN):
            if changer.next_s >= for_s or len(looks) > _MOST_MADE_READY:
                break
            changer.at_time(changer.next_s)
            looks |= dict.fromkeys(changer.states.appearances)
    return list(looks)


def late_kinds(changes: Sequence[Change], is_visible: Mapping[str, bool]) -> set[str]:
    """Return the kinds that are hidden at first, and that a change is to show."""
    shown_later = {kind for change in changes if change.set.visible for kind in change.kinds}
    return {kind for kind in shown_later if not is_visible.get(kind, True)}
