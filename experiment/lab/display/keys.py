"""Which Latin letter is meant, when a terminal delivers only what another layout made of its key."""
# ruff: noqa: RUF001, RUF002 - letters of other alphabets are the point

LATIN_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_OTHER_LAYOUTS = (
    "йцукенгшщз фывапролд ячсмить",  # Russian
    "йцукенгшщз фівапролд ячсмить",  # Ukrainian
    "qwקראטוןםפ שדגכעיחלך זסבהנמצ",  # Hebrew
    "qςερτυθιοπ ασδφγηξκλ ζχψωβνμ",  # Greek
)
_LATIN = {
    theirs: ours
    for layout in _OTHER_LAYOUTS
    for theirs, ours in zip(layout, " ".join(LATIN_ROWS), strict=True)
}


def on_same_key(character: str) -> str:
    """Return the Latin letter that shares a key with a character, or else the character.

    >>> on_same_key("З"), on_same_key("7")
    ('p', '7')
    """
    return character if character.isascii() else _LATIN.get(character.lower(), character)
