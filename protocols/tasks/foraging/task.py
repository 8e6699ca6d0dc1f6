"""Hybrid foraging as a `Task`."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from msgspec import structs

from gazeforage.protocols.planning.columns import Column, Row
from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.durations import Duration
from gazeforage.protocols.planning.task import (
    BlockPlan,
    Dealer,
    Extent,
    SaccadeUse,
    Summary,
    Task,
    screens_of_trial,
)
from gazeforage.protocols.play.areas import AreaShown
from gazeforage.protocols.play.outcomes import Outcome, TrialEnded
from gazeforage.protocols.play.stage import Script, Stage, page
from gazeforage.protocols.play.steps import hold
from gazeforage.protocols.play.trial import TrialLog, TrialSpec
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.schema.sounds import DISTRACTOR, TARGET
from gazeforage.protocols.schema.texts import fill
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging import loading
from gazeforage.protocols.tasks.foraging.arrays import ForagingTrial, draw_array, kinds_of_things
from gazeforage.protocols.tasks.foraging.checks import faults_of
from gazeforage.protocols.tasks.foraging.dealing import deal_pictures
from gazeforage.protocols.tasks.foraging.fullest import fullest_screens
from gazeforage.protocols.tasks.foraging.history import item_areas
from gazeforage.protocols.tasks.foraging.instructions import instructions_for
from gazeforage.protocols.tasks.foraging.learning import memorisation_of, targets_of
from gazeforage.protocols.tasks.foraging.methods import durations_of, methods_of, summary_of, uneven_shares
from gazeforage.protocols.tasks.foraging.records import RECORDS, Clicked
from gazeforage.protocols.tasks.foraging.rows import TABLES, foraging_rows
from gazeforage.protocols.tasks.foraging.rules import ForagingRules
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of
from gazeforage.protocols.tasks.items.changes import foreseen
from gazeforage.protocols.tasks.items.memorisation import RecognitionAnswered
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.gallery import Stimuli
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.scenes.finding import PictureSearch
from gazeforage.stimuli.screen import Element, Number, Screen

_EVERY_GLYPH = -1234567890


class Foraging(Task):
    """Collect targets of different values among other items."""

    name = "foraging"
    Settings = ForagingSettings
    records = RECORDS
    tables: ClassVar[Mapping[str, tuple[Column, ...]]] = TABLES
    gives_points = True
    dealt_settings = ("distractor_types", "foils")

    def complete(self, folder: Path, protocol: Protocol) -> Protocol:
        return loading.with_condition_table(folder, protocol)

    def load(self, folder: Path, protocol: Protocol) -> Stimuli:
        return loading.load_items(folder, protocol)

    def conditions(self, protocol: Protocol, catalogue: Catalogue) -> Collection[str]:
        return foraging_of(protocol).conditions

    def check(self, cell: Cell) -> Iterator[SettingError]:
        return faults_of(cell)

    def durations(self, settings: TrialSettings) -> Iterator[Duration]:
        return durations_of(foraging_of(settings))

    def methods(self, settings: TrialSettings, catalogue: Catalogue, distance_px: float) -> list[str]:
        return methods_of(foraging_of(settings), distance_px)

    def use_of_gaze(self, settings: TrialSettings, catalogue: Catalogue) -> str | None:
        foraging = foraging_of(settings)
        if any(change.when.cause in ("saccade", "gaze_on") for change in foraging.changes):
            return "a change on a saccade or on gaze"
        return "`select: gaze`" if foraging.select == "gaze" else None

    def use_of_saccades(self, settings: TrialSettings, catalogue: Catalogue) -> SaccadeUse | None:
        causes = {change.when.cause for change in foraging_of(settings).changes}
        if causes.isdisjoint({"saccade", "gaze_on"}):
            return None
        return SaccadeUse("foraging.changes", in_flight="saccade" in causes)

    def sounds(self, settings: TrialSettings) -> Collection[str]:
        return TARGET, DISTRACTOR

    def sound_of(self, record: Outcome, trial: TrialSpec) -> str | None:
        if not isinstance(record, Clicked) or record.item is None:
            return None
        return TARGET if record.item < len(trial.dealt.values) else DISTRACTOR

    def extents(self, settings: TrialSettings, catalogue: Catalogue) -> Iterator[Extent]:
        foraging = foraging_of(settings)
        width, height = foraging.size_px
        size_px = (width, height + foraging.status_band_px)
        key = "radius_px" if foraging.placement == "ring" else "cell_px"
        setting = "foraging.area_px" if foraging.area_px else f"foraging.{key}"
        yield Extent("the array with its status line", size_px, setting)

    def deal(self, blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
        plans = super().deal(blocks, dealer)
        deal_pictures(plans, dealer)
        for plan in plans:
            plan.notes = [*plan.notes, *uneven_shares(plan)]
        return plans

    def draw(self, trial: TrialSpec) -> ForagingTrial:
        return draw_array(trial)

    def describe(self, block: BlockPlan, catalogue: Catalogue) -> Summary:
        return summary_of(block)

    def item_px(self, settings: TrialSettings) -> int:
        return foraging_of(settings).side_px + 2 * foraging_of(settings).select_margin_px

    def screens(self, trial: TrialSpec) -> Iterable[Screen]:
        return fullest_screens(trial, screens_of_trial(self, trial))

    def in_digest(self, settings: TrialSettings) -> Any:
        foraging = foraging_of(settings)
        condition = foraging.conditions[foraging.condition or ""]
        return condition if foraging.backing or condition.targets else (condition, "no backing")

    def instructions(self, block: BlockPlan) -> str:
        return instructions_for(block)

    def before_trial(self, stage: Stage, trial: TrialSpec, previous: TrialSpec | None) -> Script[None]:
        is_known = previous is not None and targets_of(previous) == targets_of(trial)
        if foraging_of(trial.settings).learn != "none" and not is_known:
            yield from memorisation_of(stage, trial).run()

    def rules(self, stage: Stage, trial: Any) -> ForagingRules:
        return ForagingRules(stage, trial)

    def after_trial(self, stage: Stage, trial: TrialSpec, ended: TrialEnded) -> Script[None]:
        settings = trial.settings
        if foraging_of(settings).leave is not None and not stage.block_is_over:
            return
        if ended.restart and not stage.block_is_over:
            yield from hold(stage, page(settings, settings.texts.restart), foraging_of(settings).retry_s)
        elif ended.status == "complete" and ended.score is not None:
            summary = fill(settings.texts.summary, score=ended.score, total=stage.total_score)
            yield from hold(
                stage, page(settings, summary, hint=stage.progress_hint), foraging_of(settings).summary_s
            )

    def assets(self, trial: Any) -> Iterable[Element]:
        """The first array holds all that no change brings. The digits are those of any score."""
        look = trial.settings.look
        elements: list[Element] = []
        for screen in screens_of_trial(self, trial):
            elements += screen.elements
            if screen.timed:
                break
        digits = [Number(_EVERY_GLYPH, 0, 0, look.text_px, colour) for colour in (look.ink, look.warning)]
        return [*elements, *digits, *_items_to_come(trial)]

    def load_again(self, protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Stimuli:
        return loading.find_items_again(protocol, catalogue, search)

    def stimuli_dealt(self, block: BlockPlan, catalogue: Catalogue) -> Collection[str]:
        names = {name for each in block.dealt for name in (*each.targets, *each.distractors, *each.foils)}
        if any(foraging_of(cell.settings).draws_items for cell in block.design.cells):
            names |= {picture.name for picture in catalogue.pictures}
        return names

    def rows(self, log: TrialLog) -> Mapping[str, list[Row]]:
        return foraging_rows(log)

    def block_rows(self, record: Outcome) -> Mapping[str, list[Row]]:
        return {"recognition": [structs.asdict(record)]} if isinstance(record, RecognitionAnswered) else {}

    def areas(self, log: TrialLog) -> Iterable[AreaShown]:
        return item_areas(log)


def _items_to_come(trial: ForagingTrial) -> Iterator[Scatter]:
    """Yield an array that holds each look that the trial's changes may bring."""
    foraging = foraging_of(trial.settings)
    record = trial.record
    if foraging.changes and record.square_px is not None:
        kinds = kinds_of_things(foraging, record)
        stage = Stage(trial.settings)
        looks = foreseen(
            stage, foraging.changes, kinds, record.first_states, trial.seed_of_changes, foraging.longest_s
        )
        yield Scatter(trial.size_px, record.square_px, tuple(looks), ((0, 0),) * len(looks))
