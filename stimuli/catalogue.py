"""What a study's stimuli are, without their pixels. Plans are drawn from it, and journals store it."""

import hashlib
import re
from functools import cached_property
from typing import Any

from msgspec import Struct

from gazeforage.stimuli.geometry import Box, Point, Size


def digest_of(*parts: bytes | str) -> str:
    """Return a short content digest."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.encode() if isinstance(part, str) else part)
        hasher.update(b"\0")
    return hasher.hexdigest()[:16]


class Item(Struct, frozen=True, array_like=True):
    """A picture of the pool. `held_out` marks the built-in ones that no shipped model was trained on."""

    name: str
    digest: str
    held_out: bool = False


class Illustration(Struct, frozen=True, array_like=True):
    """Any other picture that a task shows, as on a page. Its gallery key is `picture/` and its name."""

    name: str
    digest: str
    size_px: Size


class SoundFile(Struct, frozen=True, array_like=True):
    """A sound, under the path that the protocol gives for it."""

    name: str
    digest: str


class Scene(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A search scene, in the pixels at which it is shown: the file's own times `scale`."""

    name: str
    digest: str
    size_px: Size
    target: Box | None
    """None if the target is absent."""
    cue_px: Size | None
    """None if it has no one picture of its target."""
    start_px: Point
    scale: float = 1.0
    condition: str | None = None
    extra: dict[str, str] = {}
    max_saccades: int | None = None
    """Its own budget, in place of the protocol's."""
    version_of: str | None = None
    """Scenes with the same name here are versions of one, of which a participant sees one."""
    cue_words: tuple[str, ...] = ()
    cue_files: tuple[Illustration, ...] = ()
    """If several objects are cued. Like `preview`, each is in the gallery under its digest."""
    preview: Illustration | None = None
    objects: tuple[str, ...] = ()
    """Of a built-in scene, if they are needed: the name of its target, and of pictures that are not in it."""
    is_spare: bool = False
    """Whether it is one of the built-in scenes that are added for practice."""
    settings: dict[str, Any] = {}
    """What its row's columns such as `search.cue_s` lay over a trial's settings."""
    cue_file: str = ""
    """The name of the file with its one picture of the target, unless that is cut from the scene."""

    @property
    def picture(self) -> str:
        """The name of its picture. Further scenes on one picture are called `hall.png#2` and so on."""
        return re.sub(r"#\d+$", "", self.name)

    @property
    def other_pictures(self) -> tuple[Illustration, ...]:
        """Its several cues, and its preview."""
        return self.cue_files if self.preview is None else (*self.cue_files, self.preview)


Stimulus = Item | Scene | Illustration


class Catalogue(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    items: tuple[Item, ...] = ()
    scenes: tuple[Scene, ...] = ()
    pictures: tuple[Illustration, ...] = ()
    sounds: tuple[SoundFile, ...] = ()

    def scene_named(self, name: str) -> Scene:
        return self._scenes_by_name[name]

    def boxes_beside(self, scene: Scene) -> dict[Box, str]:
        """Return the other objects that are marked in a scene's picture, with their labels.

        Each is the target of a scene of its own. Only this scene's may be called `target`.
        """
        labels = self._labels_by_picture.get(scene.picture, {})
        return {box: label for box, label in labels.items() if box != scene.target}

    @cached_property
    def _labels_by_picture(self) -> dict[str, dict[Box, str]]:
        labels: dict[str, dict[Box, str]] = {}
        for scene in self.scenes:
            label = scene.extra.get("label") or "other"
            if scene.target is not None:
                of_picture = labels.setdefault(scene.picture, {})
                of_picture.setdefault(scene.target, "other" if label.casefold() == "target" else label)
        return labels

    @cached_property
    def _scenes_by_name(self) -> dict[str, Scene]:
        return {scene.name: scene for scene in self.scenes}
