"""Interrupted search as a `Task`."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar

from gazeforage.protocols.planning.columns import Column, Row
from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.durations import Duration
from gazeforage.protocols.planning.task import BlockPlan, Dealer, Extent, Summary, Task
from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.play.stage import Script, Stage
from gazeforage.protocols.play.trial import TrialLog, TrialSpec
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.search.checks import (
    answer_faults,
    answer_notes,
    faults_of,
    refuse_unfit_scenes,
    scenes_for,
    use_of_gaze,
    uses_spare_scenes,
)
from gazeforage.protocols.tasks.search.dealing import deal_searches
from gazeforage.protocols.tasks.search.drawing import SearchTrial, cue_boxes, cues_of, room_for, with_scene
from gazeforage.protocols.tasks.search.feedback import give_feedback
from gazeforage.protocols.tasks.search.instructions import instructions_for
from gazeforage.protocols.tasks.search.loading import find_scenes_again, load_searched_scenes
from gazeforage.protocols.tasks.search.methods import durations_of, methods_of
from gazeforage.protocols.tasks.search.random_dealing import deal_searches_at_random
from gazeforage.protocols.tasks.search.records import RECORDS
from gazeforage.protocols.tasks.search.rows import TABLES, saccade_cells, search_row
from gazeforage.protocols.tasks.search.rules import SearchRules
from gazeforage.protocols.tasks.search.screens import SearchScreens
from gazeforage.protocols.tasks.search.settings import SearchSettings, search_of
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.gallery import Stimuli
from gazeforage.stimuli.scenes.finding import PictureSearch
from gazeforage.stimuli.screen import Element, Screen

# What people take, for the estimate of a session's length.
_DOT_S = 0.5
_SEARCH_S = {"budget": 2.0, "free": 5.0}
_REPORT_S = 1.5


def _trial_s(search: SearchSettings) -> float:
    search_s = _SEARCH_S["budget" if search.budgets else "free"]
    after_s = _REPORT_S * len(search.reports)
    if search.feedback:
        after_s += 2 * search.feedback_s
    return (
        (search.preview_s or 0)
        + search.cue_s
        + _DOT_S
        + min(search_s, search.time_limit_s or search_s)
        + after_s
    )


def _screens_of(trial: Any) -> SearchScreens:
    stage = Stage(trial.settings)
    stage.use(trial.settings, trial.size_px)
    return SearchScreens(stage, trial)


class Search(Task):
    """The scene vanishes after a few saccades; report where the target was."""

    name = "search"
    Settings = SearchSettings
    records = RECORDS
    tables: ClassVar[Mapping[str, tuple[Column, ...]]] = TABLES

    def load(self, folder: Path, protocol: Protocol) -> Stimuli:
        return load_searched_scenes(folder, protocol)

    def conditions(self, protocol: Protocol, catalogue: Catalogue) -> Collection[str]:
        return {scene.condition for scene in catalogue.scenes if scene.condition}

    def check(self, cell: Cell) -> Iterator[SettingError]:
        return faults_of(cell)

    def check_with_stimuli(self, block: BlockDesign, catalogue: Catalogue) -> Iterator[SettingError]:
        return answer_faults(block, catalogue.scenes)

    def durations(self, settings: TrialSettings) -> Iterator[Duration]:
        return durations_of(search_of(settings))

    def methods(self, settings: TrialSettings, catalogue: Catalogue, distance_px: float) -> list[str]:
        return methods_of(search_of(settings), catalogue.scenes, distance_px)

    def use_of_gaze(self, settings: TrialSettings, catalogue: Catalogue) -> str | None:
        return use_of_gaze(search_of(settings), catalogue.scenes)

    def extents(self, settings: TrialSettings, catalogue: Catalogue) -> Iterator[Extent]:
        search = search_of(settings)
        for scene in scenes_for(search, catalogue.scenes):
            yield Extent(scene.name, scene.size_px, "search.fit_within_px")
            if pictures := [cue for cue in cues_of(search, scene) if cue.key is not None]:
                boxes = cue_boxes(pictures, search.cue_scale, scene.size_px)
                yield Extent(f"the cue of {scene.name}", room_for(boxes), "search.cue_scale")

    def deal(self, blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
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
        for plan in plans if dealer.slot == 1 else ():
            plan.notes = [*plan.notes, *answer_notes(plan.design.cells, dealer.catalogue.scenes)]
        return sorted(plans, key=lambda plan: plan.design.index)

    def draw(self, trial: TrialSpec) -> SearchTrial:
        return with_scene(trial)

    def describe(self, block: BlockPlan, catalogue: Catalogue) -> Summary:
        cells = [search_of(cell.settings) for cell in block.design.cells]
        conditions = " or ".join(dict.fromkeys(settings.condition or "any" for settings in cells))
        return Summary(
            label=f"{conditions} scenes",
            trial_s=fmean(map(_trial_s, cells)),
            sizes_px={
                "scene": [scene.size_px for scene in catalogue.scenes],
                "target": [scene.target[2:] for scene in catalogue.scenes if scene.target],
                "window radius": [(settings.window.radius_px,) for settings in cells if settings.window],
                "target margin": [(settings.target_margin_px,) for settings in cells],
            },
        )

    def totals(self, blocks: Sequence[BlockPlan]) -> list[str]:
        dealt = [each for block in blocks for each in block.dealt]
        lines = []
        if budgets := sorted(Counter(each.budget for each in dealt if each.budget).items()):
            lines.append(
                "trials at each saccade budget: " + ", ".join(f"{n} at {budget}" for budget, n in budgets)
            )
        if n_absent := sum(each.target is None for each in dealt):
            lines.append(f"trials with no target: {n_absent} of {len(dealt)}")
        return lines

    def screens(self, trial: TrialSpec) -> Iterator[Screen]:
        """Every scene's words are read, since any participant may meet them."""
        screens = _screens_of(trial)
        yield from screens.of_the_trial()
        yield from screens.of_the_feedback()
        for scene in scenes_for(search_of(trial.settings), trial.catalogue.scenes):
            cues = cues_of(search_of(trial.settings), scene)
            if scene.cue_words and cues[0].key is None:
                yield _screens_of(SearchTrial(**trial.changed(cues=cues, size_px=scene.size_px))).cue()

    def instructions(self, block: BlockPlan) -> str:
        return instructions_for(block)

    def rules(self, stage: Stage, trial: Any) -> SearchRules:
        return SearchRules(stage, trial)

    def after_trial(self, stage: Stage, trial: Any, ended: TrialEnded) -> Script[None]:
        if search_of(trial.settings).feedback and ended.status == "complete":
            yield from give_feedback(stage, trial)

    def assets(self, trial: TrialSpec) -> Iterable[Element]:
        return dict.fromkeys(each for screen in _screens_of(trial).of_the_trial() for each in screen.elements)

    def load_again(self, protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Stimuli:
        return find_scenes_again(protocol, catalogue, search)

    def stimuli_dealt(self, block: BlockPlan, catalogue: Catalogue) -> Collection[str]:
        return {each.scene.name for each in block.dealt}

    def rows(self, log: TrialLog) -> Mapping[str, list[Row]]:
        return {"trials": [search_row(log)], "saccades": saccade_cells(log)}

    def carried(self, log: TrialLog) -> Mapping[str, str]:
        return log.catalogue.scene_named(log.started.scene).extra
