"""A study folder, read and checked whole before anything runs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import ImageFont

from gazeforage.experiment.records.columns import reserved_names
from gazeforage.experiment.study.condition_names import with_conditions_matched
from gazeforage.experiment.study.condition_table import read_conditions
from gazeforage.experiment.study.documents import Document
from gazeforage.experiment.study.rig import RIG_VERSION, Rig
from gazeforage.experiment.study.running import begun_with_first_release
from gazeforage.protocols.conditions import PUBLISHED_CONDITIONS
from gazeforage.protocols.plan import Plan
from gazeforage.protocols.schema import PROTOCOL_VERSION, Protocol
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.clutter import generate_scenes
from gazeforage.stimuli.errors import Faults, GazeforageError, closest, forgiving
from gazeforage.stimuli.files import find_path
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.pool import Pool, builtin_pool, folder_pool
from gazeforage.stimuli.saliency import load_saliency
from gazeforage.stimuli.scenes import SceneSet, load_scenes

PROTOCOL_FILE = "protocol.yaml"
RIG_FILE = "rig.yaml"
Where = Callable[..., str]


@dataclass(frozen=True, repr=False)
class Study:
    """A checked protocol with its rig and stimuli."""

    folder: Path
    protocol: Protocol
    rig: Rig
    catalogue: Catalogue
    gallery: Gallery

    def __repr__(self) -> str:
        return f"<Study {self.folder}: {len(self.protocol.blocks)} blocks>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process gets these settings, and reads the pictures for itself."""
        return assemble_study, (self.folder.resolve(), self.protocol, self.rig)


def load_study(folder: str | Path | Study) -> Study:
    """Return the study in a folder. Raises `GazeforageError` with every fault that can be found."""
    if isinstance(folder, Study):
        return folder
    folder = Path(folder)
    folder = folder.parent if folder.name == PROTOCOL_FILE else folder
    for name in (PROTOCOL_FILE, RIG_FILE):
        if not (folder / name).is_file():
            raise GazeforageError(f"{folder} has no {name}. `gazeforage init` makes a study folder.")
    with forgiving(begun_with_first_release(folder)):
        return _read_study(folder)


def _read_study(folder: Path) -> Study:
    faults, rig, protocol = Faults(), Rig(version=1), None
    with faults.collect():
        rig = Document(folder / RIG_FILE).validated(Rig, RIG_VERSION)
    with faults.collect():
        document = Document(folder / PROTOCOL_FILE)
        protocol = document.validated(Protocol, PROTOCOL_VERSION, {"distance_px": rig.distance_px})
    if protocol is None:
        raise GazeforageError(*faults.messages)
    with faults.collect():
        protocol = _with_condition_table(protocol, folder, document.where)
        protocol = with_conditions_matched(protocol, "foraging", protocol.foraging.conditions, document.where)
        _check_names(protocol, document.where)
    pool, scenes, font = _stimuli(folder, protocol, document.where, faults)
    with faults.collect():
        conditions = {scene.condition for scene in scenes.scenes if scene.condition}
        protocol = with_conditions_matched(protocol, "search", conditions, document.where)
    _warn_of_later_columns(protocol, scenes, document.where)
    study = _study(folder, protocol, rig, pool, scenes, font)
    _check_design(study, document.where, faults)
    faults.raise_any()
    return study


def assemble_study(folder: Path, protocol: Protocol, rig: Rig) -> Study:
    """Return a study of settings that are already checked, such as a journal's, and the files they name."""
    faults = Faults()
    with forgiving():
        stimuli = _stimuli(folder, protocol, lambda *place: ".".join(place), faults)
    faults.raise_any()
    return _study(folder, protocol, rig, *stimuli)


def _study(
    folder: Path, protocol: Protocol, rig: Rig, pool: Pool, scenes: SceneSet, font: Path | None
) -> Study:
    catalogue = Catalogue(pool.items, scenes.scenes)
    return Study(folder, protocol, rig, catalogue, Gallery(pool.sources | scenes.sources, font))


def _named(folder: Path, typed: str, where: Where, *place: str) -> Path:
    try:
        return find_path(folder, typed)
    except GazeforageError as error:
        raise GazeforageError(f"{where(*place)}: {error}") from None


