"""What a participant reads before search. With the published settings, it is the published text."""

from collections.abc import Sequence

from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.planning.task import BlockPlan
from gazeforage.protocols.play.wording import Sentences, Wording, has_own_text, instructions_from
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.items.changes import late_kinds
from gazeforage.protocols.tasks.search.arrays.dealing import DealtArray
from gazeforage.protocols.tasks.search.drawing import Cue, DealtScene, cues_of
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, SearchSettings, search_of

_KEY_NAMES = {
    "space": Wording("Space bar", "Barra espaciadora"),
    "return": Wording("Enter", "Intro"),
    "left": Wording("Left arrow", "Flecha izquierda"),
    "right": Wording("Right arrow", "Flecha derecha"),
    "up": Wording("Up arrow", "Flecha arriba"),
    "down": Wording("Down arrow", "Flecha abajo"),
}
_SCENE = Wording("scene", "escena")
_ARRAY = Wording("display", "imagen")
_PARAGRAPHS = (
    {
        "preview": Wording("First you will glimpse a {scene}.", "Primero verá una {scene} por un instante."),
        "object": Wording("You will see an object, and then a dot.", "Verá un objeto y después un punto."),
        "word": Wording(
            "You will read the name of an object, and then see a dot.",
            "Leerá el nombre de un objeto y después verá un punto.",
        ),
        "told": Wording(
            "Each block begins by showing the object to search for.",
            "Cada bloque empieza mostrando el objeto que deberá buscar.",
        ),
        "search": Wording(
            "Look at the dot to bring up a {scene}, and search it for the object.",
            "Mire el punto para que aparezca una {scene} y busque el objeto en ella.",
        ),
        "several": Wording(
            "When there are several objects, remember them all, and search for any one of them.",
            "Cuando haya varios objetos, recuérdelos todos y busque cualquiera de ellos.",
        ),
        "absent": Wording("The object is not always there.", "El objeto no siempre está."),
    },
    {
        "looks": Wording("The {scene} comes and goes.", "La {scene} aparece y desaparece."),
        "outside": Wording(
            "You will see clearly only the part that you look at.",
            "Solo verá con claridad la parte que mire.",
        ),
        "inside": Wording("The part that you look at will be hidden.", "La parte que mire quedará oculta."),
        "look_at_it": Wording("When you find it, look at it.", "Cuando lo encuentre, mírelo."),
        "dwell": Wording("Keep looking at it for a moment.", "Siga mirándolo un momento."),
        "brief": Wording("The {scene} stays only briefly.", "La {scene} se muestra solo un instante."),
        "late_items": Wording(
            "Wait until all the items are there before you answer.",
            "Espere a que estén todos los elementos antes de responder.",
        ),
        "vanishes": Wording(
            "The {scene} may vanish before you find it.",
            "La {scene} puede desaparecer antes de que lo encuentre.",
        ),
        "judge": Wording(
            "Choose the answer that describes the object.", "Elija la respuesta que describa el objeto."
        ),
        "keys": Wording(
            "Answer with a key, as quickly and accurately as you can.\n{keys}.",
            "Responda con una tecla, con la mayor rapidez y precisión que pueda.\n{keys}.",
        ),
        "deadline": Wording(
            "You have {seconds} seconds to answer.", "Tiene {seconds} segundos para responder."
        ),
        "presence": Wording("Say whether it was there.", "Indique si estaba."),
        "location": Wording("Click where you think the object was.", "Haga clic donde crea que estaba."),
    },
    {
        "circle": Wording(
            "Then size a circle so that it covers where the object could be: the left button grows it, "
            "the right button shrinks it, and the space bar confirms.",
            "Luego ajuste un círculo que cubra la zona donde podría estar: el botón izquierdo lo agranda, "
            "el derecho lo reduce y la barra espaciadora confirma.",
        ),
        "confidence": Wording("You will also say how sure you are.", "También indicará qué seguridad tiene."),
        "points": Wording(
            "Points for a right answer: {right}. For a wrong one: {wrong}.",
            "Puntos por un acierto: {right}. Por un error: {wrong}.",
        ),
        "feedback": Wording(
            "After each trial you will see the solution.", "Tras cada ensayo verá la solución."
        ),
    },
)


