"""How well an agent predicts each next fixation of people: the scores of the ViSioNS benchmark."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.agents.base import Agent
from gazeforage.agents.nnelm.lattice import Lattice, lattice_of
from gazeforage.experiment.analysis.following import (
    KEYS,
    complete_trials,
    follow,
    grid_paths,
    load_player,
    on_study_scenes,
)
from gazeforage.experiment.analysis.readers.visions import read_visions
from gazeforage.experiment.records.pictures import own_people
from gazeforage.experiment.records.sessions.folders import session_folders
from gazeforage.experiment.records.tables.frames import Tables
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.stimuli.errors import GazeforageError

SCORES = ("auc", "nss", "nss_unclipped", "ll", "ig")
_EPSILON = 2.2e-16
Array = NDArray[np.float64]


@dataclass(frozen=True)
class Evaluation:
    """`scores` has a row for each fixation that was predicted, and for each location click.

    `is_response` marks the clicks. `before_click` is 0 for a click and 1 for the last fixation.

    Attributes
    ----------
    agent, oracle_informed
        Whose predictions they are, and whether it was told where the target is.
    n_too_short
        How many trials had no second fixation to predict.
    """

    agent: str
    oracle_informed: bool
    scores: pd.DataFrame
    n_too_short: int
    """Searches that could not be scored, because the eyes never left the first cell."""

    def summary(self) -> dict[str, Any]:
        """Return the scores averaged within trials, then within scenes, then over scenes."""
        fixations = self.scores[~self.scores["is_response"]]
        summary = {
            "agent": self.agent,
            "oracle_informed": self.oracle_informed,
            **_averaged(fixations),
            "n_fixations": len(fixations),
            "n_too_short": self.n_too_short,
        }
        clicked = self.scores[self.scores.groupby(KEYS)["is_response"].transform("any")]
        if len(clicked):
            summary["with_click"] = _averaged(clicked)
            summary["by_position_before_click"] = [
                {"before_click": position, **_averaged(rows)}
                for position, rows in clicked.groupby("before_click")
            ]
        return summary


def evaluate(
    study: str | Path | Study,
    agent: str,
    scanpaths: str | Path | Tables | None = None,
    *,
    baseline: str | Path | None = None,
    seed: int = 0,
    device: str = "auto",
    options: Mapping[str, Any] | None = None,
    task: str | None = None,
) -> Evaluation:
    """Lead an agent along people's fixations, and score its map at each one that came next.

    Parameters
    ----------
    study, agent
        A study's folder, and the agent to score.
    scanpaths
        A ViSioNS folder, a pilot's folder, or tidy tables. By default, the study's own people.
    baseline
        A CSV of densities over the scene or array, such as a centre bias. It adds the information gain `ig`.
    seed, device, options
        As for `simulate`.
    task
        `search` or `foraging`. By default search, if the study has any.

    Raises
    ------
    GazeforageError
        If there is no trial to score, or the agent gives no decision maps.
    """
    study = load_study(study)
    if task not in (None, "search", "foraging"):
        raise GazeforageError(f"The task must be foraging or search; found {task}.")
    task = task or (
        "foraging"
        if "foraging" in study.protocol.tasks and "search" not in study.protocol.tasks
        else "search"
    )
    model = load_player(agent, study, task, device, options)
    density = None if baseline is None else _read_baseline(Path(baseline))
    if scanpaths is None:
        as_seen, scanpaths = own_people(study, layouts=task == "foraging")
        if as_seen is not study:
            study = as_seen
            model = load_player(agent, study, task, device, options)
    elif not isinstance(scanpaths, Tables):
        is_a_pilot = Path(scanpaths).is_dir() and session_folders(Path(scanpaths))
        scanpaths = (
            read_tables(scanpaths, layouts=task == "foraging") if is_a_pilot else read_visions(scanpaths)
        )
    model.prepare()
    if task == "foraging":
        return Evaluation(
            agent, model.oracle_informed, _foraging_scores(study, scanpaths, model, density, seed), 0
        )
    tables = grid_paths(on_study_scenes(study, complete_trials(scanpaths, "search")))
    n_searches = len(tables.trials)
    tables = replace(tables, fixations=tables.fixations[tables.fixations.duplicated(KEYS, keep=False)])
    if tables.fixations.empty:
        raise GazeforageError("There is no complete search with a saccade to score. Name other scanpaths.")
    trial_of: dict[Any, Any] = {(t.participant, t.trial): t for t in tables.trials.itertuples()}
    parts = []
    for followed in follow(study, tables, model, seed=seed):
        trial, lattice = trial_of[followed[:2]], lattice_of(followed.view.size_px)
        places = followed.fixations_px[1:].tolist()
        if 0 <= trial.response_x_px <= trial.width_px and 0 <= trial.response_y_px <= trial.height_px:
            places.append((trial.response_x_px, trial.response_y_px))
        cells = [row * lattice.columns + column for row, column in (lattice.locate(*at) for at in places)]
        maps = lattice.resample(followed.maps[: len(cells)]).reshape(len(cells), -1)
        scores = score_maps(maps, cells, None if density is None else lattice.resample(density).ravel())
        steps = np.arange(1, len(cells) + 1)
        before_click = len(followed.maps) - steps
        parts.append(
            {name: np.full(len(cells), getattr(trial, name)) for name in (*KEYS, "scene")}
            | {"fixation": steps, "is_response": before_click == 0, "before_click": before_click, **scores}
        )
    table = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    if n_too_short := n_searches - len(parts):
        logging.getLogger(__name__).warning(
            "Searches not scored, as they never left one cell: %d.", n_too_short
        )
    return Evaluation(agent, model.oracle_informed, table, n_too_short)


def _foraging_scores(
    study: Study, tables: Tables, model: Agent, density: Array | None, seed: int
) -> pd.DataFrame:
    """A trial's `scene` is its condition."""
    tables = complete_trials(tables, "foraging")
    tables = replace(tables, fixations=tables.fixations[tables.fixations.duplicated(KEYS, keep=False)])
    if tables.fixations.empty:
        raise GazeforageError("There is no complete foraging trial with a saccade to score.")
    conditions = tables.trials.set_index(KEYS)["condition"]
    parts = []
    for followed in follow(study, tables, model, seed=seed):
        grid = followed.view.grid
        lattice = Lattice(grid.rows, grid.columns, grid.size_px)
        cells = [
            row * grid.columns + column
            for row, column in (lattice.locate(*at) for at in followed.fixations_px[1:])
        ]
        maps = lattice.resample(followed.maps[: len(cells)]).reshape(len(cells), -1)
        scores = score_maps(maps, cells, None if density is None else lattice.resample(density).ravel())
        steps = np.arange(1, len(cells) + 1)
        keys = {
            "participant": followed.participant,
            "trial": followed.trial,
            "scene": conditions[followed[:2]],
        }
        places = {"fixation": steps, "is_response": False, "before_click": len(followed.maps) - steps}
        parts.append(pd.DataFrame(keys | places | scores))
    return pd.concat(parts, ignore_index=True)


