"""Lead an agent along recorded fixations, and collect its decision map after each."""

import logging
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.agents.base import Agent, ArrayView, Move, SceneView
from gazeforage.agents.nnelm.lattice import CELL_PX, lattice_of
from gazeforage.agents.refusals import refuse_what_cannot_be_followed
from gazeforage.agents.registry import load_agent
from gazeforage.experiment.analysis.forage_paths import ForagePath, ForagePaths
from gazeforage.experiment.analysis.planned import PlannedSettings
from gazeforage.experiment.records.tables.frames import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.randomness import Stream, stream_rng
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Box

KEYS = ["participant", "trial"]
_BATCH = 64


class Followed(NamedTuple):
    """One trial. `maps[i]` is the agent's preference for the next fixation, after `fixations_px[i]`."""

    participant: str
    trial: int
    fixations_px: NDArray[np.float64]
    maps: NDArray[np.float64]
    view: Any
    """The agent's view after the last fixation."""


def load_player(name: str, study: Study, task: str, device: str, options: Mapping[str, Any] | None) -> Agent:
    """Return an agent for one of a study's tasks, so that nothing is loaded for the other."""
    blocks = tuple(block for block in study.protocol.blocks if block.task == task)
    if not blocks:
        raise GazeforageError(
            f"{study.folder} has no {task} block. Name the study in which the trials were run."
        )
    protocol = study.protocol.model_copy(update={"blocks": blocks})
    refuse_what_cannot_be_followed(protocol, study.catalogue.scenes)
    return load_agent(name, protocol, study.gallery, device, options, scenes=study.catalogue.scenes)


def follow(study: Study, tables: Tables, agent: Agent, *, seed: int = 0) -> Iterator[Followed]:
    """Yield every trial that has fixations, in the order of `tables.trials`.

    Foraging trials need the layouts table. A trial's noise depends on nothing but its participant, its
    number and the seed.
    """
    tables = on_study_scenes(study, tables)
    fixations = tables.fixations.dropna(subset=["x_px", "y_px"])
    places, rows_of = fixations[["x_px", "y_px"]].to_numpy(float), fixations.groupby(KEYS).indices
    scenes = {scene.name: scene for scene in study.catalogue.scenes}
    settings_of = PlannedSettings(study, tables)
    forage_paths = ForagePaths(tables)
    trials: Iterator[Any] = (t for t in tables.trials.itertuples() if (t.participant, t.trial) in rows_of)
    while batch := list(islice(trials, _BATCH)):
        paths = [places[rows_of[trial.participant, trial.trial]] for trial in batch]
        commons = [
            common_fields(agent.playing(trial.task), trial, settings_of(trial), seed) for trial in batch
        ]
        searches = {
            n: _scene_view(agent, scenes[trial.scene], commons[n])
            for n, trial in enumerate(batch)
            if trial.task == "search"
        }
        forages = {
            n: forage_paths.of(trial, commons[n]["settings"].foraging)
            for n, trial in enumerate(batch)
            if n not in searches
        }
        maps: dict[int, list[NDArray[np.floating]]] = {}
        views: dict[int, Any] = dict(searches)
        if searches:
            maps |= _search_maps(agent.playing("search"), searches, paths)
        if forages:
            forager = agent.playing("foraging")
            arrays = {n: _array_view(forager, path, commons[n]) for n, path in forages.items()}
            maps |= _forage_maps(forager, arrays, forages)
            views |= arrays
        for n, trial in enumerate(batch):
            yield Followed(trial.participant, trial.trial, paths[n], np.array(maps[n], dtype=float), views[n])


def complete_trials(tables: Tables, task: str) -> Tables:
    """Return the complete trials of one task, practice left out."""
    trials = tables.trials
    trials = trials[
        (trials["task"] == task) & (trials["status"] == "complete") & ~trials["practice"].fillna(False)
    ]
    own = {
        name: getattr(tables, name).merge(trials[KEYS])
        for name in ("fixations", "clicks", "targets", "layouts")
    }
    return replace(tables, trials=trials.reset_index(drop=True), **own)


def on_study_scenes(study: Study, tables: Tables) -> Tables:
    """Return tables whose searches use the study's scene names and pixels.

    Searches of other scenes are left out with a warning. A name may differ in its folder and extension.
    """
    searched = tables.trials["task"] == "search"
    scenes = _scenes_named(study, tables.trials.loc[searched, "scene"].unique().tolist())
    trials = tables.trials[~searched | tables.trials["scene"].isin(scenes)].copy()
    fixations = tables.fixations.merge(trials[KEYS])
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
        fixations[f"{axis}_px"] *= fixations[KEYS].merge(trials[KEYS].assign(scale=scale), how="left")[
            "scale"
        ]
        for name in (f"target_{axis}_px", f"response_{axis}_px", f"start_{axis}_px"):
            trials[name] *= scale
        for name in (f"{side}_px", f"target_{side}_px"):
            trials[name] = (trials[name] * scale).round().astype("Int64")
        if (misplaced := abs(trials[f"target_{axis}_px"] - ours[axis].astype(float)) > CELL_PX / 2).any():
            raise GazeforageError(
                f"The target of {trials.loc[misplaced, 'scene'].iloc[0]} is not where the study has it. "
                "Name the study whose scenes and targets these people searched."
            )
    trials = trials.assign(radius_px=trials["radius_px"] * scale, scene=ours["name"].astype("string"))
    return replace(tables, trials=trials, fixations=fixations)