def _stimuli(
    folder: Path, protocol: Protocol, where: Where, faults: Faults
) -> tuple[Pool, SceneSet, Path | None]:
    pool, scenes, font = Pool((), {}), SceneSet((), {}), None
    foraging, search = protocol.foraging, protocol.search
    with faults.collect():
        if "foraging" in protocol.tasks and foraging.pictures is not None:
            pictures = _named(folder, foraging.pictures, where, "foraging", "pictures")
            pool = folder_pool(pictures, side_px=foraging.cell_px)
            if not pool.items:
                raise GazeforageError(f"{where('foraging', 'pictures')}: {pictures} holds no pictures.")
        elif "foraging" in protocol.tasks:
            pool = builtin_pool()
    with faults.collect():
        distance_px = search.min_start_distance_px
        maps = None
        if "search" in protocol.tasks and search.saliency is not None:
            with faults.collect():
                maps = _named(folder, search.saliency, where, "search", "saliency")
        if "search" in protocol.tasks and search.scenes is not None:
            path = _named(folder, search.scenes, where, "search", "scenes")
            scenes = load_scenes(
                path, within_px=search.fit_within_px, min_start_distance_px=distance_px, saliency=maps
            )
            if not scenes.scenes:
                raise GazeforageError(f"{where('search', 'scenes')}: {path} lists no scenes.")
        elif "search" in protocol.tasks:
            scenes = generate_scenes(search.generated_scenes, min_start_distance_px=distance_px)
            if maps is not None:
                scenes.sources.update(load_saliency(maps, scenes.scenes))
    with faults.collect():
        if protocol.look.font is not None:
            font = _named(folder, protocol.look.font, where, "look", "font")
            try:
                ImageFont.FreeTypeFont(font)
            except OSError:
                raise GazeforageError(f"{where('look', 'font')}: {font} is not a TrueType font.") from None
    return pool, scenes, font


def _warn_of_later_columns(protocol: Protocol, scenes: SceneSet, where: Where) -> None:
    for column in ("max_saccades", "version_of"):
        if protocol.version == 1 and any(column in scene.extra for scene in scenes.scenes):
            logging.getLogger(__name__).warning(
                '%s: the column "%s" is carried into the trials, but has no effect. Version 2 of the '
                "protocol honours it.",
                where("search", "scenes"),
                column,
            )


def _with_condition_table(protocol: Protocol, folder: Path, where: Where) -> Protocol:
    foraging = protocol.foraging
    if foraging.condition_table is None:
        return protocol
    table = read_conditions(_named(folder, foraging.condition_table, where, "foraging", "condition_table"))
    for name in table.keys() & foraging.conditions.keys():
        if foraging.conditions[name] not in (table[name], PUBLISHED_CONDITIONS.get(name)):
            raise GazeforageError(
                f"{where('foraging', 'conditions', name)}: the condition table defines it too. Keep one."
            )
    foraging = foraging.model_copy(update={"conditions": foraging.conditions | table})
    return protocol.model_copy(update={"foraging": foraging})


def _check_names(protocol: Protocol, where: Where) -> None:
    faults, settings = Faults(), protocol.foraging
    for index, block in enumerate(protocol.blocks):
        if block.task != "foraging" or block.condition is None:
            continue
        if block.condition not in settings.conditions:
            hint = (
                closest(block.condition, settings.conditions) if len(faults.messages) < Faults.SHOWN else ""
            )
            faults.add(
                f"{where('blocks', index, 'condition')}: there is no condition {block.condition}.{hint}"
            )
        elif (items := max(settings.conditions[block.condition].items)) > settings.rows * settings.columns:
            faults.add(
                f"{where('blocks', index, 'condition')}: {block.condition} has {items} items, but the array "
                f"has only {settings.rows} × {settings.columns} cells."
            )
    for name in protocol.participant_fields.keys() & reserved_names("participants"):
        faults.add(
            f"{where('participant_fields', name)}: participants.csv has this column already. Rename it."
        )
    if max(protocol.breaks.after_blocks, default=0) > len(protocol.blocks):
        faults.add(f"{where('breaks', 'after_blocks')}: there are only {len(protocol.blocks)} blocks.")
    faults.raise_any()


def _check_design(study: Study, where: Where, faults: Faults) -> None:
    """Plan each task whose stimuli could be read, so that a fault in one hides none in the other."""
    protocol, catalogue = study.protocol, study.catalogue
    known = protocol.foraging.conditions
    plannable = (
        [b for b in protocol.blocks if b.task == "foraging" and b.condition in known and catalogue.items],
        [b for b in protocol.blocks if b.task == "search" and catalogue.scenes],
    )
    for blocks in (*plannable, protocol.blocks):
        if blocks and not (blocks is protocol.blocks and faults.messages):
            try:
                Plan(protocol.model_copy(update={"blocks": tuple(blocks)}), catalogue, slot=1)
            except GazeforageError as error:
                faults.add(f"{where('blocks')}: {error}")
