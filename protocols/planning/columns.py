"""How a table's columns are described. Types, the data dictionary and the docs are made from this."""

from typing import Any, Literal, NamedTuple

Kind = Literal["text", "integer", "number", "boolean"]
Row = dict[str, Any]


class Column(NamedTuple):
    """A column of an exported table: its `name`, its `kind` and its `meaning`, for `dictionary.csv`.

    The kind is `text`, `integer`, `number` or `boolean`. Unless `gives_way` is false, as it is for the
    columns of release 0.1.0, a study's own column of the same name keeps that name.
    """

    name: str
    kind: Kind
    meaning: str
    gives_way: bool = True


def first_release(name: str, kind: Kind, meaning: str) -> Column:
    """Return a column that release 0.1.0 had, and that therefore never changes its name."""
    return Column(name, kind, meaning, gives_way=False)


PARTICIPANT = first_release("participant", "text", "The participant's id.")
TRIAL = first_release("trial", "integer", "Position in the session, from 1, practice included.")
BLOCK = first_release("block", "integer", "Position of the block in the session, from 1.")
CONDITION = first_release("condition", "text", "The foraging condition, or the scene's.")
START_X = first_release("start_x_px", "number", "The start dot.")
START_Y = first_release("start_y_px", "number", "The start dot.")
WIDTH = first_release("width_px", "integer", "Size of the array or scene.")
HEIGHT = first_release("height_px", "integer", "Size of the array or scene.")
