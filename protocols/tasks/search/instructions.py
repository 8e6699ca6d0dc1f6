"""What a participant reads before search. With the published settings, it is the published text."""

from gazeforage.protocols.planning.task import BlockPlan
from gazeforage.protocols.play.wording import Sentences, Wording, has_own_text, instructions_from
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.search.drawing import DealtScene, cues_of
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, SearchSettings, search_of

_KEY_NAMES = {
    "space": Wording("Space bar", "Barra espaciadora"),
    "return": Wording("Enter", "Intro"),
    "left": Wording("Left arrow", "Flecha izquierda"),
    "right": Wording("Right arrow", "Flecha derecha"),
    "up": Wording("Up arrow", "Flecha arriba"),
    "down": Wording("Down arrow", "Flecha abajo"),
}
_PARAGRAPHS = (
    {
        "preview": Wording("First you will glimpse a scene.", "Primero verá una escena por un instante."),
        "object": Wording("You will see an object, and then a dot.", "Verá un objeto y después un punto."),
        "word": Wording(
            "You will read the name of an object, and then see a dot.",
            "Leerá el nombre de un objeto y después verá un punto.",
        ),
        "search": Wording(
            "Look at the dot to bring up a scene, and search it for the object.",
            "Mire el punto para que aparezca una escena y busque el objeto en ella.",
        ),
        "several": Wording(
            "When there are several objects, remember them all, and search for any one of them.",
            "Cuando haya varios objetos, recuérdelos todos y busque cualquiera de ellos.",
        ),
        "absent": Wording("The object is not always there.", "El objeto no siempre está."),
    },
    {
        "looks": Wording("The scene comes and goes.", "La escena aparece y desaparece."),
        "outside": Wording(
            "You will see clearly only the part that you look at.",
            "Solo verá con claridad la parte que mire.",
        ),
        "inside": Wording("The part that you look at will be hidden.", "La parte que mire quedará oculta."),
        "look_at_it": Wording("When you find it, look at it.", "Cuando lo encuentre, mírelo."),
        "vanishes": Wording(
            "The scene may vanish before you find it.",
            "La escena puede desaparecer antes de que lo encuentre.",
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
        "feedback": Wording(
            "After each trial you will see the solution.", "Tras cada ensayo verá la solución."
        ),
    },
)


def keys_in_words(settings: TrialSettings) -> str:
    """Return `F: Present. J: Absent`."""
    words = {PRESENT: settings.texts.present, ABSENT: settings.texts.absent}
    pairs = []
    for key, answer in (search_of(settings).answer_keys or {}).items():
        name = getattr(_KEY_NAMES[key], settings.language) if key in _KEY_NAMES else key.upper()
        pairs.append(f"{name}: {words.get(answer, answer)}")
    return ". ".join(pairs)


def instructions_for(block: BlockPlan) -> str:
    settings = block.design.settings
    if has_own_text(settings, "search_instructions"):
        return settings.texts.search_instructions
    trials = list(zip(block.cells, block.dealt, strict=True))
    kinds = [_true_of(cell.settings, dealt) for cell, dealt in trials]
    # These two sentences say themselves that they do not always hold.
    if any(dealt.target is None or search_of(cell.settings).absent_share for cell, dealt in trials):
        kinds = [kind | {"absent": {}} for kind in kinds]
    if any(len(cues_of(search_of(cell.settings), dealt.scene)) > 1 for cell, dealt in trials):
        kinds = [kind | {"several": {}} for kind in kinds]
    return instructions_from(_PARAGRAPHS, kinds, settings.language)


def _true_of(settings: TrialSettings, dealt: DealtScene) -> Sentences:
    search = search_of(settings)
    is_a_word = cues_of(search, dealt.scene)[0].key is None
    holds = {
        "preview": search.preview_s,
        "word" if is_a_word else "object": True,
        "search": True,
        "looks": search.looks,
        search.window.hides if search.window else "outside": search.window,
        "look_at_it": search.stop_on_target and dealt.budget is None and not search.answer_keys,
        "vanishes": dealt.budget is not None,
        "feedback": search.feedback,
    }
    sentences: Sentences = {name: {} for name, is_true in holds.items() if is_true}
    if search.answer_keys:
        sentences["keys"] = {"keys": keys_in_words(settings)}
    if search.deadline_s is not None:
        sentences["deadline"] = {"seconds": search.deadline_s}
    return sentences | {report: {} for report in reports_asked(search)}


def reports_asked(search: SearchSettings) -> list[str]:
    """Return the reports, but for one that a key has answered already."""
    return [report for report in search.reports if report != "presence" or not search.answer_keys]