def score_maps(maps: Array, cells: list[int], baseline: Array | None = None) -> dict[str, Array]:
    """Score each of maps × cells at the cell that was fixated next. `ll` and `ig` are in bits."""
    chosen = maps[np.arange(len(maps)), cells]
    uneven = np.ptp(maps, axis=1) > 1e-12 * maps.max(1)  # resampling leaves rounding on a flat map
    ranks = ((maps < chosen[:, None]).mean(1) + (maps <= chosen[:, None]).mean(1)) / 2
    nss = np.divide(chosen - maps.mean(1), maps.std(1), out=np.zeros(len(maps)), where=uneven)
    uniform = np.full(len(maps), 1 / maps.shape[1])
    bits = np.log2(_EPSILON + np.divide(chosen, maps.sum(1), out=uniform.copy(), where=uneven))
    scores = {
        "auc": np.where(uneven, ranks, 0.5),
        "nss": nss.clip(min=0),
        "nss_unclipped": nss,
        "ll": bits - np.log2(_EPSILON + uniform),
    }
    if baseline is not None:
        scores["ig"] = bits - np.log2(_EPSILON + baseline[cells] / baseline.sum())
    return scores


def _averaged(rows: pd.DataFrame) -> dict[str, Any]:
    by_trial = rows.groupby(["scene", *KEYS])[[name for name in SCORES if name in rows]].mean()
    means = by_trial.groupby("scene").mean().mean()
    return {str(name): mean for name, mean in means.items()} | {"n_trials": len(by_trial)}


def _read_baseline(path: Path) -> Array:
    remedy = "A baseline is rows of numbers, none negative and not all zero, with commas and no header."
    try:
        density = pd.read_csv(path, header=None, dtype=float).to_numpy()
    except (OSError, ValueError) as error:
        raise GazeforageError(f"{path} cannot be read ({error}). {remedy}") from error
    if not (np.isfinite(density).all() and density.min() >= 0 and density.any()):
        raise GazeforageError(f"{path} is not a density. {remedy}")
    return density
