"""What a task is: one class that says how its trials are dealt, played, described and put into tables."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from gazeforage.protocols.planning.columns import Column, Row
from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.durations import Duration
from gazeforage.protocols.planning.orders import cells_in_turn, order_of, usual_count
from gazeforage.protocols.planning.randomness import Stream, stream_rng
from gazeforage.protocols.play.areas import AreaShown
from gazeforage.protocols.play.outcomes import Outcome, TrialEnded
from gazeforage.protocols.play.stage import Script, Stage
from gazeforage.protocols.play.trial import TrialLog, TrialRules, TrialSpec
from gazeforage.protocols.play.walking import screens_of
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.sections import Section, section_named
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.schema.sounds import RIGHT, WRONG
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.gallery import Stimuli, entries_of, under_stored_names
from gazeforage.stimuli.geometry import Size
from gazeforage.stimuli.scenes.finding import PictureSearch
from gazeforage.stimuli.screen import Element, Screen


@dataclass(frozen=True)
class Dealer:
    """What a task needs to deal one participant's trials."""

    protocol: Protocol
    catalogue: Catalogue
    slot: int
    order_cycle: int
    """The number of slots over which the order of blocks is balanced."""

    @property
    def turn(self) -> int:
        """How many steps things that rotate from slot to slot have taken."""
        return 0 if self.protocol.same_stimuli else self.slot - 1

    def rng(self, stream: Stream, *position: int) -> np.random.Generator:
        """Return this slot's own generator for a place in the plan."""
        slot = 0 if self.protocol.same_stimuli else self.slot
        return stream_rng(self.protocol.seed, stream, slot, *position)

    def common_rng(self, stream: Stream) -> np.random.Generator:
        """Return a generator that is the same for every slot."""
        return stream_rng(self.protocol.seed, stream)

    def cells_of(self, block: BlockDesign) -> list[Cell]:
        """Return the cell of each of a block's trials, in the order in which this slot meets them.

        It keeps to the block's `trials`, `table` and `order`, and to its factors' `weights`, `repeat_share`
        and `max_run`. Trials of one cell are given the same object.
        """
        cells = cells_in_turn(block, usual_count(block), self.turn)
        return [cells[place] for place in self.order_of(block, cells)]

    def order_of(self, block: BlockDesign, cells: Sequence[Cell]) -> list[int]:
        """Return the order in which this slot meets some of a block's `cells`, as indices."""
        try:
            return order_of(block, cells, self.rng(Stream.CELLS, block.index))
        except SettingError:
            if self.turn == 0:
                raise
        # A search under tight limits can fail by chance. That of slot 1 is known to succeed from `check`.
        return order_of(block, cells, replace(self, slot=1).rng(Stream.CELLS, block.index))


@dataclass
class BlockPlan:
    """One block of a participant's plan.

    Attributes
    ----------
    design
        Its `entry` in the protocol, its `levels`, its `settings` and its kinds of trial, `cells`.
    cells, dealt
        For each of its trials in order: the cell, and anything that the task sets aside.
    rotation
        The number of slots after which its stimuli have been through all their places.
    notes
        Warnings for `check` to print.
    number, trials, carried
        Its position from 1, the numbers that its trials have if no block ends early, and each one's row of
        the block's table. The plan sets them.
    """

    design: BlockDesign
    cells: Sequence[Cell]
    dealt: Sequence[Any] = ()
    rotation: int = 1
    notes: Sequence[str] = ()
    number: int = 0
    trials: range = range(0)
    carried: Sequence[dict[str, str]] = ()


@dataclass(frozen=True)
class Summary:
    """What `check` says of a block.

    Attributes
    ----------
    label
        A few words on its trials, such as their condition.
    trial_s, opening_s
        About how long a person takes over each trial, and before the first.
    sizes_px
        Sizes worth knowing in degrees, by name.
    trial_mb
        The most that a trial may take on the disk, with both eyes at 2000 Hz and Data Viewer's files.
    """

    label: str = ""
    trial_s: float = 5.0
    opening_s: float = 0.0
    sizes_px: Mapping[str, Sequence[tuple[int, ...]]] = field(default_factory=dict)
    trial_mb: float = 2.0


class Extent(NamedTuple):
    """Something that must fit on the display, and the setting that shrinks it."""

    what: str
    size_px: Size
    setting: str


class SaccadeUse(NamedTuple):
    """Rules that count saccades, or act `in_flight`. `setting` is the key that makes them do so."""

    setting: str
    in_flight: bool = False


