"""How a participant is shown what to seek in an array."""

import math

from gazeforage.protocols.tasks.items.describing import short_name
from gazeforage.protocols.tasks.items.distributions import choices_of
from gazeforage.protocols.tasks.items.kinds import FIGURES, Kind
from gazeforage.protocols.tasks.search.arrays.recipe import Recipe
from gazeforage.protocols.tasks.search.drawing import Cue
from gazeforage.protocols.tasks.search.settings import MAX_LEARNED
from gazeforage.stimuli.items.appearance import Appearance


def cue_of(name: str, item: Appearance) -> Cue:
    width_px, height_px = item.extent_px
    return Cue(name, None, (math.ceil(width_px), math.ceil(height_px)), item)


def cues_for(recipe: Recipe, kind: Kind) -> list[Cue]:
    """Return each look that a kind typically has. Of a memory set, one for each member."""
    figure = next(key for key in FIGURES if key in kind.said)
    cues = []
    for choice in choices_of(getattr(kind, figure))[:MAX_LEARNED]:
        one = kind.model_copy(update={figure: choice})
        looks = recipe.typical(one)
        if recipe.search.memory_set:
            cues.append(cue_of(choice, looks[0]))
        else:
            cues += [cue_of(short_name(one), look) for look in looks]
    return cues
