"""Recorded searches on the study's own scenes, and leading an agent along them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.agents.base import Agent, Move, SceneView
from gazeforage.agents.nnelm.lattice import CELL_PX, lattice_of
from gazeforage.experiment.analysis.decision_maps import Followed, map_of, paths_in_batches
from gazeforage.experiment.analysis.selection import TRIAL, complete_trials
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Box


def follow(study: Study, tables: Tables, agent: Agent, seed: int = 0) -> Iterator[Followed]:
    """Yield every search that has fixations, in the order of `tables.trials`."""
    scenes = {scene.name: scene for scene in study.catalogue.scenes}
    searcher = agent.playing("search")
    for paths in paths_in_batches(study, on_study_scenes(study, tables), searcher, seed):
        views = [_scene_view(searcher, scenes[path.trial.scene], path.common) for path in paths]
        maps = _search_maps(searcher, views, [path.fixations_px for path in paths])
        for (trial, fixations_px, _), view, own in zip(paths, views, maps, strict=True):
            x_px, y_px = trial.response_x_px, trial.response_y_px
            is_on_scene = 0 <= x_px <= trial.width_px and 0 <= y_px <= trial.height_px
            yield Followed(
                participant=trial.participant,
                trial=trial.trial,
                fixations_px=fixations_px,
                maps=np.array(own, dtype=float),
                view=view,
                lattice=lattice_of(view.size_px),
                scene=trial.scene,
                response_px=(x_px, y_px) if is_on_scene else None,
            )


def _scene_view(agent: Agent, scene: Scene, common: dict[str, Any]) -> SceneView:
    keys = {kind: key_of(kind, scene.name) for kind in ("scene", "cue")}
    view = SceneView(scene=keys["scene"], cue=keys["cue"], size_px=scene.size_px, **common)
    if agent.oracle_informed:
        view.truth = lambda: scene.target
    return view


def _search_maps(
    agent: Agent, views: Sequence[SceneView], paths: Sequence[NDArray[np.float64]]
) -> list[list[NDArray[np.floating]]]:
    maps: list[list[NDArray[np.floating]]] = [[] for _ in views]
    for step in range(max(map(len, paths))):
        going = [n for n, path in enumerate(paths) if step < len(path)]
        for n in going:
            x_px, y_px = paths[n][step].tolist()
            views[n].fixations.append((x_px, y_px))
        for n, move in zip(going, agent.search([views[n] for n in going]), strict=True):
            maps[n].append(map_of(agent, move))
            assert isinstance(move, Move)
            views[n].time_s += move.wait_s + move.saccade_s + move.dwell_s
    return maps


def searches_to_score(study: Study, tables: Tables) -> Tables:
    return grid_paths(on_study_scenes(study, complete_trials(tables, "search")))


def on_study_scenes(study: Study, tables: Tables) -> Tables:
    """Return tables whose searches use the study's scene names and pixels.

    Searches of other scenes are left out with a warning. A name may differ in its folder and extension.
    """
    searched = tables.trials["task"] == "search"
    scenes = _scenes_named(study, tables.trials.loc[searched, "scene"].unique().tolist())
    trials = tables.trials[~searched | tables.trials["scene"].isin(scenes)].copy()
    fixations = tables.fixations.merge(trials[TRIAL])
    ours = pd.DataFrame(
        [
            (scene.name, *scene.size_px, *(scene.target.centre if scene.target else (None, None)))
            for scene in scenes.values()
        ],
        index=list(scenes),
        columns=["name", "width", "height", "x", "y"],
    )
    ours = ours.reindex(trials["scene"].astype(object)).set_axis(trials.index)
    for axis, side in (("x", "width"), ("y", "height")):
        scale = (ours[side].astype(float) / trials[f"{side}_px"].astype(float)).fillna(1.0)
        fixations[f"{axis}_px"] *= fixations[TRIAL].merge(trials[TRIAL].assign(scale=scale), how="left")[
            "scale"
        ]
        for name in (f"target_{axis}_px", f"response_{axis}_px", f"start_{axis}_px"):
            trials[name] *= scale
        for name in (f"{side}_px", f"target_{side}_px"):
            trials[name] = (trials[name] * scale).round().astype("Int64")
        misplaced = abs(trials[f"target_{axis}_px"] - ours[axis].astype(float)) > CELL_PX / 2
        if misplaced.any():
            raise GazeforageError(
                f"The target of {trials.loc[misplaced, 'scene'].iloc[0]} is not where the study has it. "
                "Name the study whose scenes and targets these people searched."
            )
    trials = trials.assign(radius_px=trials["radius_px"] * scale, scene=ours["name"].astype("string"))
    return replace(tables, trials=trials, fixations=fixations)


def _scenes_named(study: Study, names: Sequence[str]) -> dict[str, Scene]:
    known = {PurePath(scene.name).stem: scene for scene in reversed(study.catalogue.scenes)}
    known |= {scene.name: scene for scene in study.catalogue.scenes}
    scenes = {}
    for name in names:
        scene = known.get(name) or known.get(PurePath(name).stem)
        if scene is not None:
            scenes[name] = scene
    if missing := [name for name in names if name not in scenes]:
        if not scenes:
            raise GazeforageError(
                f"The study has none of the scenes that were searched, such as {missing[0]}."
                f"{closest(missing[0], known)} Make a study of them with gazeforage init --scenes."
            )
        logging.getLogger(__name__).warning(
            "Left out: searches of %d scenes that the study lacks, such as %s.", len(missing), missing[0]
        )
    return scenes


def grid_paths(tables: Tables) -> Tables:
    """Return searches as the ViSioNS benchmark scores them, on cells of 32 px.

    Of consecutive fixations in one cell the first is kept, and a path stops at its first target cell.
    """
    trials = tables.trials[tables.trials["task"] == "search"]
    fixations = tables.fixations.dropna(subset=["x_px", "y_px"])
    places, rows_of = fixations[["x_px", "y_px"]].to_numpy().tolist(), fixations.groupby(TRIAL).indices
    kept = []
    trial: Any
    for trial in trials.itertuples():
        lattice = lattice_of((int(trial.width_px), int(trial.height_px)))
        width, height = int(trial.target_width_px), int(trial.target_height_px)
        box = Box(round(trial.target_x_px - width / 2), round(trial.target_y_px - height / 2), width, height)
        on_target, previous = lattice.covering(box), None
        for row in rows_of.get((trial.participant, trial.trial), ()):
            cell = lattice.locate(*places[row])
            if cell != previous:
                kept.append(row)
            if on_target[cell]:
                break
            previous = cell
    fixations = fixations.iloc[np.array(kept, dtype=int)].reset_index(drop=True)
    return replace(tables, trials=trials, fixations=fixations)
