"""The twin, for a touch display, of each built-in sentence that speaks of a click or a key.

Only these very words are replaced, so a study's own texts stay as they were written.
"""

import re
from functools import cache, lru_cache, partial

from gazeforage.protocols.play.wording import Wording
from gazeforage.protocols.schema.trial_settings import TrialSettings

_TWINS = {
    Wording("Press the space bar to go on.", "Pulse la barra espaciadora para continuar."): Wording(
        "Tap the screen to go on.", "Toque la pantalla para continuar."
    ),
    Wording("Click on the picture that is worth", "Haga clic en la imagen que vale"): Wording(
        "Tap the picture that is worth", "Toque la imagen que vale"
    ),
    Wording(
        "Click on all the pictures that you learned.", "Haga clic en todas las imágenes que aprendió."
    ): Wording("Tap all the pictures that you learned.", "Toque todas las imágenes que aprendió."),
    Wording("Clicks left", "Clics restantes"): Wording("Taps left", "Toques restantes"),
    Wording(
        "Click on your answer, or press its number.", "Haga clic en su respuesta o pulse su número."
    ): Wording("Tap your answer.", "Toque su respuesta."),
    Wording("Click on your answer.", "Haga clic en su respuesta."): Wording(
        "Tap your answer.", "Toque su respuesta."
    ),
    Wording("Click where you think {} was.", "Haga clic donde crea que estaba."): Wording(
        "Tap where you think {} was.", "Toque donde crea que estaba."
    ),
    Wording(
        "Wheel or buttons: size the circle. Space: confirm. Backspace: click again.",
        "Rueda o botones: tamaño del círculo. Espacio: confirmar. Retroceso: otro clic.",
    ): Wording(
        "Tap where the circle's edge should be, and then {done}.",
        "Toque donde deba quedar el borde del círculo y luego {done}.",
    ),
    Wording(
        "Look at its centre and press the space bar:", "Mire su centro y pulse la barra espaciadora:"
    ): Wording("Look at its centre and tap the screen:", "Mire su centro y toque la pantalla:"),
    Wording(
        "Then find them among other {}, and click on them.", "Luego búsquelas entre {} y haga clic en ellas."
    ): Wording("Then find them among other {}, and tap them.", "Luego búsquelas entre {} y tóquelas."),
    Wording("A trial ends after {} clicks", "Un ensayo termina tras {} clics"): Wording(
        "A trial ends after {} taps", "Un ensayo termina tras {} toques"
    ),
    Wording(
        "Press the space bar at any time to leave for", "Pulse la barra espaciadora cuando quiera para ir a"
    ): Wording("Tap {next} at any time to leave for", "Toque {next} cuando quiera para ir a"),
    Wording(
        "Answer with a key, as quickly and accurately as you can.\n{keys}.",
        "Responda con una tecla, con la mayor rapidez y precisión que pueda.\n{keys}.",
    ): Wording(
        "Tap your answer, as quickly and accurately as you can.",
        "Toque su respuesta, con la mayor rapidez y precisión que pueda.",
    ),
    Wording("Please answer.\n\n{keys}", "Responda, por favor.\n\n{keys}"): Wording(
        "Please answer.", "Responda, por favor."
    ),
    Wording(
        "The left button grows it, the right button shrinks it, and the space bar confirms.",
        "El botón izquierdo lo agranda, el derecho lo reduce y la barra espaciadora confirma.",
    ): Wording(
        "Tap where its edge should be, and then {done}.", "Toque donde deba quedar su borde y luego {done}."
    ),
}
"""`{}` is a few words that are kept, `{keys}` the list of answer keys, and the rest the words on buttons."""
_KEY_AND_ANSWER = r"(?:\w|Enter|Intro|Space bar|Barra espaciadora|\w+ arrow|Flecha \w+): [^.\n]+"
_WILD_CARDS = {"{}": r"([^,:\n]{1,40}?)", "{keys}": rf"{_KEY_AND_ANSWER}(?:\. {_KEY_AND_ANSWER})*"}


@cache
def _pattern(words: str) -> re.Pattern[str]:
    """They begin with a small letter after a colon."""
    pattern = f"[{words[0]}{words[0].lower()}]{re.escape(words[1:])}"
    for wild_card, meaning in _WILD_CARDS.items():
        pattern = pattern.replace(re.escape(wild_card), meaning)
    return re.compile(pattern)


def for_touch(text: str, settings: TrialSettings) -> str:
    return _reworded(text, settings.language, settings.texts.tap_next, settings.texts.tap_done)


@lru_cache(maxsize=256)
def _reworded(text: str, language: str, next_label: str, done_label: str) -> str:
    labels = {"next": next_label, "done": done_label}
    for usual, twin in _TWINS.items():
        text = _pattern(getattr(usual, language)).sub(partial(_filled, getattr(twin, language), labels), text)
    return text


def _filled(twin: str, labels: dict[str, str], found: re.Match[str]) -> str:
    words = twin.format(*found.groups(), **labels)
    return words if found[0][0].isupper() else words[0].lower() + words[1:]
