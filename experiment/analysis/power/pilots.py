"""The pilot that `power` draws on: one that it plays, or sessions that were run already."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gazeforage.agents.ranges import Outside, bars_a_prediction
from gazeforage.agents.registry import names_by_task
from gazeforage.experiment.analysis.power.population import MIN_POOL
from gazeforage.experiment.analysis.power.question import Asked
from gazeforage.experiment.records.sessions.changes import as_lines, changes_since, rig_changes_since
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.reading import tables_of
from gazeforage.experiment.simulation.lockstep import Pilot
from gazeforage.experiment.simulation.pilot import run_pilot
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import groups_of
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.stimuli.errors import GazeforageError, concerning

_ABOUT_ORDER = {"block", "trial", "visit"}


class Source(NamedTuple):
    tables: Tables
    players: str
    outside: Sequence[Outside]


def simulated(pilot: Pilot, rehearsed: Asked, pool: int, jobs: int | None) -> Source:
    """Play the blocks and trials that the question reads, in a folder that does not last."""
    task = rehearsed.counted.task
    pilot = only_what_is_read(pilot, rehearsed)
    outside = [each for each in pilot.load_agent().out_of_range if each.task == task]
    refuse_if_out_of_range(outside, rehearsed)
    with tempfile.TemporaryDirectory(prefix="gazeforage-power-") as folder:
        n = max(pool, MIN_POOL * len(groups_of(pilot.study.protocol)))
        run_pilot(replace(pilot, folder=Path(folder, "pilot")), n, jobs)
        tables = tables_of(Runs(Path(folder, "pilot")), ours_win=True)
    # A team such as `human-like` has no model of another package's task.
    by_chance = names_by_task(pilot.agent, pilot.study.protocol).get(task) == "chance"
    return Source(tables, "chance" if by_chance else pilot.agent, outside)


def only_what_is_read(pilot: Pilot, asked: Asked) -> Pilot:
    """Return the pilot without the blocks and trials that are not read, unless their order is."""
    protocol, analysis = pilot.study.protocol, asked.counted.analysis
    compared = {factor.name: factor.levels for factor in asked.crossing.factors}
    if compared.keys() & _ABOUT_ORDER or asked.counted.plan.leave_out.participants:
        return pilot
    blocks = [block for block in protocol.blocks if block.task == analysis.task]
    skips = None
    if asked.is_a_contrast and not protocol.staircases:
        blocks = list(analysis.blocks_needed(blocks, compared))
        if not any(block.until for block in blocks):  # then any trial may decide when a block ends
            skips = analysis.trials_to_skip(compared)
    study = replace(pilot.study, protocol=protocol.model_copy(update={"blocks": tuple(blocks)}))
    return replace(pilot, study=study, skips=skips)


def recorded(folder: str | Path, study: Study) -> Source:
    """Read a pilot, if it is of the study's design as that stands now."""
    design = design_digest(study.protocol, study.catalogue)
    with concerning("pilot"):
        runs = Runs(folder)
        sessions = list(runs)
        for session in sessions:
            saw_otherwise = session.header.kind != "human" and rig_changes_since(session, study.rig)
            if session.design != design or saw_otherwise:
                raise GazeforageError(
                    f"{session.participant} of {folder} met another design than the study has now, and so "
                    "says nothing sure about it:",
                    *as_lines(changes_since(session, study)),
                    "Run a pilot of this design, or plan for a study that has the pilot's.",
                )
    players = " and ".join(dict.fromkeys(session.header.kind for session in sessions))
    outside = dict.fromkeys(each for session in sessions for each in session.header.out_of_range)
    return Source(tables_of(runs, ours_win=True), players, list(outside))


def refuse_if_out_of_range(outside: Sequence[Outside], asked: Asked) -> None:
    tested = [factor.name for factor in asked.term.every_factor]
    barring = bars_a_prediction(outside, asked.counted.task, tested)
    if barring:
        raise GazeforageError(
            "This design lies outside the range in which the agent predicts people:",
            *(f"  {each.sentence}" for each in barring),
            f"Plan on a pilot of {MIN_POOL} or more people.",
            field="pilot",
            in_terminal="Give their folder with --pilot.",
        )
