"""Interrupted search as a `Task`."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar

from gazeforage.protocols.columns import Column, Row
from gazeforage.protocols.design import BlockDesign
from gazeforage.protocols.schema import Protocol
from gazeforage.protocols.search.dealing import deal_searches
from gazeforage.protocols.search.dealing_v1 import deal_searches_at_random
from gazeforage.protocols.search.loading import load_searched_scenes
from gazeforage.protocols.search.records import RECORDS
from gazeforage.protocols.search.rows import TABLES, saccade_cells, search_row
from gazeforage.protocols.search.rules import SearchRules, SearchTrial, cue_box, with_scene
from gazeforage.protocols.search.settings import SearchSettings
from gazeforage.protocols.settings import SettingError
from gazeforage.protocols.stage import Stage
from gazeforage.protocols.task import BlockPlan, Dealer, Extent, Summary, Task
from gazeforage.protocols.trial import TrialLog, TrialSpec
from gazeforage.protocols.trial_settings import TrialSettings
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.gallery import Stimuli

_DOT_SEARCH_AND_REPORT_S = 5.5


class Search(Task):
    """The scene vanishes after a few saccades; report where the target was."""

    name = "search"
    Settings = SearchSettings
    records = RECORDS
    tables: ClassVar[Mapping[str, tuple[Column, ...]]] = TABLES
    measures = ("found", "n_saccades", "duration_s", "radius_px")

    def load(self, folder: Path, protocol: Protocol) -> Stimuli:
        return load_searched_scenes(folder, protocol)

    def conditions(self, protocol: Protocol, catalogue: Catalogue) -> Collection[str]:
        return {scene.condition for scene in catalogue.scenes if scene.condition}

    def extents(self, settings: TrialSettings, catalogue: Catalogue) -> Iterator[Extent]:
        for scene in catalogue.scenes:
            cue = cue_box(settings.search, scene)
            yield Extent(scene.name, scene.size_px, "search.fit_within_px")
            yield Extent(f"the cue of {scene.name}", (cue.width, cue.height), "search.cue_scale")

    def deal(self, blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
        for block in blocks:
            if block.entry.practice and block.entry.trials is None:
                message = "a practice block of search needs a number of trials."
                raise SettingError(message, place=("blocks", block.source))
        deal = deal_searches_at_random if dealer.protocol.version == 1 else deal_searches
        return deal(blocks, dealer)

    def draw(self, trial: TrialSpec) -> SearchTrial:
        return with_scene(trial)

    def describe(self, block: BlockPlan, catalogue: Catalogue) -> Summary:
        cells = [cell.settings.search for cell in block.design.cells]
        conditions = " or ".join(dict.fromkeys(settings.condition or "any" for settings in cells))
        return Summary(
            label=f"{conditions} scenes",
            trial_s=fmean(settings.cue_s for settings in cells) + _DOT_SEARCH_AND_REPORT_S,
            sizes_px={
                "scene": [scene.size_px for scene in catalogue.scenes],
                "target": [scene.target[2:] for scene in catalogue.scenes],
                "target margin": [(settings.target_margin_px,) for settings in cells],
            },
        )

    def totals(self, blocks: Sequence[BlockPlan]) -> list[str]:
        budgets = sorted(Counter(budget for block in blocks for _, budget in block.dealt).items())
        return [
            "trials at each saccade budget: " + ", ".join(f"{count} at {budget}" for budget, count in budgets)
        ]

    def instructions(self, block: BlockPlan) -> str:
        return block.design.settings.texts.search_instructions

    def rules(self, stage: Stage, trial: Any) -> SearchRules:
        return SearchRules(stage, trial)

    def rows(self, log: TrialLog) -> Mapping[str, list[Row]]:
        return {"trials": [search_row(log)], "saccades": saccade_cells(log)}

    def carried(self, log: TrialLog) -> Mapping[str, str]:
        return log.catalogue.scene_named(log.started.scene).extra
