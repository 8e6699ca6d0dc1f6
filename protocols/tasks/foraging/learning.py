"""What a forager is shown of the targets."""

from gazeforage.protocols.play.stage import Stage
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.items.memorisation import Learned, Memorisation


def memorisation_of(stage: Stage, trial: TrialSpec) -> Memorisation:
    settings = foraging_of(trial.settings)
    dealt = trial.dealt
    targets = [
        Learned(name, dealt.key(name), value) for name, value in zip(dealt.targets, dealt.values, strict=True)
    ]
    foils = [Learned(name, dealt.key(name)) for name in dealt.foils]
    return Memorisation(
        stage,
        trial.record.block,
        targets,
        foils,
        settings.side_px,
        tests=settings.learn == "tests",
        retry_s=settings.retry_s,
        test_rng=dealt.test_rng,
    )
