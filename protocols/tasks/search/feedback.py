"""After a search: whether the answer was right, what it earned, and where the target was."""

from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.play.stage import Script, Stage
from gazeforage.protocols.play.steps import hold
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.tasks.search.arrays.history import last_frame
from gazeforage.protocols.tasks.search.drawing import SearchTrial
from gazeforage.protocols.tasks.search.records import Located, Sized, Unanswered
from gazeforage.protocols.tasks.search.rows import search_row, target_of
from gazeforage.protocols.tasks.search.screens import SearchScreens
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.files.images import WHITE
from gazeforage.stimuli.screen import Disc, Element, Ring


def give_feedback(stage: Stage, trial: SearchTrial, ended: TrialEnded) -> Script[None]:
    search = search_of(trial.settings)
    log = trial.log_of(stage.trial_records)
    stage.use(trial.settings, trial.size_px)
    screens = SearchScreens(stage, trial)
    target = target_of(log)
    verdict = screens.verdict(
        search_row(log).get("correct"),
        is_absent=target is None,
        is_too_slow=log.first(Unanswered) is not None,
        score=ended.score,
    )
    if verdict is not None:
        yield from hold(stage, verdict, search.feedback_s)
    shown = (
        screens.stimulus.element() if trial.record.array is None else last_frame(log, ended.duration_s or 0)
    )
    if search.feedback and (solution := screens.solution(shown, target, *_reported(log))):
        yield from hold(stage, solution, search.feedback_s)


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
