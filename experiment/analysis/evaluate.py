"""How well an agent predicts each next fixation of people: the scores of the ViSioNS benchmark."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.experiment.analysis.decision_maps import Followed, load_player
from gazeforage.experiment.analysis.own_people import own_people
from gazeforage.experiment.analysis.selection import TRIAL
from gazeforage.experiment.analysis.task import BUILT_IN, analyses_of, analysis_of, follower_of
from gazeforage.experiment.records.sessions.folders import session_folders
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.protocols.planning.prose import listed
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
        clicked = self.scores[self.scores.groupby(TRIAL)["is_response"].transform("any")]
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
    task = _task_to_score(study, task)
    follower = follower_of(task)
    model = load_player(agent, study, task, device, options)
    density = None if baseline is None else _read_baseline(Path(baseline))
    if scanpaths is None:
        as_seen, scanpaths = own_people(study, layouts=follower.needs_layouts)
        if as_seen is not study:
            study = as_seen
            model = load_player(agent, study, task, device, options)
    elif not isinstance(scanpaths, Tables):
        folder = Path(scanpaths)
        if folder.is_dir() and session_folders(folder):
            scanpaths = read_tables(folder, layouts=follower.needs_layouts)
        else:
            scanpaths = analysis_of(task).read(folder)
    model.prepare()
    tables = follower.paths_to_score(study, scanpaths)
    tables = replace(tables, fixations=tables.fixations[tables.fixations.duplicated(TRIAL, keep=False)])
    if tables.fixations.empty:
        raise GazeforageError(
            f"There is no complete {task} trial with a saccade to score. Name other scanpaths."
        )
    parts = [_scores_of(followed, density) for followed in follower.follow(study, tables, model, seed)]
    scores = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    n_too_short = len(tables.trials) - len(parts)
    if n_too_short:
        logging.getLogger(__name__).warning(
            "Trials not scored, as the eyes never left their first place: %d.", n_too_short
        )
    return Evaluation(agent, model.oracle_informed, scores, n_too_short)


def _task_to_score(study: Study, task: str | None) -> str:
    """By default, the last in the report's order that the study has and an agent can follow."""
    known = [each.task for each in analyses_of([*BUILT_IN, *study.protocol.task_order]) if each.follower]
    if task is None:
        own = [each for each in known if each in study.protocol.tasks]
        return (own or known)[-1]
    if task not in known:
        raise GazeforageError(f"The task must be {listed(known, 'or')}; found {task}.")
    return task


def _scores_of(followed: Followed, density: Array | None) -> dict[str, NDArray[Any]]:
    """Return one trial's part of each column of `Evaluation.scores`."""
    lattice = followed.lattice
    places_px = followed.fixations_px[1:].tolist()
    if followed.response_px is not None:
        places_px.append(followed.response_px)
    cells = [row * lattice.columns + column for row, column in (lattice.locate(*at) for at in places_px)]
    maps = lattice.resample(followed.maps[: len(cells)]).reshape(len(cells), -1)
    baseline = None if density is None else lattice.resample(density).ravel()
    steps = np.arange(1, len(cells) + 1)
    before_click = len(followed.maps) - steps
    return {
        **{name: np.full(len(cells), getattr(followed, name)) for name in (*TRIAL, "scene")},
        "fixation": steps,
        "is_response": before_click == 0,
        "before_click": before_click,
        **score_maps(maps, cells, baseline),
    }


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
    by_trial = rows.groupby(["scene", *TRIAL])[[name for name in SCORES if name in rows]].mean()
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
