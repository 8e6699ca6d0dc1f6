"""Small pieces of English, for `check` and for Methods."""

from collections.abc import Iterable

from gazeforage.stimuli.geometry import extent_deg


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(things: Iterable[object], last: str = "and") -> str:
    """Return `a, b and c`."""
    *others, final = map(str, things)
    return f"{', '.join(others)} {last} {final}" if others else final


def px_and_deg(size_px: float, distance_px: float) -> str:
    """Return `64 px (1.36°)`."""
    return f"{size_px:g} px ({extent_deg(size_px, distance_px=distance_px):.2f}°)"


def in_ms(duration_s: float) -> str:
    return f"{1000 * duration_s:g} ms"
