"""What a study varies: a factor, its levels, and the order in which they come."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gazeforage.protocols.schema.settings import Count, Real, Settings

MAX_LEVELS = 100
REPEAT = "repeat"
SWITCH = "switch"
_DERIVED: dict[str, Any] = {"varies": "trials", "levels": {REPEAT: {}, SWITCH: {}}}
GivenOverlay = Annotated[dict[str, Any], BeforeValidator(lambda given: {} if given is None else given)]


def is_number(name: str) -> bool:
    try:
        return math.isfinite(float(name)) and name.isascii() and "_" not in name
    except ValueError:
        return False


class Factor(Settings):
    """Something that the study varies. Its name becomes a column of `trials`."""

    varies: Literal["participants", "blocks", "trials"]
    """Between which. One that varies by block or trial applies in the blocks that `cross` it."""
    levels: dict[str, GivenOverlay] = Field(min_length=1, max_length=MAX_LEVELS)
    """Each level's name, with the settings that it lays over the protocol; `{}` for none. With `sets`, a list
    of that setting's values, or a name for each value."""
    sets: str | None = None
    """The path of the one setting that the levels give a value, such as `search.array.size`. A list's entries
    count from 1. Numbers make a numeric column."""
    ask: bool = False
    """Between participants: true if the operator gives the level. Otherwise levels are dealt in turn."""
    weights: dict[str, Annotated[Real, Field(gt=0, le=1e6)]] | None = None
    """By trial: each level's share of the trials, by name or as a list. What does not divide evenly rotates
    by slot. By default the shares are equal."""
    repeat_share: Real | None = Field(None, ge=0, le=1)
    """By trial: the share of a block's trials, after its first, that repeat the level before."""
    max_run: Count | None = None
    """By trial: the most trials in a row with one level."""
    repeats: str | None = None
    """Alone, it makes a factor that is derived from the one named: `repeat` or `switch`, and empty in a
    block's first trial. No block crosses it."""

    @model_validator(mode="before")
    @classmethod
    def _written_out(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("repeats") is not None and {key: given.get(key) for key in _DERIVED} != _DERIVED:
            if others := [key for key in given if key != "repeats" and key in cls.model_fields]:
                raise ValueError(f"a factor with `repeats` follows from another. Remove {others[0]}")
            return given | _DERIVED
        if isinstance(given.get("levels"), list):
            raise ValueError(
                "a list of levels needs `sets`: the path of the setting that they are values of. "
                "Or give each level a name and its settings, as in `easy: {}`"
            )
        weights = given.get("weights")
        if isinstance(weights, list) and isinstance(given.get("levels"), dict):
            if len(weights) != len(given["levels"]):
                raise ValueError(f"there are {len(given['levels'])} levels, and {len(weights)} weights")
            numbers = [getattr(weight, "value", weight) for weight in weights]
            return given | {"weights": dict(zip(given["levels"], numbers, strict=True))}
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.ask and self.varies != "participants":
            raise ValueError("only a factor that varies between participants can be asked for; remove ask")
        if any(not name.strip() or not name.isprintable() for name in self.levels):
            raise ValueError("a level's name must be one line of text")
        if len({name.casefold() for name in self.levels}) < len(self.levels):
            raise ValueError("two levels differ only in letter case; rename one")
        for key in ("weights", "repeat_share", "max_run"):
            if getattr(self, key) is not None and (self.varies != "trials" or self.repeats):
                raise ValueError(f"only a factor with `varies: trials` takes {key}; remove it")
        if self.weights is not None:
            for name in sorted(self.weights.keys() - self.levels.keys()):
                raise ValueError(f"weights names {name}, which is no level. Levels: {', '.join(self.levels)}")
            for name in sorted(self.levels.keys() - self.weights.keys()):
                raise ValueError(f"weights has none for the level {name}; give each level one")
        return self

    @property
    def is_numeric(self) -> bool:
        """Whether its column holds numbers."""
        return self.sets is not None and all(map(is_number, self.levels))

    @property
    def limits_runs(self) -> bool:
        return self.repeat_share is not None or self.max_run is not None
