"""How a table's columns are described. Types, the data dictionary and the docs are made from this."""

from typing import Any, Literal, NamedTuple

Kind = Literal["text", "integer", "number", "boolean"]
Row = dict[str, Any]


class Column(NamedTuple):
    """A column of an exported table: its `name`, its `kind` and its `meaning`, for `dictionary.csv`.

    The kind is `text`, `integer`, `number` or `boolean`. If a study has a column of the same name, that one
    keeps the name, and this one gets `gazeforage_` in front.
    """

    name: str
    kind: Kind
    meaning: str


PARTICIPANT = Column("participant", "text", "The participant's id.")
TRIAL = Column("trial", "integer", "Position in the session, from 1, practice included.")
BLOCK = Column("block", "integer", "Position of the block in the session, from 1.")
CONDITION = Column("condition", "text", "The foraging condition, or the scene's.")
START_X = Column("start_x_px", "number", "The start dot.")
START_Y = Column("start_y_px", "number", "The start dot.")
WIDTH = Column("width_px", "integer", "Size of the array or scene.")
HEIGHT = Column("height_px", "integer", "Size of the array or scene.")
