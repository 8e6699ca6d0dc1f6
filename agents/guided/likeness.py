"""How like each target each kind of item in a foraging array looks.

Drawn items are seen as in search, by their features. Pictures from the pool are seen through the backbone.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.guided import features
from gazeforage.agents.guided.features import Sight
from gazeforage.agents.guided.priority import Floats
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.pictures import foraging_keys, picture_features
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.arrays import named_kinds
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.items.change_accounts import looks_after
from gazeforage.protocols.tasks.items.kinds import typical_appearances
from gazeforage.stimuli.gallery import Gallery, remembered_key
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Shown

_TOO_FINE = 0.005
"""Squared differences under this share of a picture's own from the background are hardly seen."""
_PLAINLY_GUIDES = 0.25
_TOO_FINE_TO_GUIDE = 0.12
_PLAINLY_OTHER = 0.15
_SAMENESS_OF_OTHERS = 0.6


class Kinds(NamedTuple):
    """The kinds of item in one trial. The columns are the targets, and then the kinds in the array."""

    targets: tuple[Hashable, ...]
    """A name for each kind that may pay, which lasts across trials."""
    were_shown: bool
    """If not, every kind in the array may pay."""
    likeness: Floats
    sameness: Floats
    """As in `foraging.Situation`."""
    column_of: Callable[[Shown], int]


class Eyes:
    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: BackboneOptions) -> None:
        self.backbone = BackboneFile(options)
        self._asked = (options, device, gallery)
        self._protocol = protocol
        self._gallery = gallery
        self.sight = lru_cache(maxsize=16)(lambda background: Sight(gallery, background))
        self._of_pictures = lru_cache(maxsize=1024)(self._pictures)
        self._of_drawn = lru_cache(maxsize=256)(self._drawn)
        self.needs_backbone = any(
            not _drawn_kinds(cell.settings) for cell in cells_of_task(protocol, "foraging")
        )

    def kinds(self, settings: TrialSettings, told: Sequence[Shown], cells: Sequence[Shown | None]) -> Kinds:
        """`told` are the targets that were last shown, which under `learn: none` may be another block's."""
        is_taught = foraging_of(settings).learn != "none"
        if drawn := _drawn_kinds(settings):
            return self._of_drawn(drawn, settings.look.background, tuple(told), is_taught)
        pictures = tuple(sorted({_key_of(shown) for shown in cells if shown} & self._row_of.keys()))
        return self._of_pictures(tuple(told), pictures, is_taught)

    @cached_property
    def _keys(self) -> list[str]:
        return foraging_keys(self._protocol, self._gallery)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {name: row for row, key in enumerate(self._keys) for name in (key, remembered_key(key))}

    @cached_property
    def features(self) -> NDArray[np.float32]:
        return picture_features(*self._asked, self._keys, self._protocol.look.background)

    def _pictures(self, told: Sequence[Shown], pictures: Sequence[str], is_taught: bool) -> Kinds:
        """Take cosines about the mean of these pictures, so only what tells them apart counts."""
        present = [self._row_of[key] for key in pictures]
        targets = [self._row_of.get(_key_of(shown), -1) for shown in told]
        were_shown = (
            bool(targets) and -1 not in targets and (is_taught or not set(targets).isdisjoint(present))
        )
        if not were_shown:
            targets = present
        distinct, place = np.unique([*targets, *present], return_inverse=True)
        own = self.features[distinct].astype(float)
        centred = own - own.mean(0)
        floor = _TOO_FINE * np.square(own - self.features[-1]).sum(1).mean() + 1e-12
        likeness = _cosines(centred @ centred.T + floor)[np.ix_(place[: len(targets)], place)]
        likeness = np.pad(likeness, ((0, 0), (0, 1)))  # the last column is for what a change may bring
        columns = {key: column for column, key in enumerate(pictures, start=len(targets))}
        columns |= {
            self._keys[row]: column for column, row in enumerate(targets) if self._keys[row] not in columns
        }
        names = tuple(self._keys[row] for row in targets)
        return Kinds(names, were_shown, likeness, likeness, lambda shown: columns.get(_key_of(shown), -1))

    def _drawn(
        self, kinds: "_DrawnKinds", background: tuple[int, int, int], told: Sequence[Shown], is_taught: bool
    ) -> Kinds:
        """An item is seen as the kind whose typical look is nearest, so one that is unusual is mistaken."""
        sight = self.sight(background)
        looks = [look for _, its_looks in kinds for look in its_looks]
        kind_of = np.repeat(np.arange(len(kinds)), [len(its_looks) for _, its_looks in kinds])
        typical = sight.features(looks)
        by_key = {
            name: row for row, (key, _) in enumerate(kinds) if key for name in (key, remembered_key(key))
        }

        @lru_cache(maxsize=4096)
        def kind_seen(shown: Shown) -> int:
            if isinstance(shown, str):
                return by_key.get(shown, -1)
            return int(kind_of[features.distances(typical, sight.features([shown])).argmin()])

        targets = [kind_seen(each) for each in told]
        are_here = all(isinstance(each, str) or each in looks for each in told) and -1 not in targets
        were_shown = bool(targets) and (is_taught or are_here)
        if not were_shown:
            targets = list(range(len(kinds)))

        is_of = kind_of == np.arange(len(kinds))[:, None]
        share = is_of / is_of.sum(1, keepdims=True)
        directed = features.differences(typical, typical)
        apart = (
            share @ np.tanh((directed + directed.transpose(0, 2, 1)) / 2 / _PLAINLY_GUIDES).sum(0) @ share.T
        )
        products = (apart.mean(0) + apart.mean(1)[:, None] - apart.mean() - apart) / 2
        likeness = _cosines(products + _TOO_FINE_TO_GUIDE)
        between_looks = features.distances(typical, typical)
        nearest = np.array([[between_looks[np.ix_(one, other)].min() for other in is_of] for one in is_of])
        sameness = 1 - (1 - _SAMENESS_OF_OTHERS) * np.tanh(nearest / _PLAINLY_OTHER)
        wanted = np.ix_(targets, [*targets, *range(len(kinds))])
        names = tuple(kinds[row][1][0] for row in targets)
        return Kinds(
            names,
            were_shown,
            likeness[wanted],
            sameness[wanted],
            lambda shown: len(targets) + kind_seen(shown),
        )


