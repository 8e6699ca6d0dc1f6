"""The words that a participant reads, and that a protocol can replace."""

import re
from collections.abc import Sequence

from pydantic import ValidationInfo, field_validator

from gazeforage.protocols.schema.settings import Settings

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
MAX_CHARACTERS = 4000
_MOST_LISTED = 12

_ENGLISH = {
    "foraging_instructions": (
        "Collect as many points as you can.\n\n"
        "Each block begins with pictures to remember, and what each is worth. "
        "Then find them among other pictures, and click on them.\n\n"
        "A trial ends after {max_clicks} clicks or {time_limit_s} seconds. "
        "A wrong picture gives {distractor_points}. The pictures may change places.\n\n"
        "Look at the dot to start each trial."
    ),
    "search_instructions": (
        "You will see an object, and then a dot. Look at the dot to bring up a scene, "
        "and search it for the object.\n\n"
        "The scene may vanish before you find it. Click where you think the object was.\n\n"
        "Then size a circle so that it covers where the object could be: the left button grows it, "
        "the right button shrinks it, and the space bar confirms."
    ),
    "go_on": "Press the space bar to go on.",
    "block": "Block {block} of {blocks}",
    "practice": "Practice",
    "memorise": "Remember these pictures and their points.",
    "recognise_value": "Click on the picture that is worth",
    "recognise_targets": "Click on all the pictures that you learned.",
    "retry": "Not quite. Please look at the pictures again.",
    "score": "Score",
    "clicks_left": "Clicks left",
    "summary": "This trial: {score} points\nTotal: {total} points",
    "rest": "Time for a break. Please rest your eyes.",
    "paused": "Please wait a moment.",
    "calibration": "We will now set up the eye tracker. Please keep your head still.",
    "no_gaze": "Please look at the dot. If nothing happens, wait for the experimenter.",
    "goodbye": "That was the last trial. Thank you!",
    "total": "Total: {total} points",
    "end_of_visit": "That is all for today. Thank you, and see you next time!",
    "click_or_key": "Click on your answer, or press its number.",
    "click_answer": "Click on your answer.",
    "travel": "On the way to the next patch.",
    "restart": "That was not a target. The trial starts again.",
    "presence": "Was it in the scene?",
    "present": "Present",
    "absent": "Absent",
    "answer_now": "Please answer.",
    "confidence": "How sure are you?",
    "unsure": "Guessing",
    "sure": "Certain",
    "right": "Right.",
    "wrong": "Wrong.",
    "too_slow": "Too slow.",
    "was_absent": "It was not in the scene.",
    "targets": "This is what you will search for.",
    "points": "Points: {score}\nTotal: {total}",
    "tap_next": "Next",
    "tap_done": "Done",
    "tap_again": "Back",
    "hint_location": "Click where you think it was.",
    "hint_circle": "Wheel or buttons: size the circle. Space: confirm. Backspace: click again.",
    "hint_progress": "Trial {trial} of {trials}",
    "hint_calibration": (
        "Targets will appear one by one. Look at the centre of each until it goes: they teach the tracker"
        " where you are looking.\n\nLater, a ring may appear before a trial. Look at its centre and press"
        " the space bar: that checks that the tracker still follows your eyes."
    ),
}
_SPANISH = {
    "foraging_instructions": (
        "Reúna todos los puntos que pueda.\n\n"
        "Cada bloque empieza con unas imágenes que debe recordar, y lo que vale cada una. "
        "Luego búsquelas entre otras imágenes y haga clic en ellas.\n\n"
        "Un ensayo termina tras {max_clicks} clics o {time_limit_s} segundos. "
        "Una imagen equivocada da {distractor_points}. Las imágenes pueden cambiar de lugar.\n\n"
        "Mire el punto para empezar cada ensayo."
    ),
    "search_instructions": (
        "Verá un objeto y después un punto. Mire el punto para que aparezca una escena "
        "y busque el objeto en ella.\n\n"
        "La escena puede desaparecer antes de que lo encuentre. Haga clic donde crea que estaba.\n\n"
        "Luego ajuste un círculo que cubra la zona donde podría estar: el botón izquierdo lo agranda, "
        "el derecho lo reduce y la barra espaciadora confirma."
    ),
    "go_on": "Pulse la barra espaciadora para continuar.",
    "block": "Bloque {block} de {blocks}",
    "practice": "Práctica",
    "memorise": "Recuerde estas imágenes y sus puntos.",
    "recognise_value": "Haga clic en la imagen que vale",
    "recognise_targets": "Haga clic en todas las imágenes que aprendió.",
    "retry": "No es correcto. Mire las imágenes otra vez.",
    "score": "Puntos",
    "clicks_left": "Clics restantes",
    "summary": "Este ensayo: {score} puntos\nTotal: {total} puntos",
    "rest": "Es hora de una pausa. Descanse la vista.",
    "paused": "Espere un momento, por favor.",
    "calibration": "Vamos a ajustar el registro ocular. No mueva la cabeza, por favor.",
    "no_gaze": "Mire el punto, por favor. Si no ocurre nada, espere a quien dirige la sesión.",
    "goodbye": "Ese fue el último ensayo. ¡Muchas gracias!",
    "total": "Total: {total} puntos",
    "end_of_visit": "Eso es todo por hoy. ¡Muchas gracias, y hasta la próxima!",
    "click_or_key": "Haga clic en su respuesta o pulse su número.",
    "click_answer": "Haga clic en su respuesta.",
    "travel": "De camino a la siguiente zona.",
    "restart": "Eso no era un objetivo. El ensayo empieza de nuevo.",
    "presence": "¿Estaba en la escena?",
    "present": "Presente",
    "absent": "Ausente",
    "answer_now": "Responda, por favor.",
    "confidence": "¿Qué seguridad tiene?",
    "unsure": "Ninguna",
    "sure": "Total",
    "right": "Correcto.",
    "wrong": "Incorrecto.",
    "too_slow": "Demasiado tarde.",
    "was_absent": "No estaba en la escena.",
    "targets": "Esto es lo que deberá buscar.",
    "points": "Puntos: {score}\nTotal: {total}",
    "tap_next": "Siguiente",
    "tap_done": "Listo",
    "tap_again": "Atrás",
    "hint_location": "Haga clic donde crea que estaba.",
    "hint_circle": "Rueda o botones: tamaño del círculo. Espacio: confirmar. Retroceso: otro clic.",
    "hint_progress": "Ensayo {trial} de {trials}",
    "hint_calibration": (
        "Aparecerán unas marcas, una a una. Mire el centro de cada una hasta que desaparezca: así el "
        "equipo aprende adónde mira.\n\nDespués puede aparecer un anillo antes de un ensayo. Mire su "
        "centro y pulse la barra espaciadora: así se comprueba que el equipo sigue sus ojos."
    ),
}
LANGUAGES = {"en": _ENGLISH, "es": _SPANISH}


