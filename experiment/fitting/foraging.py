"""The fit of foraging: `guided` on any design, and `vf-fitted` too on those that it plays."""

import logging
from pathlib import Path

from msgspec import Struct

from gazeforage.agents.guided.agent import GuidedOptions
from gazeforage.agents.guided.parameters import SECTION, SHIPPED_FILE, GuidedParameters, read_habits
from gazeforage.agents.out_of_range import range_of_design
from gazeforage.agents.playing.aspects import Viewing
from gazeforage.agents.ranges import RANGE_SECTION
from gazeforage.agents.refusals import CannotPlay
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.experiment.analysis.planned_settings import SettingsVary, with_its_one_setting
from gazeforage.experiment.analysis.tasks.foraging.read_wang import (
    read_foraging_clicks,
    read_saccade_sizes_deg,
)
from gazeforage.experiment.fitting.fitter import Fitter
from gazeforage.experiment.fitting.guided import SIMULATED, fit_guided, kinds_of
from gazeforage.experiment.fitting.leaving import fit_leaving, recorded_patches
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.stimuli.errors import needing_torch

_log = logging.getLogger(__name__)


class ForagingFitter(Fitter):
    sections = (SECTION, "foraging", f"foraging{RANGE_SECTION}")
    argument = "clicks"

    def read(self, folder: Path) -> Tables:
        return read_foraging_clicks(folder)

    def fit(self, tables: Tables) -> dict[str, Struct]:
        with needing_torch("A fit of foraging"):
            from gazeforage.experiment.fitting.vf import fit_vf

        saccades_deg = None
        if self.folder is not None and (self.folder / "saccades.csv").is_file():
            saccades_deg = read_saccade_sizes_deg(self.folder)
        sections: dict[str, Struct] = {SECTION: self._guided(tables)}
        viewing = Viewing(self.study.catalogue.scenes, self.study.gallery, self.study.rig.distance_px)
        sections[f"foraging{RANGE_SECTION}"] = range_of_design(self.study.protocol, "foraging", viewing)
        try:
            as_played = with_its_one_setting(self.study, "foraging")
            sections["foraging"] = fit_vf(
                as_played, tables, device=self.device, options=self.options, saccades_deg=saccades_deg
            )
        except (CannotPlay, SettingsVary) as refusal:
            _log.warning("Only guided is fitted, and not vf-fitted. %s", refusal.args[0])
        return sections

    def _guided(self, tables: Tables) -> GuidedParameters:
        own = {key: value for key, value in self.options.items() if key in BackboneOptions.model_fields}
        kinds = kinds_of(self.study, tables, GuidedOptions(**own), SIMULATED)
        shipped, _ = read_habits(SHIPPED_FILE)
        habits, tuned = fit_guided([kinds], shipped)
        leaving = fit_leaving(recorded_patches(tables), habits)
        return GuidedParameters(habits.model_dump() | leaving, [*tuned, *leaving])