def _scenes_named(study: Study, names: Sequence[str]) -> dict[str, Scene]:
    known = {PurePath(scene.name).stem: scene for scene in reversed(study.catalogue.scenes)}
    known |= {scene.name: scene for scene in study.catalogue.scenes}
    scenes = {name: scene for name in names if (scene := known.get(name) or known.get(PurePath(name).stem))}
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
    places, rows_of = fixations[["x_px", "y_px"]].to_numpy().tolist(), fixations.groupby(KEYS).indices
    kept = []
    trial: Any
    for trial in trials.itertuples():
        lattice = lattice_of((int(trial.width_px), int(trial.height_px)))
        width, height = int(trial.target_width_px), int(trial.target_height_px)
        box = Box(round(trial.target_x_px - width / 2), round(trial.target_y_px - height / 2), width, height)
        on_target, previous = lattice.covering(box), None
        for row in rows_of.get((trial.participant, trial.trial), ()):
            if (cell := lattice.locate(*places[row])) != previous:
                kept.append(row)
            if on_target[previous := cell]:
                break
    fixations = fixations.iloc[np.array(kept, dtype=int)].reset_index(drop=True)
    return replace(tables, trials=trials, fixations=fixations)


def common_fields(agent: Agent, trial: Any, settings: TrialSettings, seed: int) -> dict[str, Any]:
    """Return what every view of a recorded trial begins with."""
    who = zlib.crc32(trial.participant.encode())
    return {
        "rng": stream_rng(seed, Stream.AGENT, who, trial.trial),
        "traits": agent.draw_traits(stream_rng(seed, Stream.TRAITS, who)),
        "fixations": [],
        "n_earlier_trials": trial.trial - 1,
        "settings": settings,
        "wants_map": True,
    }


def _scene_view(agent: Agent, scene: Scene, common: dict[str, Any]) -> SceneView:
    keys = {kind: key_of(kind, scene.name) for kind in ("scene", "cue")}
    view = SceneView(scene=keys["scene"], cue=keys["cue"], size_px=scene.size_px, **common)
    if agent.playing("search").oracle_informed:
        view.truth = lambda: scene.target
    return view


def _map_of(agent: Agent, move: object) -> NDArray[np.floating]:
    if not isinstance(move, Move) or move.decision_map is None:
        raise GazeforageError(
            f"{type(agent).__name__} gives no decision map at this task. Name another agent."
        )
    return move.decision_map.copy()


def _search_maps(
    agent: Agent, views: dict[int, SceneView], paths: Sequence[NDArray[np.float64]]
) -> dict[int, list[NDArray[np.floating]]]:
    maps: dict[int, list[NDArray[np.floating]]] = {n: [] for n in views}
    while going := [n for n in views if len(maps[n]) < len(paths[n])]:
        for n in going:
            x_px, y_px = paths[n][len(maps[n])].tolist()
            views[n].fixations.append((x_px, y_px))
        for n, move in zip(going, agent.search([views[n] for n in going]), strict=True):
            maps[n].append(_map_of(agent, move))
            assert isinstance(move, Move)
            views[n].time_s += move.wait_s + move.saccade_s + move.dwell_s
    return maps


def _array_view(agent: Agent, path: ForagePath, common: dict[str, Any]) -> ArrayView:
    view = path.view(**common)
    keys = path.target_keys
    if agent.oracle_informed:
        view.truth = lambda: [keys.index(key) if key in keys else -1 for key in view.grid.cells]
    return view


def _forage_maps(
    agent: Agent, views: dict[int, ArrayView], paths: dict[int, ForagePath]
) -> dict[int, list[NDArray[np.floating]]]:
    """Show the agent the array as it stood at the end of each fixation."""
    maps: dict[int, list[NDArray[np.floating]]] = {n: [] for n in views}
    while going := [n for n in views if len(maps[n]) < len(paths[n].looks)]:
        for n in going:
            paths[n].show(views[n], len(maps[n]))
        for n, move in zip(going, agent.forage([views[n] for n in going]), strict=True):
            maps[n].append(_map_of(agent, move))
    return maps
