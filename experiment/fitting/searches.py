"""People's searches as the fit reads them, and what the other people did in the same scene."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from gazeforage.agents.base import px_per_deg
from gazeforage.agents.nnelm.fitted.parameters import PX_PER_DEG, report_terms
from gazeforage.agents.nnelm.fitted.readout import Crowd, Steady, scale_of, steady_maps, with_crowd
from gazeforage.agents.nnelm.lattice import Lattice, Map
from gazeforage.experiment.analysis.decision_maps import load_player
from gazeforage.experiment.analysis.selection import TRIAL
from gazeforage.experiment.analysis.tasks.search.paths import follow
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.geometry import Box, Point
from gazeforage.stimuli.progress import progress_bar

_PRIOR_REPORTS = 2
"""A scene's ease is judged as if so many more people had done as well as their budgets predict."""


class RecordedSearch(NamedTuple):
    person: str
    keys: tuple[str, str]
    """Of the scene and the cue, in the gallery."""
    scene: Steady
    target: Box
    path: list[Point]
    durations_s: list[float]
    """NaN where one is unknown, or was cut short by the display."""
    gains: Map
    """nnELM's decision map after each fixation."""
    posterior: Map
    found: bool
    row: Any
    """Of `trials`."""

    @property
    def click_px(self) -> Point | None:
        click_px = (float(self.row.response_x_px), float(self.row.response_y_px))
        return None if math.isnan(sum(click_px)) else click_px

    @property
    def is_right(self) -> bool:
        """As in the paper, a click is right within the target's longer side of its centre."""
        reach_px = max(self.target.width, self.target.height)
        return self.click_px is not None and math.dist(self.click_px, self.target.centre) <= reach_px

    @property
    def report_terms(self) -> dict[str, float]:
        n_saccades = len(self.path) - 1
        return report_terms(
            found=self.found, n_saccades=n_saccades, n_earlier_trials=self.row.n_earlier, ease=self.scene.ease
        )


def cell_of(lattice: Lattice, at_px: Point) -> int:
    row, column = lattice.locate(*at_px)
    return row * lattice.columns + column


def read_searches(
    study: Study, tables: Tables, device: str, options: Mapping[str, Any]
) -> list[RecordedSearch]:
    """Lead nnELM along each search, as far as its budget or its target."""
    margin_px = search_of(study.protocol).target_margin_px
    tables = _until_the_end(tables, margin_px)
    agent = load_player("nnelm", study, "search", device, options)
    agent.prepare()
    rows: dict[Any, Any] = {(row.participant, row.trial): row for row in tables.trials.itertuples()}
    fixations = tables.fixations
    durations_s = fixations["duration_s"].mask(fixations["clipped"].fillna(False)).to_numpy(float)
    rows_of = fixations.groupby(TRIAL).indices
    on_this_rig = px_per_deg(study.rig.distance_px)
    searches = []
    with progress_bar("Following the searches", len(rows)) as advance:
        for followed in follow(study, tables, agent):
            view, key = followed.view, followed[:2]
            searches.append(
                RecordedSearch(
                    followed.participant,
                    (view.scene, view.cue),
                    steady_maps(view.memory.maps, scale_of(view.size_px, on_this_rig, PX_PER_DEG)),
                    view.truth(),
                    view.fixations,
                    durations_s[rows_of[key]].tolist(),
                    followed.maps.astype(np.float32),
                    view.memory.posterior,
                    any(view.truth().contains(*at_px, margin_px) for at_px in view.fixations[1:]),
                    rows[key],
                )
            )
            advance(1)
    return searches


def _until_the_end(tables: Tables, margin_px: int) -> Tables:
    trials = tables.trials.sort_values(TRIAL)
    trials = trials.assign(n_earlier=trials.groupby("participant").cumcount())
    fixations = tables.fixations.dropna(subset=["x_px", "y_px"]).reset_index(drop=True)
    own = fixations[TRIAL].merge(trials, how="left")
    number = fixations.groupby(TRIAL).cumcount()
    is_on_target = number > 0
    for axis, side in (("x", "width"), ("y", "height")):
        offset_px = abs(fixations[f"{axis}_px"] - own[f"target_{axis}_px"])
        is_on_target &= offset_px < own[f"target_{side}_px"].astype(float) / 2 + margin_px
    n_finds = is_on_target.astype(int).groupby([fixations[key] for key in TRIAL]).cumsum()
    is_after = (n_finds > is_on_target) | fixations["lingering"].fillna(False)
    is_after |= number > own["max_saccades"].astype(float)
    return replace(tables, trials=trials, fixations=fixations[~is_after].reset_index(drop=True))


class Crowds:
    def __init__(self, searches: Sequence[RecordedSearch]) -> None:
        self._of_scene: dict[tuple[str, str], list[RecordedSearch]] = {}
        for search in searches:
            self._of_scene.setdefault(search.keys, []).append(search)
        rights = pd.DataFrame(
            [(str(s.row.max_saccades), s.is_right) for s in searches if s.click_px],
            columns=["budget", "right"],
        )
        self._usual = rights.groupby("budget")["right"].mean().clip(0.05, 0.95).to_dict()

    def of_all(self) -> dict[tuple[str, str], Crowd]:
        return {keys: self._crowd(searches) for keys, searches in self._of_scene.items()}

    def as_others_did(self, search: RecordedSearch) -> RecordedSearch:
        """Return a search with the maps of everyone else. Its own would predict it too well."""
        others = [other for other in self._of_scene[search.keys] if other.person != search.person]
        return search._replace(scene=with_crowd(search.scene, self._crowd(others)))

    def _crowd(self, searches: Sequence[RecordedSearch]) -> Crowd:
        paths = [[cell_of(search.scene.lattice, at_px) for at_px in search.path[1:]] for search in searches]
        clicked = [(search, click_px) for search in searches if (click_px := search.click_px)]
        ease = 0.0
        if clicked:
            usual = np.mean([self._usual[str(search.row.max_saccades)] for search, _ in clicked])
            n_right = sum(search.is_right for search, _ in clicked) + _PRIOR_REPORTS * usual
            ease = float(logit(n_right / (len(clicked) + _PRIOR_REPORTS)) - logit(usual))
        return Crowd(
            looks=sorted(cell for path in paths for cell in path),
            first_looks=sorted(path[0] for path in paths if path),
            guesses=sorted(cell_of(s.scene.lattice, click_px) for s, click_px in clicked if not s.is_right),
            ease=round(ease, 3),
        )
