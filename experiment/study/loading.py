"""A study folder, read and checked whole before anything runs."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import ImageFont

from gazeforage.experiment.study.documents import Document
from gazeforage.experiment.study.rig import RIG_VERSION, Rig
from gazeforage.experiment.study.sounds import load_sounds, unheard_sounds
from gazeforage.protocols.planning.checks import design_faults
from gazeforage.protocols.planning.design import groups_of
from gazeforage.protocols.planning.plan import Plan, deal_task
from gazeforage.protocols.planning.staircases import on_rig
from gazeforage.protocols.planning.study_factors import table_columns
from gazeforage.protocols.planning.tables import reserved_names, tables_with
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError, path_named
from gazeforage.protocols.schema.trial_tables import with_tables
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.protocols.session.record_kinds import refuse_clashing_tags
from gazeforage.protocols.tasks.search.scenes.table_columns import with_scene_settings
from gazeforage.stimuli.catalogue import Catalogue, SoundFile
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.files.paths import plain_spaces
from gazeforage.stimuli.gallery import Gallery, Stimuli

PROTOCOL_FILE = "protocol.yaml"
RIG_FILE = "rig.yaml"
Where = Callable[..., str]
_SLOTS_TRIED = 12
"""Which version of a scene is shown turns with the slot, and so may what is left for a block."""


@dataclass(frozen=True, repr=False)
class Study:
    """A checked protocol with its rig and stimuli.

    Attributes
    ----------
    folder
        Where its files are.
    protocol, rig
        The settings of `protocol.yaml` and `rig.yaml`, as attributes, with all sizes in pixels.
    catalogue, gallery
        The list of its stimuli, and their pixels. Neither is public.
    """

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


def study_folder_of(study: str | Path | Study) -> Path:
    """Return a study's folder, without reading it. The path of its protocol names it too."""
    if isinstance(study, Study):
        return study.folder
    path = Path(study)
    return path.parent if path.name == PROTOCOL_FILE else path


def load_study(folder: str | Path | Study) -> Study:
    """Return the study in `folder`. Raises `GazeforageError` with every fault that can be found."""
    if isinstance(folder, Study):
        return folder
    folder = study_folder_of(folder)
    for name in (PROTOCOL_FILE, RIG_FILE):
        if not (folder / name).is_file():
            raise GazeforageError(
                f"{folder} has no {name}.", in_terminal="`gazeforage init` makes a study folder."
            )
    faults = Faults()
    rig = Rig(version=RIG_VERSION)
    protocol = None
    with faults.collect():
        rig = Document(folder / RIG_FILE).validated(Rig, RIG_VERSION)
    with faults.collect():
        document = Document(folder / PROTOCOL_FILE)
        protocol = document.validated(Protocol, PROTOCOL_VERSION, {"distance_px": rig.distance_px})
    if protocol is None:
        raise GazeforageError(*faults.messages)
    where = document.where
    unsound: set[str] = set()
    for name in protocol.task_order:
        with _placed(faults, where, unsound, name):
            protocol = task_named(name).complete(folder, protocol)
    with _placed(faults, where, unsound, ""):
        protocol = with_tables(folder, protocol, rig.distance_px)
        protocol = on_rig(protocol, rig.distance_px, rig.refresh_hz)
    if "" in unsound:  # without those, its cells are not known
        raise GazeforageError(*faults.messages)
    catalogue, gallery = _stimuli(folder, protocol, rig, faults, where, unsound)
    for name in protocol.task_order:
        with _placed(faults, where, unsound, name):
            protocol = _with_conditions_matched(protocol, name, catalogue)
    for fault in _first(
        Faults.SHOWN + 1,
        [design_faults(protocol, catalogue, rig.refresh_hz), _taken_names(protocol, catalogue)],
    ):
        faults.add(f"{where(*fault.place)}: {fault}")
        unsound |= _tasks_at(protocol, fault)
    _try_plans(protocol, catalogue, faults, where, unsound)
    for fault in () if faults.messages else unheard_sounds(protocol, catalogue):
        faults.add(f"{where(*fault.place)}: {fault}")
    with faults.collect():  # now, and not when the data is first read
        tables_with(protocol.task_order)
        refuse_clashing_tags(protocol.task_order)
    faults.raise_any()
    return Study(folder, protocol, rig, catalogue, gallery)


def assemble_study(folder: Path, protocol: Protocol, rig: Rig) -> Study:
    """Return a study of settings that are already checked, and the files that they name."""
    faults = Faults()
    stimuli = _stimuli(folder, protocol, rig, faults, lambda *place: ".".join(map(str, place)), set())
    faults.raise_any()
    return Study(folder, protocol, rig, *stimuli)


