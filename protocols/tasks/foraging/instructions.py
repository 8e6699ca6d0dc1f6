"""What a participant reads before foraging. With the published settings, it is the published text."""

from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.planning.task import BlockPlan
from gazeforage.protocols.play.wording import Sentences, Wording, has_own_text, instructions_from
from gazeforage.protocols.schema.texts import fill
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of

_PARAGRAPHS = (
    {
        "most": Wording("Collect as many points as you can.", "Reúna todos los puntos que pueda."),
        "goal": Wording(
            "Collect {points} points as quickly as you can.", "Reúna {points} puntos lo más rápido que pueda."
        ),
    },
    {
        "learn": Wording(
            "Each block begins with pictures to remember, and what each is worth.",
            "Cada bloque empieza con unas imágenes que debe recordar, y lo que vale cada una.",
        ),
        "unknown": Wording("Some pictures give points.", "Algunas imágenes dan puntos."),
        "click": Wording(
            "Then find them among other pictures, and click on them.",
            "Luego búsquelas entre otras imágenes y haga clic en ellas.",
        ),
        "gaze": Wording(
            "Then find them among other pictures, and take each by looking at it. Take care: any picture "
            "that you look at for {dwell_s} seconds is taken.",
            "Luego búsquelas entre otras imágenes y recoja cada una mirándola. Cuidado: recogerá cualquier "
            "imagen que mire durante {dwell_s} segundos.",
        ),
    },
    {
        "both_limits": Wording(
            "A trial ends after {clicks} clicks or {seconds} seconds.",
            "Un ensayo termina tras {clicks} clics o {seconds} segundos.",
        ),
        "click_limit": Wording(
            "A trial ends after {clicks} clicks.", "Un ensayo termina tras {clicks} clics."
        ),
        "gaze_limit": Wording(
            "You can take {clicks} pictures in a trial.", "Puede recoger {clicks} imágenes en un ensayo."
        ),
        "time_limit": Wording(
            "A trial lasts at most {seconds} seconds.", "Un ensayo dura como máximo {seconds} segundos."
        ),
        "no_limit": Wording(
            "A trial ends when you have them all.", "Un ensayo termina cuando las tiene todas."
        ),
        "penalty": Wording("A wrong picture gives {points}.", "Una imagen equivocada da {points}."),
        "end": Wording("A wrong picture ends the trial.", "Una imagen equivocada termina el ensayo."),
        "restart": Wording(
            "After a wrong picture the trial starts again.",
            "Tras una imagen equivocada, el ensayo se repite.",
        ),
        "shuffles": Wording("The pictures may change places.", "Las imágenes pueden cambiar de lugar."),
        "drifts": Wording("The pictures move.", "Las imágenes se mueven."),
        "changes": Wording(
            "Pictures may come, go or change.", "Las imágenes pueden aparecer, desaparecer o cambiar."
        ),
    },
    {
        "leave": Wording(
            "Press the space bar at any time to leave for a new patch of pictures. The way there takes "
            "{seconds} seconds.",
            "Pulse la barra espaciadora cuando quiera para ir a otra zona de imágenes. El camino dura "
            "{seconds} segundos.",
        ),
        "stays": Wording(
            "You will not be told when there is nothing left to find.",
            "No se le avisará cuando no quede nada por encontrar.",
        ),
        "block_time": Wording("The block lasts {seconds} seconds.", "El bloque dura {seconds} segundos."),
    },
    {
        "each_dot": Wording(
            "Look at the dot to start each trial.", "Mire el punto para empezar cada ensayo."
        ),
        "first_dot": Wording("Look at the dot to start.", "Mire el punto para empezar."),
    },
)
_STATED_IN = {
    "max_clicks": ("click_limit", "gaze_limit"),
    "time_limit_s": ("time_limit",),
    "goal_points": ("goal",),
    "distractor_points": ("penalty",),
}


def instructions_for(block: BlockPlan) -> str:
    """Where a number differs between the block's trials, all its values are given."""
    settings = block.design.settings
    cells = [foraging_of(cell.settings) for cell in block.design.cells]
    if has_own_text(settings, "foraging_instructions"):
        names = ("max_clicks", "time_limit_s", "distractor_points")
        numbers = {name: sorted({getattr(each, name) for each in cells} - {None}) for name in names}
        return fill(settings.texts.foraging_instructions, **numbers)
    kinds = [_without_what_adapts(cell) for cell in block.design.cells]
    until = block.design.entry.until
    if until is not None and until.time_s is not None:
        kinds = [kind | {"block_time": {"seconds": until.time_s}} for kind in kinds]
    return instructions_from(_PARAGRAPHS, kinds, settings.language)


def _without_what_adapts(cell: Cell) -> Sentences:
    """A number that a staircase moves would soon be untrue."""
    settings = foraging_of(cell.settings)
    sentences = _true_of(settings)
    moved = {setting for setting in _STATED_IN if cell.is_adapted("foraging", setting)}
    if "both_limits" in sentences and moved & {"max_clicks", "time_limit_s"}:
        limits = sentences.pop("both_limits")
        sentences |= {"click_limit": limits, "time_limit": limits}
    untrue = {name for setting, names in _STATED_IN.items() if setting in moved for name in names}
    if "goal" in untrue:
        sentences["most"] = {}
    return {name: numbers for name, numbers in sentences.items() if name not in untrue}


def _true_of(settings: ForagingSettings) -> Sentences:
    sentences: Sentences = {"most": {}}
    if settings.goal_points is not None:
        sentences = {"goal": {"points": settings.goal_points}}
    # Targets that share their pictures may have been learned in another block, and a change must not show.
    is_taught = settings.learn != "none" or settings.played.picture_set is not None
    sentences["learn" if is_taught else "unknown"] = {}
    sentences[settings.select] = {"dwell_s": settings.select_dwell_s}
    sentences |= _limits(settings)
    if settings.on_distractor == "go_on":
        sentences["penalty"] = {"points": settings.distractor_points}
    else:
        sentences[settings.on_distractor] = {}
    if settings.shuffle_period_s is not None or settings.mentions_shuffles:
        sentences["shuffles"] = {}
    if settings.speed_px_s:
        sentences["drifts"] = {}
    if any(change.when.cause != "saccade" for change in settings.changes):  # the others are not to be noticed
        sentences["changes"] = {}
    if not settings.stops_when_empty:
        sentences["stays"] = {}
    if settings.leave is None:
        return sentences | {"each_dot": {}}
    return sentences | {"leave": {"seconds": settings.leave.travel_s}, "first_dot": {}}


def _limits(settings: ForagingSettings) -> Sentences:
    clicks = settings.max_clicks
    seconds = settings.time_limit_s
    if clicks is not None and seconds is not None and settings.select == "click":
        return {"both_limits": {"clicks": clicks, "seconds": seconds}}
    limits: Sentences = {}
    if clicks is not None:
        limits[f"{settings.select}_limit"] = {"clicks": clicks}
    if seconds is not None:
        limits["time_limit"] = {"seconds": seconds}
    if not limits and not settings.goal_points and settings.stops_when_empty:
        return {"no_limit": {}}
    return limits
