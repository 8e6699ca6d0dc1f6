"""Search as a `Task`."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar

from msgspec import structs

from gazeforage.protocols.planning.columns import Column, Row
from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.durations import Duration
from gazeforage.protocols.planning.task import BlockPlan, Dealer, Extent, SaccadeUse, Summary, Task
from gazeforage.protocols.play.areas import AreaShown, areas_of_scene
from gazeforage.protocols.play.outcomes import Outcome, TrialEnded
from gazeforage.protocols.play.stage import Script, Stage
from gazeforage.protocols.play.trial import TrialLog, TrialSpec
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.items.change_accounts import change_rows
from gazeforage.protocols.tasks.items.memorisation import RecognitionAnswered, RecognitionSkipped
from gazeforage.protocols.tasks.search.arrays.dealing import DealtArray, deal_arrays
from gazeforage.protocols.tasks.search.arrays.describing import (
    answer_clocks,
    array_extents,
    array_label,
    array_sizes_px,
)
from gazeforage.protocols.tasks.search.arrays.drawing import ArrayTrial, with_array
from gazeforage.protocols.tasks.search.arrays.history import item_areas, layout_rows
from gazeforage.protocols.tasks.search.arrays.playing import every_look
from gazeforage.protocols.tasks.search.arrays.recipe import recipe_of
from gazeforage.protocols.tasks.search.checks import (
    answer_faults,
    answer_notes,
    block_faults,
    can_be_scored,
    faults_of,
    refuse_unfit_scenes,
    scenes_for,
    use_of_gaze,
    use_of_saccades,
    uses_spare_scenes,
)
from gazeforage.protocols.tasks.search.drawing import SearchTrial, cue_boxes, cues_of, room_for, with_scene
from gazeforage.protocols.tasks.search.feedback import give_feedback
from gazeforage.protocols.tasks.search.instructions import instructions_for
from gazeforage.protocols.tasks.search.loading import find_stimuli_again, load_stimuli
from gazeforage.protocols.tasks.search.methods import durations_of, methods_of
from gazeforage.protocols.tasks.search.openings import opening_of
from gazeforage.protocols.tasks.search.records import RECORDS
from gazeforage.protocols.tasks.search.rows import TABLES, saccade_cells, search_row
from gazeforage.protocols.tasks.search.rules import SearchRules
from gazeforage.protocols.tasks.search.scenes.dealing import deal_searches
from gazeforage.protocols.tasks.search.scenes.random_dealing import deal_searches_at_random
from gazeforage.protocols.tasks.search.scenes.table_columns import cells_with_scenes
from gazeforage.protocols.tasks.search.scenes.uncued import add_opening, deal_learned_scenes
from gazeforage.protocols.tasks.search.screens import SearchScreens
from gazeforage.protocols.tasks.search.settings import SearchSettings, search_of
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.gallery import Stimuli
from gazeforage.stimuli.scenes.clutter import is_learned
from gazeforage.stimuli.scenes.finding import PictureSearch
from gazeforage.stimuli.screen import Element, Screen

# What people take, for the estimate of a session's length.
_DOT_S = 0.5
_SEARCH_S = {"budget": 2.0, "free": 5.0, "array": 1.2}
_REPORT_S = 1.5
_LEARNING_S = 3.0
"""For each thing that a block opens with."""


def _trial_s(search: SearchSettings) -> float:
    search_s = _SEARCH_S["budget" if search.budgets else "array" if search.array else "free"]
    search_s += max((change.when.time_s or 0 for change in search.changes if change.set.visible), default=0)
    before_s = (search.preview_s or 0) + _DOT_S
    if search.is_cued:
        before_s += search.cue_s
    after_s = _REPORT_S * len(search.reports)
    if search.feedback:
        after_s += 2 * search.feedback_s
    elif search.points:
        after_s += search.feedback_s
    return before_s + min(search_s, search.time_limit_s or search_s) + after_s


def _screens_of(trial: Any) -> SearchScreens:
    stage = Stage(trial.settings)
    stage.use(trial.settings, trial.size_px)
    return SearchScreens(stage, trial)


class Search(Task):
    """Find a target in a scene or an array. By default that vanishes early, and its place is reported."""

    name = "search"
    Settings = SearchSettings
    records = (*RECORDS, RecognitionAnswered, RecognitionSkipped)
    dealt_settings = (
        *("condition", "order", "dealing", "spare_scenes", "budgets", "absent_share", "odd_absent_trial"),
        *("memory_set", "learn", "foils", "cue", "array.recurs"),
    )
    tables: ClassVar[Mapping[str, tuple[Column, ...]]] = TABLES

    def load(self, folder: Path, protocol: Protocol) -> Stimuli:
        return load_stimuli(folder, protocol)

    def conditions(self, protocol: Protocol, catalogue: Catalogue) -> Collection[str]:
        return {scene.condition for scene in catalogue.scenes if scene.condition}

    def check(self, cell: Cell) -> Iterator[SettingError]:
        return faults_of(cell)

    def check_with_stimuli(self, block: BlockDesign, catalogue: Catalogue) -> Iterator[SettingError]:
        yield from block_faults(block)
        yield from answer_faults(block, catalogue.scenes)

    def cells_with_stimuli(self, protocol: Protocol, cell: Cell, catalogue: Catalogue) -> Iterator[Cell]:
        return cells_with_scenes(protocol, cell, catalogue)

    def has_points(self, settings: TrialSettings) -> bool:
        return search_of(settings).points is not None

    def empty_columns(self, settings: TrialSettings) -> Collection[str]:
        return () if can_be_scored(search_of(settings)) else ("correct", "late")

    def sounds(self, settings: TrialSettings) -> Collection[str]:
        return super().sounds(settings) if can_be_scored(search_of(settings)) else ()

    def durations(self, settings: TrialSettings) -> Iterator[Duration]:
        return durations_of(search_of(settings))

    def methods(self, settings: TrialSettings, catalogue: Catalogue, distance_px: float) -> list[str]:
        return methods_of(settings, catalogue.scenes, distance_px)

    def use_of_gaze(self, settings: TrialSettings, catalogue: Catalogue) -> str | None:
        return use_of_gaze(search_of(settings), catalogue.scenes)

    def use_of_saccades(self, settings: TrialSettings, catalogue: Catalogue) -> SaccadeUse | None:
        return use_of_saccades(search_of(settings), catalogue.scenes)

    def item_px(self, settings: TrialSettings) -> int | None:
        """Only where gaze decides something."""
        search = search_of(settings)
        is_by_gaze = search.stop_on_target or any(change.when.gaze_on for change in search.changes)
        return search.array.side_px + 2 * search.target_margin_px if search.array and is_by_gaze else None

    def extents(self, settings: TrialSettings, catalogue: Catalogue) -> Iterator[Extent]:
        search = search_of(settings)
        if search.array is not None:
            yield from array_extents(recipe_of(settings))
        for scene in scenes_for(search, catalogue.scenes):
            yield Extent(scene.name, scene.size_px, "search.fit_within_px")
            if pictures := [cue for cue in cues_of(search, scene) if search.is_cued and cue.key is not None]:
                boxes = cue_boxes(pictures, search.cue_scale, scene.size_px)
                yield Extent(f"the cue of {scene.name}", room_for(boxes), "search.cue_scale")

    def deal(self, blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
        of_arrays = [block for block in blocks if search_of(block.cells[0].settings).array is not None]
        plans = deal_arrays(of_arrays, dealer) + deal_learned_scenes(blocks, dealer)
        dealt = {plan.design.index for plan in plans}
        if of_scenes := [block for block in blocks if block.index not in dealt]:
            scenes = tuple(scene for scene in dealer.catalogue.scenes if not is_learned(scene))
            for plan in self._deal_scenes(of_scenes, replace(dealer, catalogue=Catalogue(scenes=scenes))):
                add_opening(plan, dealer)
                plans.append(plan)
        for plan in plans if dealer.slot == 1 else ():
            plan.notes = [*plan.notes, *answer_notes(plan.design.cells, dealer.catalogue.scenes)]
        return sorted(plans, key=lambda plan: plan.design.index)

    def _deal_scenes(self, blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
        for block in blocks:
            if block.entry.practice and block.entry.trials is None:
                message = "a practice block of search needs a number of trials."
                raise SettingError(message, place=("blocks", block.source))
            has_only_spare = all(search_of(cell.settings).spare_scenes for cell in block.cells)
            if uses_spare_scenes(block) and not (block.entry.practice and has_only_spare):
                message = "`spare_scenes` is for all the trials of a block with `practice: true`."
                raise SettingError(message, place=("blocks", block.source))
            for cell in block.cells if dealer.slot == 1 else ():
                refuse_unfit_scenes(cell, dealer.catalogue.scenes)
        if any(search_of(cell.settings).dealing == "random" for block in blocks for cell in block.cells):
            return deal_searches_at_random(blocks, dealer)
        plans = []
        for spare in dict.fromkeys(map(uses_spare_scenes, blocks)):
            scenes = tuple(scene for scene in dealer.catalogue.scenes if scene.is_spare == spare)
            own = [block for block in blocks if uses_spare_scenes(block) == spare]
            plans += deal_searches(own, replace(dealer, catalogue=Catalogue(scenes=scenes)))
        return plans

    def draw(self, trial: TrialSpec) -> SearchTrial:
        return with_array(trial) if isinstance(trial.dealt, DealtArray) else with_scene(trial)

    def describe(self, block: BlockPlan, catalogue: Catalogue) -> Summary:
        cells = [search_of(cell.settings) for cell in block.design.cells]
        if cells[0].array is None:
            label = " or ".join(dict.fromkeys(settings.condition or "any" for settings in cells)) + " scenes"
            sizes_px: dict[str, list[tuple[int, ...]]] = {
                "scene": [scene.size_px for scene in catalogue.scenes],
                "target": [scene.target[2:] for scene in catalogue.scenes if scene.target],
            }
        else:
            label = array_label(block.design.cells)
            sizes_px = array_sizes_px(block.design.cells)
        sizes_px["window radius"] = [(settings.window.radius_px,) for settings in cells if settings.window]
        sizes_px["target margin"] = [(settings.target_margin_px,) for settings in cells]
        opening = block.dealt[0].opening if block.dealt else None
        opening_s = 0 if opening is None else _LEARNING_S * len(opening.sought)
        return Summary(label, fmean(map(_trial_s, cells)), opening_s, sizes_px)

    def totals(self, blocks: Sequence[BlockPlan]) -> list[str]:
        dealt = [each for block in blocks for each in block.dealt]
        lines = []
        if budgets := sorted(Counter(each.budget for each in dealt if each.budget).items()):
            lines.append(
                "trials at each saccade budget: " + ", ".join(f"{n} at {budget}" for budget, n in budgets)
            )
        if n_absent := sum(each.has_no_target for each in dealt):
            lines.append(f"trials with no target: {n_absent} of {len(dealt)}")
        return lines + answer_clocks([cell for block in blocks for cell in block.design.cells])

    def screens(self, trial: TrialSpec) -> Iterator[Screen]:
        """Every scene's words are read, since any participant may meet them."""
        if opening := opening_of(Stage(trial.settings), trial):
            yield from opening.screens()
        screens = _screens_of(trial)
        yield from screens.of_the_trial()
        yield from screens.of_the_feedback()
        for scene in scenes_for(search_of(trial.settings), trial.catalogue.scenes):
            cues = cues_of(search_of(trial.settings), scene)
            if scene.cue_words and cues[0].is_a_word and search_of(trial.settings).is_cued:
                yield _screens_of(SearchTrial(**trial.changed(cues=cues, size_px=scene.size_px))).cue()

    def instructions(self, block: BlockPlan) -> str:
        return instructions_for(block)

    def before_trial(self, stage: Stage, trial: TrialSpec, previous: TrialSpec | None) -> Script[None]:
        if previous is None and (opening := opening_of(stage, trial)):
            yield from opening.run()

    def rules(self, stage: Stage, trial: Any) -> SearchRules:
        return SearchRules(stage, trial)

    def after_trial(self, stage: Stage, trial: Any, ended: TrialEnded) -> Script[None]:
        search = search_of(trial.settings)
        if (search.feedback or search.points) and ended.status == "complete":
            yield from give_feedback(stage, trial, ended)

    def assets(self, trial: TrialSpec) -> Iterable[Element]:
        screens = _screens_of(trial)
        elements = [each for screen in screens.of_the_trial() for each in screen.elements]
        if isinstance(trial, ArrayTrial) and search_of(trial.settings).changes:
            elements.append(every_look(trial))
        return dict.fromkeys(elements)

    def load_again(self, protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Stimuli:
        return find_stimuli_again(protocol, catalogue, search)

    def stimuli_dealt(self, block: BlockPlan, catalogue: Catalogue) -> Collection[str]:
        if block.dealt and isinstance(block.dealt[0], DealtArray):
            return [picture.name for picture in catalogue.pictures]
        return {each.scene.name for each in block.dealt}

    def rows(self, log: TrialLog) -> Mapping[str, list[Row]]:
        rows = {"trials": [search_row(log)], "saccades": saccade_cells(log)}
        if log.started.array is not None and "layouts" in log.tables:
            rows["layouts"] = list(layout_rows(log))
        if "changes" in log.tables:
            rows["changes"] = change_rows(log, search_of(log.settings).changes)
        return rows

    def block_rows(self, record: Outcome) -> Mapping[str, list[Row]]:
        return {"recognition": [structs.asdict(record)]} if isinstance(record, RecognitionAnswered) else {}

    def carried(self, log: TrialLog) -> Mapping[str, str]:
        return {} if log.started.array else log.catalogue.scene_named(log.started.scene).extra

    def areas(self, log: TrialLog) -> Iterable[AreaShown]:
        started = log.started
        if started.array is not None:
            return item_areas(log)
        scene = log.catalogue.scene_named(started.scene)
        return areas_of_scene(scene, log.catalogue, has_target=not started.absent)
