"""The kinds of item that a condition can name: pictures, and shapes in a colour."""

from pathlib import PurePath
from typing import Annotated, Any, Self

from PIL import ImageColor
from pydantic import Field, ValidationInfo, field_validator, model_validator

from gazeforage.protocols.colours import read_colour
from gazeforage.protocols.settings import Settings, Whole
from gazeforage.stimuli.cutouts import Shape, object_key
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Colour

Points = Annotated[Whole, Field(ge=-9999, le=9999)]


class Distractor(Settings):
    """A `picture`, or a `shape` with its `colour`."""

    PATHS = ("picture",)

    picture: str | None = None
    """A file, or the name of a built-in picture such as `owl`. It keeps its transparency."""
    shape: Shape | None = None
    """`disc`, `square`, `triangle` or `diamond`."""
    colour: str | Colour | None = None
    """A CSS name, `#rrggbb`, or red, green and blue from 0 to 255."""
    count: Whole = Field(ge=0, le=4096)
    """How many there are in an array."""

    @field_validator("colour", mode="before")
    @classmethod
    def _is_a_colour(cls, given: Any, info: ValidationInfo) -> Any:
        """A name is kept, since the tables call the kind by it."""
        if given is None:
            return None
        rgb = read_colour(given, info)
        return given.lower() if isinstance(given, str) else rgb

    @model_validator(mode="after")
    def _one_look(self) -> Self:
        if (self.picture is None) == (self.shape is None):
            raise ValueError("give a picture, or a shape with its colour, but not both")
        if (self.shape is None) != (self.colour is None):
            raise ValueError("a shape needs a colour, and a picture takes none")
        return self

    @property
    def rgb(self) -> Colour | None:
        if isinstance(self.colour, str):
            red, green, blue, *_ = ImageColor.getrgb(self.colour)
            return red, green, blue
        return self.colour

    @property
    def is_built_in(self) -> bool:
        return self.picture is not None and not PurePath(self.picture).suffix

    @property
    def name(self) -> str:
        """What the tables call it, such as `red disc`."""
        if self.picture is not None:
            return self.picture
        colour = "#{:02x}{:02x}{:02x}".format(*self.colour) if isinstance(self.colour, tuple) else self.colour
        return f"{colour} {self.shape}"

    @property
    def key(self) -> str:
        """Its key in the gallery."""
        if self.picture is None:
            return f"shape/{self.name}"
        return object_key(self.picture) if self.is_built_in else key_of("cutout", self.picture)


class Target(Distractor):
    """A `picture`, or a `shape` with its `colour`. Targets are numbered as they are listed."""

    value: Points = 1
    """Points for one."""