_DrawnKinds = tuple[tuple[str | None, tuple[Appearance, ...]], ...]
"""For each kind: its key in the gallery, if an array shows it by that, and its typical looks."""


def _drawn_kinds(settings: TrialSettings) -> _DrawnKinds:
    """Return nothing where the backbone sees the items."""
    foraging = foraging_of(settings)
    kinds = foraging.played.kinds
    if not kinds or not (foraging.draws_items or all(kind.shape for kind in kinds)):
        return ()
    found = []
    for name, kind in named_kinds(foraging):
        at_first = typical_appearances(kind, foraging.side_px, settings.look.ink)
        later = (after for _, _, after in looks_after(foraging.changes, name, at_first, settings.look.ink))
        found.append(tuple(dict.fromkeys([*at_first, *later])))
    keys = (None if foraging.draws_items else kind.key for kind in kinds)
    return tuple(zip(keys, found, strict=True))


def typical_looks(settings: TrialSettings) -> tuple[Shown, ...]:
    """Return the first look of each kind, where the items are drawn."""
    return tuple(key or looks[0] for key, looks in _drawn_kinds(settings))


def _key_of(shown: Shown) -> str:
    """Under `changes`, a picture from the pool lies in the array as an `Appearance`."""
    return shown if isinstance(shown, str) else shown.picture or ""


def _cosines(products: Floats) -> Floats:
    lengths = np.sqrt(products.diagonal())
    return np.asarray((products / np.outer(lengths, lengths)).clip(-1, 1).round(4), np.float32)
