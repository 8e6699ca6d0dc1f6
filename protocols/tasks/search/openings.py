"""Showing what is sought as a block opens, for trials that have no cue."""

from gazeforage.protocols.play.stage import Stage
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.items.memorisation import Learned, Memorisation
from gazeforage.protocols.tasks.search.drawing import Cue, Opening
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.items.appearance import Appearance

_CAPITAL = 0.7
"""Its height, as a share of the size of a text."""
_LARGEST_PICTURE_PX = 256


def opening_of(stage: Stage, trial: TrialSpec) -> Memorisation | None:
    opening: Opening | None = trial.dealt.opening
    if opening is None or not opening.sought:
        return None
    search = search_of(trial.settings)
    look = trial.settings.look

    def learned(cue: Cue) -> Learned:
        if cue.key is not None:
            return Learned(cue.name, cue.key, size_px=cue.size_px)
        word = Appearance(_CAPITAL * look.text_px, text=cue.name, colour=look.ink)
        return Learned(cue.name, cue.appearance or word)

    tests = search.learn == "tests"
    return Memorisation(
        stage,
        trial.record.block,
        [learned(cue) for cue in opening.sought],
        [learned(cue) for cue in opening.foils if tests],
        min(_LARGEST_PICTURE_PX, max(1, *(max(cue.size_px) for cue in opening.sought))),
        tests=tests,
        retry_s=search.feedback_s,
        test_rng=opening.test_rng,
        heading=trial.settings.texts.targets,
    )
