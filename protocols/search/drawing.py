"""Making one search trial out of what was dealt to it."""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from gazeforage.protocols.randomness import one_of, shuffled
from gazeforage.protocols.search.cues import Cue, cues_of
from gazeforage.protocols.search.records import SearchStarted
from gazeforage.protocols.trial import TrialSpec
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.masks import MASK_KEYS


class DealtScene(NamedTuple):
    """`absent` takes the target out of a built-in scene."""

    scene: Scene
    budget: int | None
    absent: bool = False

    @property
    def target(self) -> Box | None:
        return None if self.absent else self.scene.target


@dataclass(kw_only=True)
class SearchTrial(TrialSpec):
    record: SearchStarted
    dealt: DealtScene
    cues: list[Cue]
    mask_key: str


def with_scene(trial: TrialSpec) -> SearchTrial:
    scene, budget, absent = trial.dealt
    settings = trial.settings.search
    cues = cues_of(settings, scene)
    mask_key = MASK_KEYS[0]
    if len(cues) > 1 or settings.mask_s:
        rng = trial.rng()
        cues = shuffled(rng, cues)
        mask_key = one_of(rng, MASK_KEYS)
    record = SearchStarted(
        **structs.asdict(trial.record),
        scene=scene.name,
        max_saccades=budget,
        absent=absent,
        cued=tuple(cue.name for cue in cues if cue.name),
    )
    return SearchTrial(**trial.changed(record=record, size_px=scene.size_px), cues=cues, mask_key=mask_key)
