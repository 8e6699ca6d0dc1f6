"""A foraging trial's screens with their longest numbers, for `check` to read."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from gazeforage.protocols.play.stage import Stage, page
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.schema.texts import fill
from gazeforage.protocols.tasks.foraging.learning import memorisation_of
from gazeforage.protocols.tasks.foraging.rules import travel_screen
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.screen import Number, Screen


def fullest_screens(trial: TrialSpec, played: Iterable[Screen]) -> Iterator[Screen]:
    """`played` are the trial's own screens, in order."""
    settings = trial.settings
    foraging = foraging_of(settings)
    if foraging.learn != "none":
        yield from memorisation_of(Stage(settings), trial).screens()
    score = _widest_score(trial)
    for screen in played:
        if screen.timed:
            yield from _with_score(screen, score, trial)
            break
        yield screen
    if foraging.on_distractor == "restart":
        yield page(settings, settings.texts.restart)
    if foraging.leave is not None:
        stage = Stage(settings)
        stage.use(settings, trial.size_px, trial.band_px)
        yield travel_screen(stage)
    if foraging.summary_s > 0:
        yield page(settings, fill(settings.texts.summary, score=score, total=100 * score))


def _widest_score(trial: TrialSpec) -> int:
    foraging = foraging_of(trial.settings)
    clicks = max(foraging.played.items)
    clicks = min(clicks, foraging.max_clicks or clicks)
    points = [value for values in foraging.played.values for value in values]
    extremes = (clicks * max(points), clicks * min(*points, foraging.distractor_points))
    return max(extremes, key=lambda number: len(str(number)))


def _with_score(array: Screen, score: int, trial: TrialSpec) -> Iterator[Screen]:
    """Yield the array with a score, in each of the score's colours."""
    shown = next(element for element in array.elements if isinstance(element, Number))
    for colour in (trial.settings.look.ink, trial.settings.look.warning):
        widest = structs.replace(shown, value=score, colour=colour)
        yield structs.replace(
            array, elements=tuple(widest if each is shown else each for each in array.elements)
        )
