"""All that a study varies, for those who analyse it: its factors, and the crossed columns of its tables."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from gazeforage.protocols.schema.protocol import Block, Protocol


class StudyFactor(NamedTuple):
    """A column of `trials` that the design varies.

    Attributes
    ----------
    name, levels
        The column, and its levels in the protocol's order, as text. A numeric column holds `float(level)`.
    varies
        Between `participants`; or within them, by `blocks` or `trials`.
    origin
        `factors`; `derived`, which is empty in a block's first trial; or a block's `table`.
    tasks
        Those in whose scored blocks it has a level.
    """

    name: str
    levels: tuple[str, ...]
    varies: Literal["participants", "blocks", "trials"]
    is_numeric: bool
    origin: Literal["factors", "derived", "table"]
    tasks: frozenset[str]

    @property
    def is_between(self) -> bool:
        return self.varies == "participants"


def study_factors(protocol: Protocol) -> list[StudyFactor]:
    """Return the protocol's factors in its order, and then the columns of its tables that count as such."""
    scored = [entry for entry in protocol.blocks if not entry.practice]
    found = []
    for name, factor in protocol.factors.items():
        is_between = factor.varies == "participants"
        tasks = frozenset(entry.task for entry in scored if is_between or _has(entry, factor.repeats or name))
        origin: Literal["factors", "derived"] = "derived" if factor.repeats else "factors"
        found.append(StudyFactor(name, tuple(factor.levels), factor.varies, factor.is_numeric, origin, tasks))
    return found + _of_tables(scored)


def _has(entry: Block, name: str) -> bool:
    return name in entry.cross


def _of_tables(entries: Sequence[Block]) -> list[StudyFactor]:
    return []
