"""After a search: whether the answer was right, and where the target was."""

from gazeforage.protocols.play.stage import Script, Stage
from gazeforage.protocols.play.steps import hold
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.tasks.search.drawing import SearchTrial
from gazeforage.protocols.tasks.search.records import Located, Sized, Unanswered
from gazeforage.protocols.tasks.search.rows import search_row
from gazeforage.protocols.tasks.search.screens import SearchScreens
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.files.images import WHITE
from gazeforage.stimuli.screen import Disc, Element, Ring


def give_feedback(stage: Stage, trial: SearchTrial) -> Script[None]:
    log = trial.log_of(stage.trial_records)
    stage.use(trial.settings, trial.size_px)
    screens = SearchScreens(stage, trial)
    verdict = screens.verdict(
        search_row(log).get("correct"),
        is_absent=trial.dealt.target is None,
        is_too_slow=log.first(Unanswered) is not None,
    )
    for screen in (verdict, screens.solution(*_reported(log))):
        if screen is not None:
            yield from hold(stage, screen, search_of(trial.settings).feedback_s)


def _reported(log: TrialLog) -> list[Element]:
    """Return the participant's own click and circle, each edged in white to stand out from any scene."""
    look = log.settings.look
    if not log.all(Located):
        return []
    located = log.all(Located)[-1]
    at_px = (located.x_px, located.y_px)
    marks: list[Element] = [Disc(*at_px, 4 * look.line_px, WHITE), Disc(*at_px, 3 * look.line_px, look.ink)]
    if sized := log.first(Sized):
        marks.append(Ring(*at_px, sized.radius_px, 3 * look.line_px, WHITE))
        marks.append(Ring(*at_px, sized.radius_px, look.line_px, look.ink))
    return marks
