"""Lead an agent along recorded fixations, and collect its decision map after each."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.base import Agent, Move
from gazeforage.agents.nnelm.lattice import Lattice
from gazeforage.agents.refusals import refuse_what_cannot_be_followed
from gazeforage.agents.registry import load_agent
from gazeforage.experiment.analysis.planned_settings import PlannedSettings
from gazeforage.experiment.analysis.selection import TRIAL
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.randomness import Stream, stream_rng
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Point

_BATCH = 64


class Followed(NamedTuple):
    """One trial. `maps[i]` is the agent's preference for the next fixation, after `fixations_px[i]`."""

    participant: str
    trial: int
    fixations_px: NDArray[np.float64]
    maps: NDArray[np.float64]
    view: Any
    """The agent's view after the last fixation."""
    lattice: Lattice
    """The cells on which its maps are scored."""
    scene: str
    """Scores are averaged over the trials that share this, before all are averaged."""
    response_px: Point | None = None
    """A reported place on the stimulus, which the last map predicts."""


class Follower(NamedTuple):
    """How agents are led along the trials of one task."""

    follow: Callable[[Study, Tables, Agent, int], Iterator[Followed]]
    """Yields each trial that has fixations. Its noise depends only on the seed, its number and who ran it."""
    paths_to_score: Callable[[Study, Tables], Tables]
    """Returns the task's complete trials, with the fixations that `evaluate` predicts."""
    needs_layouts: bool = False
    is_in_report: bool = False
    """Whether the report's `--model` has anything to show of the task."""


class RecordedPath(NamedTuple):
    trial: Any
    """A row of `trials`, as `itertuples` gives it."""
    fixations_px: NDArray[np.float64]
    common: dict[str, Any]
    """The `common_fields` of its view."""


def load_player(name: str, study: Study, task: str, device: str, options: Mapping[str, Any] | None) -> Agent:
    """Return an agent for one of a study's tasks, so that nothing is loaded for the other."""
    blocks = tuple(block for block in study.protocol.blocks if block.task == task)
    if not blocks:
        raise GazeforageError(
            f"{study.folder} has no {task} block. Name the study in which the trials were run."
        )
    protocol = study.protocol.model_copy(update={"blocks": blocks})
    refuse_what_cannot_be_followed(protocol, study.catalogue.scenes)
    return load_agent(
        name,
        protocol,
        study.gallery,
        device,
        options,
        scenes=study.catalogue.scenes,
        distance_px=study.rig.distance_px,
    )


def paths_in_batches(study: Study, tables: Tables, agent: Agent, seed: int) -> Iterator[list[RecordedPath]]:
    """Yield the trials that have fixations, in order, as many at a time as an agent is asked about."""
    fixations = tables.fixations.dropna(subset=["x_px", "y_px"])
    places_px = fixations[["x_px", "y_px"]].to_numpy(float)
    rows_of = fixations.groupby(TRIAL).indices
    settings_of = PlannedSettings(study, tables)
    trials: list[Any] = [t for t in tables.trials.itertuples() if (t.participant, t.trial) in rows_of]
    for first in range(0, len(trials), _BATCH):
        yield [
            RecordedPath(
                trial,
                places_px[rows_of[trial.participant, trial.trial]],
                common_fields(agent, trial, settings_of(trial), seed),
            )
            for trial in trials[first : first + _BATCH]
        ]


def common_fields(agent: Agent, trial: Any, settings: TrialSettings, seed: int) -> dict[str, Any]:
    """Return what every view of a recorded trial begins with."""
    who = zlib.crc32(trial.participant.encode())
    return {
        "rng": stream_rng(seed, Stream.AGENT, who, trial.trial),
        "traits": agent.draw_traits(stream_rng(seed, Stream.TRAITS, who)),
        "fixations": [],
        "n_earlier_trials": trial.trial - 1,
        "settings": settings,
        "px_per_deg": agent.px_per_deg,
        "wants_map": True,
    }


def map_of(agent: Agent, move: object) -> NDArray[np.floating]:
    if not isinstance(move, Move) or move.decision_map is None:
        raise GazeforageError(
            f"{type(agent).__name__} gives no decision map at this task. Name another agent."
        )
    return move.decision_map.copy()