@contextmanager
def _placed(faults: Faults, where: Where, unsound: set[str], task: str) -> Iterator[None]:
    """Keep a fault raised in the body, with the line of its setting, and note that the task has one."""
    before = len(faults.messages)
    with faults.collect():
        try:
            yield
        except SettingError as error:
            raise GazeforageError(*(f"{where(*error.place)}: {text}" for text in error.args)) from None
    if len(faults.messages) > before:
        unsound.add(task)


def _stimuli(
    folder: Path, protocol: Protocol, rig: Rig, faults: Faults, where: Where, unsound: set[str]
) -> tuple[Catalogue, Gallery]:
    loaded: list[Stimuli] = []
    for name in protocol.task_order:
        with _placed(faults, where, unsound, name):
            loaded.append(task_named(name).load(folder, protocol))
    font = None
    with _placed(faults, where, unsound, "look"):
        font = _font(folder, protocol)
    sounds: tuple[SoundFile, ...] = ()
    with _placed(faults, where, unsound, "sounds"):
        sounds = load_sounds(folder, protocol)
    scenes = tuple({scene.name: scene for each in loaded for scene in each.scenes}.values())
    with _placed(faults, where, unsound, "search"):
        scenes = with_scene_settings(protocol, scenes, rig.distance_px)
    catalogue = Catalogue(
        sounds=sounds,
        items=tuple({item.name: item for each in loaded for item in each.items}.values()),
        scenes=scenes,
        pictures=tuple({picture.name: picture for each in loaded for picture in each.pictures}.values()),
    )
    return catalogue, Gallery({key: source for each in loaded for key, source in each.sources.items()}, font)


def _font(folder: Path, protocol: Protocol) -> Path | None:
    if protocol.look.font is None:
        return None
    font = path_named(folder, protocol.look.font, "look", "font")
    try:
        ImageFont.FreeTypeFont(font)
    except OSError:
        raise SettingError(f"{font} is not a TrueType font.", place=("look", "font")) from None
    return font


def _with_conditions_matched(protocol: Protocol, task: str, catalogue: Catalogue) -> Protocol:
    """Return the protocol with a task's blocks naming their conditions with the same kind of space."""
    known = task_named(task).conditions(protocol, catalogue)
    by_spaces = {plain_spaces(name): name for name in known}
    blocks = list(protocol.blocks)
    for index, block in enumerate(blocks):
        if block.task == task and block.condition is not None and block.condition not in known:
            name = by_spaces.get(plain_spaces(block.condition), block.condition)
            blocks[index] = block.model_copy(update={"condition": name})
    is_unchanged = all(
        map(operator.is_, blocks, protocol.blocks)
    )  # so its cells need not be worked out again
    return protocol if is_unchanged else protocol.model_copy(update={"blocks": tuple(blocks)})


def _taken_names(protocol: Protocol, catalogue: Catalogue) -> Iterator[SettingError]:
    of_people = reserved_names("participants")
    for name in protocol.participant_fields.keys() & of_people:
        place = ("participant_fields", name)
        yield SettingError("participants.csv has this column already. Rename it.", place=place)
    of_trials = reserved_names("trials") | {name for scene in catalogue.scenes for name in scene.extra}
    of_trials |= table_columns(protocol).keys()
    for name in protocol.staircases.keys() & {*of_trials, *protocol.factors}:
        message = "the exported tables have a column of this name already. Rename the staircase."
        yield SettingError(message, place=("staircases", name))
    for name, factor in protocol.factors.items():
        if name in of_trials or (name in of_people and factor.varies == "participants"):
            message = "the exported tables have a column of this name already. Rename the factor."
            yield SettingError(message, place=("factors", name))


def _first(count: int, sources: Iterable[Iterable[SettingError]]) -> list[SettingError]:
    """Return so many different faults. Every cell that has one gives it again."""
    found: dict[object, SettingError] = {}
    for source in sources:
        for fault in source:
            found.setdefault((fault.place, fault.args), fault)
            if len(found) >= count:
                return list(found.values())
    return list(found.values())


def _tasks_at(protocol: Protocol, fault: SettingError) -> set[str]:
    """Return the tasks that a fault may keep from being planned."""
    if fault.place[:1] == ("blocks",) and len(fault.place) > 1:
        return {protocol.blocks[int(fault.place[1])].task}
    return set() if fault.place[:1] in (("breaks",), ("participant_fields",)) else protocol.tasks


def _try_plans(
    protocol: Protocol, catalogue: Catalogue, faults: Faults, where: Where, unsound: set[str]
) -> None:
    """Plan each task that has no fault so far, so that a fault in one hides none in another."""
    n_slots = _SLOTS_TRIED if any(scene.version_of for scene in catalogue.scenes) else 1
    for name in protocol.task_order:
        if name not in unsound:
            with _placed(faults, where, unsound, name):
                for group in groups_of(protocol):
                    for slot in range(1, n_slots + 1):
                        deal_task(protocol, catalogue, slot, group, name)
    if not faults.messages:
        with _placed(faults, where, unsound, ""):
            Plan(protocol, catalogue, slot=1)
