"""Coloured noise, which stops a scene from being read off its after-image."""

from functools import partial

import numpy as np
from PIL import Image

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.gallery import Source

MASK_KEYS = tuple(f"mask/{number}" for number in range(16))
_ROWS_AND_COLUMNS = (72, 96)
"""It is stretched to the scene, so that a blob is about a hundredth of its width."""


def _noise(number: int) -> Image.Image:
    levels = np.random.Generator(np.random.PCG64(number)).random((*_ROWS_AND_COLUMNS, 3))
    return Image.fromarray((256 * levels).astype(np.uint8))


def mask_sources() -> dict[str, Source]:
    return {key: Source(digest_of(key), partial(_noise, number)) for number, key in enumerate(MASK_KEYS)}
