"""What a forager is shown of the targets."""

from gazeforage.protocols.play.stage import Stage
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.foraging.arrays import named_kinds
from gazeforage.protocols.tasks.foraging.dealing import BlockPictures
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.items.change_accounts import looks_after
from gazeforage.protocols.tasks.items.kinds import typical_appearances
from gazeforage.protocols.tasks.items.memorisation import Learned, Memorisation

_MOST_LOOKS = 8
"""Of one target, on the page that shows them."""


def memorisation_of(stage: Stage, trial: TrialSpec) -> Memorisation:
    settings = foraging_of(trial.settings)
    dealt: BlockPictures = trial.dealt
    foils = [_learned(trial, name, None) for name in dealt.foils]
    return Memorisation(
        stage,
        trial.record.block,
        targets_of(trial),
        foils,
        settings.side_px,
        tests=settings.learn == "tests",
        retry_s=settings.retry_s,
        test_rng=dealt.test_rng,
    )


def targets_of(trial: TrialSpec) -> list[Learned]:
    """Return a trial's targets as a participant learns them."""
    dealt: BlockPictures = trial.dealt
    return [_learned(trial, name, value) for name, value in zip(dealt.targets, dealt.values, strict=True)]


def _learned(trial: TrialSpec, name: str, value: int | None) -> Learned:
    """A kind is shown with the mean of what varies, with each choice, and as changes will leave it."""
    settings = foraging_of(trial.settings)
    dealt: BlockPictures = trial.dealt
    if not dealt.keys or not settings.draws_items:
        return Learned(name, dealt.key(name), value)
    kind_name, kind = named_kinds(settings)[(*dealt.targets, *dealt.distractors).index(name)]
    ink = trial.settings.look.ink
    at_first = typical_appearances(kind, settings.side_px, ink)
    later = (after for _, _, after in looks_after(settings.changes, kind_name, at_first, ink))
    looks = list(dict.fromkeys([*at_first, *later]))
    first, *others = looks[:: -(-len(looks) // _MOST_LOOKS)]
    return Learned(name, first, value, tuple(others))