def answers_in_words(settings: TrialSettings) -> tuple[str, ...]:
    """Return the answer of each key, as a participant reads it."""
    words = {PRESENT: settings.texts.present, ABSENT: settings.texts.absent}
    return tuple(words.get(answer, answer) for answer in (search_of(settings).answer_keys or {}).values())


def keys_in_words(settings: TrialSettings) -> str:
    """Return `F: Present. J: Absent`."""
    pairs = []
    for key, answer in zip(search_of(settings).answer_keys or {}, answers_in_words(settings), strict=True):
        name = getattr(_KEY_NAMES[key], settings.language) if key in _KEY_NAMES else key.upper()
        pairs.append(f"{name}: {answer}")
    return ". ".join(pairs)


def instructions_for(block: BlockPlan) -> str:
    settings = block.design.settings
    if has_own_text(settings, "search_instructions"):
        return settings.texts.search_instructions
    trials = [(search_of(cell.settings), dealt) for cell, dealt in zip(block.cells, block.dealt, strict=True)]
    kinds = [_true_of(cell, dealt) for cell, dealt in zip(block.cells, block.dealt, strict=True)]
    # These two sentences say themselves that they do not always hold.
    if any(dealt.has_no_target or search.absent_share for search, dealt in trials):
        kinds = [kind | {"absent": {}} for kind in kinds]
    if any(len(_sought(search, dealt)) > 1 for search, dealt in trials):
        kinds = [kind | {"several": {}} for kind in kinds]
    return instructions_from(_PARAGRAPHS, kinds, settings.language)


def _sought(search: SearchSettings, dealt: DealtScene | DealtArray) -> Sequence[Cue]:
    """Return what a participant is shown to seek; or for an array's cue, as many of the same sort."""
    if dealt.opening is not None and not search.is_cued:
        return dealt.opening.sought
    if isinstance(dealt, DealtScene):
        return cues_of(search, dealt.scene)
    return [Cue("", None if search.cue == "word" else "picture")] * (search.memory_set or 1)


def _true_of(cell: Cell, dealt: DealtScene | DealtArray) -> Sentences:
    settings = cell.settings
    search = search_of(settings)
    sought = _sought(search, dealt)
    is_visible = {name: kind.visible for name, kind in search.array.kinds.items()} if search.array else {}
    holds = {
        "preview": search.preview_s,
        "word" if sought and sought[0].is_a_word else "object": search.is_cued,
        "told": sought and not search.is_cued,
        "search": True,
        "looks": search.looks,
        search.window.hides if search.window else "outside": search.window,
        "look_at_it": search.stop_on_target and dealt.budget is None and not search.answer_keys,
        "dwell": search.stop_on_target and search.found_dwell_s,
        "brief": search.show_s,
        "late_items": search.answer_keys and late_kinds(search.changes, is_visible),
        "vanishes": dealt.budget is not None,
        "judge": search.correct_answer and PRESENT not in search.answers,
        "feedback": search.feedback,
    }
    scene = getattr(_ARRAY if search.array else _SCENE, settings.language)
    sentences: Sentences = {name: {"scene": scene} for name, is_true in holds.items() if is_true}
    if search.answer_keys:
        sentences["keys"] = {"keys": keys_in_words(settings)}
    if search.deadline_s is not None and not cell.is_adapted("search", "time_limit_s"):
        sentences["deadline"] = {"seconds": search.deadline_s}
    if search.points is not None:
        sentences["points"] = {"right": search.points.right, "wrong": search.points.wrong}
    return sentences | {report: {} for report in reports_asked(search)}


def reports_asked(search: SearchSettings) -> list[str]:
    """Return the reports, but for one that a key has answered already."""
    return [report for report in search.reports if report != "presence" or not search.answer_keys]