class Texts(Settings):
    """Each replaces the built-in text of `language`, and may use the same `{placeholders}`."""

    foraging_instructions: str
    search_instructions: str
    go_on: str
    block: str
    practice: str
    memorise: str
    recognise_value: str
    recognise_targets: str
    retry: str
    score: str
    clicks_left: str
    summary: str
    rest: str
    paused: str
    calibration: str
    no_gaze: str
    goodbye: str
    total: str
    end_of_visit: str
    click_or_key: str
    click_answer: str
    travel: str
    restart: str
    presence: str
    present: str
    absent: str
    answer_now: str
    confidence: str
    unsure: str
    sure: str
    right: str
    wrong: str
    too_slow: str
    was_absent: str
    targets: str
    points: str
    tap_next: str
    tap_done: str
    tap_again: str
    hint_location: str
    hint_circle: str
    hint_progress: str
    hint_calibration: str

    @field_validator("*")
    @classmethod
    def _usable(cls, text: str, info: ValidationInfo) -> str:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"a text may have at most {MAX_CHARACTERS} characters")
        known = _PLACEHOLDER.findall(_ENGLISH[info.field_name or ""])
        for name in _PLACEHOLDER.findall(text):
            if name not in known:
                allowed = ", ".join(f"{{{each}}}" for each in known) or "none"
                raise ValueError(f"{{{name}}} is not a placeholder of this text (it has {allowed})")
        return text


def fill(text: str, **numbers: float | str | Sequence[float | str]) -> str:
    """Put numbers in place of `{placeholders}`; several as `10/20`, and many as `10–90`.

    Any other braces are plain text.
    """

    def written(match: re.Match[str]) -> str:
        given = numbers[match[1]]
        several = [given] if isinstance(given, str | int | float) else given
        numbers_only = [each for each in several if not isinstance(each, str)]
        if len(numbers_only) == len(several) > _MOST_LISTED:
            return f"{min(numbers_only):.12g}–{max(numbers_only):.12g}"
        return "/".join(each if isinstance(each, str) else f"{each:.12g}" for each in several)

    return _PLACEHOLDER.sub(written, text)
