"""How like each memorised target each picture of an array looks."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.pictures import foraging_keys, picture_features
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.gallery import Gallery, remembered_key

_TOO_FINE = 0.005
"""Squared differences under this share of a picture's own from the background are hardly seen."""


class Eyes:
    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: BackboneOptions) -> None:
        self.backbone = BackboneFile(options)
        keys = foraging_keys(protocol, gallery)
        self._asked = (options, device, gallery, keys, protocol.look.background)
        self._row_of = {name: row for row, key in enumerate(keys) for name in (key, remembered_key(key))}
        self.likeness = lru_cache(maxsize=1024)(self._likeness)
        """Given the keys of the targets and of an array's pictures: targets × (targets + pictures)."""

    @cached_property
    def features(self) -> NDArray[np.float32]:
        return picture_features(*self._asked)

    def _likeness(self, targets: Sequence[str], pictures: Sequence[str]) -> NDArray[np.float32]:
        """Return cosines about the mean of these pictures, so only what tells them apart counts."""
        rows = [self._row_of[key] for key in (*targets, *pictures)]
        distinct, place = np.unique(rows, return_inverse=True)
        features = self.features[distinct].astype(float)
        centred = features - features.mean(0)
        floor = _TOO_FINE * np.square(features - self.features[-1]).sum(1).mean() + 1e-12
        products = centred @ centred.T + floor
        lengths = np.sqrt(products.diagonal())
        cosines = products / np.outer(lengths, lengths)
        return np.asarray(cosines[np.ix_(place[: len(targets)], place)].round(4), np.float32)