class Task(Section):
    """Base of a task. A package offers one under the entry point `gazeforage.tasks`.

    Set `name`, and write `rules` and `rows`. All else has a default.

    Attributes
    ----------
    name
        What a block's `task` says, and the heading of its settings in a protocol.
    Settings
        The class of those settings.
    records
        The `Outcome` classes that its rules write.
    tables
        Its columns, by table. Those under `trials`, `fixations` and `saccades` are added to ours. Any other
        name makes a table, to which `participant` and `trial` are added.
    measures
        The columns of `trials` that the report draws by the study's factors, and that `power` plans on. A
        `TaskAnalysis` under the task's name can give others, and figures.
    has_trials, gives_points
        False if `open_block` is the whole block; and true if the last screen is to show the total.
    reads_earlier_trials
        Set it to have `trial.earlier`.
    dealt_settings
        Settings that `deal` or `load` uses up, so that no staircase or scene's row can change them later.

    Arguments of the methods
    ------------------------
    protocol, catalogue
        The whole design; and the names, digests and sizes of the study's stimuli.
    settings
        Those of one kind of trial. The task's own are under its name.
    stage, trial, log
        The `Stage` to show screens on, the `TrialSpec` of a trial, and the `TrialLog` of one that was played.
    block
        A participant's block: its `design`, its `number`, and the `cells` and `dealt` of its trials.
    record, ended
        An `Outcome` that the task wrote; and a trial's last record, with its `score`.
    distance_px
        The viewing distance in pixels, to give sizes in degrees.
    search
        Where to look for pictures that have moved. Its `study_folder` is the study's.
    """

    records: ClassVar[tuple[type[Outcome], ...]] = ()
    tables: ClassVar[Mapping[str, tuple[Column, ...]]] = {}
    measures: ClassVar[tuple[str, ...]] = ("duration_s",)
    has_trials: ClassVar[bool] = True
    """If false, `open_block` is the whole block, and it keeps its place in the order."""
    gives_points: ClassVar[bool] = False
    """Whether the last screen shows the total."""
    reads_earlier_trials: ClassVar[bool] = False
    """Set it to have `trial.earlier`. The journal then keeps each trial's row, for a resume."""
    dealt_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that `deal` or `load` uses up, so that no staircase or scene's row can change them later."""

    # Before a session

    def complete(self, folder: Path, protocol: Protocol) -> Protocol:
        """Return the protocol with any settings that the task reads from other files in `folder`."""
        return protocol

    def load(self, folder: Path, protocol: Protocol) -> Stimuli:
        """Return the pictures that the task shows. `folder` is the study's, where its paths start."""
        return Stimuli()

    def conditions(self, protocol: Protocol, catalogue: Catalogue) -> Collection[str]:
        """Return the names that a block's `condition` can have."""
        return ()

    def check(self, cell: Cell) -> Iterator[SettingError]:
        """Yield the faults of one kind of trial, whose settings are `cell.settings`."""
        yield from ()

    def cells_with_stimuli(self, protocol: Protocol, cell: Cell, catalogue: Catalogue) -> Iterator[Cell]:
        """Yield what `cell` becomes with each stimulus that brings settings of its own, to be checked too."""
        yield from ()

    def check_with_stimuli(self, block: BlockDesign, catalogue: Catalogue) -> Iterator[SettingError]:
        """Yield the faults that show only with the stimuli. Here `block` is the design, not yet dealt."""
        yield from ()

    def durations(self, settings: TrialSettings) -> Iterator[Duration]:
        """Yield the times in `settings` that screens are shown for, so that they are given in frames."""
        yield from ()

    def methods(self, settings: TrialSettings, catalogue: Catalogue, distance_px: float) -> list[str]:
        """Return sentences on one kind of trial, for the report's Methods. By default, its settings."""
        own = ", ".join(f"{name} = {value}" for name, value in settings.of(self.name))
        return [f"The task {self.name} ran with {own}." if own else f"The task was {self.name}."]

    def has_points(self, settings: TrialSettings) -> bool:
        """Return whether a kind of trial gives points. By default, `gives_points`."""
        return self.gives_points

    def empty_columns(self, settings: TrialSettings) -> Collection[str]:
        """Return the columns of `trials` that a kind of trial never fills, and no staircase can go by."""
        return ()

    def use_of_gaze(self, settings: TrialSettings, catalogue: Catalogue) -> str | None:
        """Return what in a kind of trial cannot do without a tracker; or None, to allow `tracker: none`."""
        return f"the task {self.name}" if self.has_trials else None

    def use_of_saccades(self, settings: TrialSettings, catalogue: Catalogue) -> SaccadeUse | None:
        """Return the most that a trial asks of a tracker's saccades, so that a slow one can be refused."""
        return None

    def sounds(self, settings: TrialSettings) -> Collection[str]:
        """Return the occasions for a sound in a kind of trial, besides its screens.

        By default `right` and `wrong`, if its trials have the column `correct`. Those need nothing more.
        """
        is_scored = any(column.name == "correct" for column in self.tables.get("trials", ()))
        return (RIGHT, WRONG) if is_scored else ()

    def extents(self, settings: TrialSettings, catalogue: Catalogue) -> Iterator[Extent]:
        """Yield what must fit on the display, besides a page."""
        yield from ()

    def deal(self, blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
        """Return the plan of each of the task's `blocks`. By default, `dealer.cells_of` each."""
        return [BlockPlan(block, dealer.cells_of(block) if self.has_trials else []) for block in blocks]

    def draw(self, trial: TrialSpec) -> TrialSpec:
        """Return `trial` with its stimulus, its size and its own first record, if the task has those."""
        return trial

    def describe(self, block: BlockPlan, catalogue: Catalogue) -> Summary:
        """Return what `check` says of `block`."""
        return Summary()

    def totals(self, blocks: Sequence[BlockPlan]) -> list[str]:
        """Return any lines for `check` about all of one participant's scored `blocks` of the task."""
        return []

    def item_px(self, settings: TrialSettings) -> int | None:
        """Return the size of the items that fixations are assigned to, to judge a tracker's error by."""
        return None

    def screens(self, trial: TrialSpec) -> Iterable[Screen]:
        """Return the screens of `trial` and around it, for `check` to read. By default, by playing a copy."""
        return screens_around_trial(self, trial)

    def in_digest(self, settings: TrialSettings) -> Any:
        """Return anything that a participant meets, and that the task's section hides behind a name."""
        return None

    # During a session

    def instructions(self, block: BlockPlan) -> str:
        """Return the text to read before `block`. It is shown once, and again if it has changed."""
        return ""

    def open_block(
        self, stage: Stage, block: BlockPlan, first_step: int, catalogue: Catalogue
    ) -> Script[None]:
        """Show what a block without trials consists of, from its step number `first_step`."""
        yield from ()

    def before_trial(self, stage: Stage, trial: TrialSpec, previous: TrialSpec | None) -> Script[None]:
        """Show what comes before `trial`. `previous` is None as a block opens, or is resumed."""
        yield from ()

    def rules(self, stage: Stage, trial: TrialSpec) -> TrialRules:
        """Return the rules of `trial`, which show their screens on `stage`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `rules`")

    def sound_of(self, record: Outcome, trial: TrialSpec) -> str | None:
        """Return the occasion for a sound, if any, that a record of `trial` is as it is written."""
        return None

    def after_trial(self, stage: Stage, trial: TrialSpec, ended: TrialEnded) -> Script[None]:
        """Show what follows `trial`, such as its score. It is already saved."""
        yield from ()

    def assets(self, trial: TrialSpec) -> Iterable[Element]:
        """Return what `trial` may draw, to be made ready before it. By default, found by playing a copy."""
        return dict.fromkeys(each for screen in screens_of_trial(self, trial) for each in screen.elements)

    # Afterwards

    def load_again(self, protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Stimuli:
        """Return those pictures of a stored `catalogue` that can still be found. By default, by `load`."""
        return under_stored_names(self.load(search.study_folder, protocol), catalogue)

    def stimuli_dealt(self, block: BlockPlan, catalogue: Catalogue) -> Collection[str]:
        """Return the names of the scenes and pool pictures that `block` may show. By default, all."""
        return [each.name for each in entries_of(catalogue)] if self.has_trials else []

    def rows(self, log: TrialLog) -> Mapping[str, list[Row]]:
        """Return a trial's rows, by table.

        `trials` takes one. `fixations` and `saccades` take one for each in the log, or none at all.
        A list under the key `flags` of the row of `trials` is added to its flags.
        """
        return {}

    def carried(self, log: TrialLog) -> Mapping[str, str]:
        """Return the cells that the study's own table gives a trial."""
        return {}

    def block_rows(self, record: Outcome) -> Mapping[str, list[Row]]:
        """Return the rows, by table, of a record that was written outside a trial."""
        return {}

    def areas(self, log: TrialLog) -> Iterable[AreaShown] | None:
        """Return a trial's interest areas over time, from its records. With None, its screens list them."""
        return None


def task_named(name: str) -> Task:
    return cast(Task, section_named(name))


def screens_of_trial(task: Task, trial: TrialSpec) -> Iterator[Screen]:
    stage = Stage(trial.settings)
    rules = task.rules(stage, trial)
    return screens_of(stage, rules.run(), rules)


def screens_around_trial(task: Task, trial: TrialSpec) -> Iterator[Screen]:
    """Yield what comes before a block's first trial, the trial's own screens, and what follows it."""
    stage = Stage(trial.settings)
    yield from screens_of(stage, task.before_trial(stage, trial, None))
    yield from screens_of_trial(task, trial)
    ended = TrialEnded(trial.record.trial, "complete", "time", duration_s=1.0, score=0)
    yield from screens_of(stage, task.after_trial(stage, trial, ended))
