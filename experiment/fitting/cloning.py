"""Turning recorded sessions into demonstrations, and cloning them."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gazeforage.agents.base import ArrayView
from gazeforage.agents.refusals import refuse_what_cannot_be_followed
from gazeforage.agents.vf import weights
from gazeforage.agents.vf.learning.cloning import Onlooker, clone
from gazeforage.agents.vf.networks import write_network
from gazeforage.agents.vf.observation import PAPER_SIDE, slots_for
from gazeforage.agents.vf.recipe import Recipe
from gazeforage.experiment.analysis.decision_maps import common_fields
from gazeforage.experiment.analysis.planned_settings import PlannedSettings
from gazeforage.experiment.analysis.selection import complete_trials
from gazeforage.experiment.analysis.tasks.foraging.paths import ForagePaths
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.copies import note_copy
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.tables.reading import tables_of
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

MAX_TRIALS = 1500
_HELD_OUT_SHARE = 0.2
_TRIALS_AT_ONCE = 64
_log = logging.getLogger(__name__)


def clone_sessions(folder: Path, recipe: Recipe, out: Path, device: str) -> None:
    """Write weights that imitate the sessions in a folder. One participant in five is held out."""
    if recipe.habits or recipe.network.kind == "q":
        raise GazeforageError(f"{recipe.agent} cannot be cloned. Use the recipe vf, vf-small or ivsn-nn.")
    runs = Runs(folder)
    tables = complete_trials(tables_of(runs, layouts=True), "foraging")
    people = tables.trials["participant"].unique().tolist()
    if len(people) < 2 or tables.clicks.empty:
        raise GazeforageError(
            f"Cloning needs foraging trials with clicks from 2 participants or more, since one is held out; "
            f"{folder} has {0 if tables.clicks.empty else len(people)}."
        )
    trials = tables.trials
    if len(trials) > MAX_TRIALS:
        _log.warning("Cloning uses a random %d of the %d trials.", MAX_TRIALS, len(trials))
        trials = trials.sample(MAX_TRIALS, random_state=recipe.seed)
    study = study_as_run(runs.session(people[0]))
    onlooker = _onlooker(study, recipe, device)
    held_out = pd.Series(people).sample(
        max(1, round(_HELD_OUT_SHARE * len(people))), random_state=recipe.seed
    )
    is_held_out = trials["participant"].isin(held_out)
    paths, settings_of = ForagePaths(tables), PlannedSettings(study, tables)
    with progress_bar("Reading the trials", len(trials)) as advance:

        def rounds(rows: Sequence[Any]) -> Iterator[list[tuple[ArrayView, int, bool]]]:
            for first in range(0, len(rows), _TRIALS_AT_ONCE):
                some = rows[first : first + _TRIALS_AT_ONCE]
                fields = [common_fields(onlooker, row, settings_of(row), recipe.seed) for row in some]
                yield from _steps(paths, some, fields)
                advance(len(some))

        taught = onlooker.watch(rounds(list(trials[~is_held_out].itertuples())))
        tested = onlooker.watch(rounds(list(trials[is_held_out].itertuples())))
    recipe = recipe.model_copy(update={"method": "clone", "stages": recipe.stages[-1:]})
    network, steps = clone(recipe, taught, tested, _report)
    who = " and ".join(tables.participants["kind"].dropna().unique())
    source = f"{len(people)} participants ({who}), {len(held_out)} of them held out"
    made = weights.Provenance(recipe=recipe, device=onlooker.device, steps=[steps], cloned_from=source)
    note_copy(folder, out)
    runs.refuse_if_anyone_withdrew()
    write_network(out, network, made)


def _report(steps: int, bits: float) -> None:
    _log.info("%d steps: %.3f bits for each held-out fixation", steps, bits)


def _onlooker(study: Study, recipe: Recipe, device: str) -> Onlooker:
    blocks = tuple(block for block in study.protocol.blocks if block.task == "foraging")
    protocol = study.protocol.model_copy(update={"blocks": blocks})
    refuse_what_cannot_be_followed(protocol, ())
    settings = [cell.settings for cell in cells_of_task(protocol, "foraging")]
    slots = slots_for(max(foraging_of(each).played.n_targets for each in settings))
    onlooker = Onlooker(protocol, study.gallery, device, recipe, slots)
    for each in settings:
        if reason := onlooker.refusal("foraging", each):
            raise GazeforageError(f"These sessions cannot be cloned, because {reason}.")
    arrays = {(each.rows, each.columns, each.timing) for each in map(foraging_of, settings)}
    if len(arrays) > 1:
        raise GazeforageError("These sessions cannot be cloned, because their arrays differ in size.")
    rules = foraging_of(settings[0])
    if recipe.network.kind == "published" and (rules.rows, rules.columns) != (PAPER_SIDE, PAPER_SIDE):
        raise GazeforageError(f"The published network needs arrays of {PAPER_SIDE} × {PAPER_SIDE}.")
    return onlooker


def _steps(
    paths: ForagePaths, trials: Sequence[Any], fields: Sequence[dict[str, Any]]
) -> Iterator[list[tuple[ArrayView, int, bool]]]:
    """Yield the first step of every trial, then the second of each that has one, and so on."""
    own = [paths.of(trial, each["settings"].foraging) for trial, each in zip(trials, fields, strict=True)]
    views = [path.view(**each) for path, each in zip(own, fields, strict=True)]
    for number in range(max(len(path.looks) for path in own) - 1):
        steps = []
        for path, view in zip(own, views, strict=True):
            if number + 1 < len(path.looks):
                path.show(view, number)
                coming = path.looks[number + 1]
                steps.append((view, path.cell_of(coming), coming.clicked_cell is not None))
        yield steps
