"""Fit `guided`, `nnelm-fitted` and `vf-fitted` to a study's people, or to published data."""

import logging
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from msgspec import Struct

from gazeforage.agents.parameters import sections_of, write_parameters
from gazeforage.agents.playing.tasks import PLAYERS
from gazeforage.experiment.analysis.effects.counting import Sample
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.own_people import own_people
from gazeforage.experiment.analysis.selection import complete_trials
from gazeforage.experiment.fitting.fitter import Fitter
from gazeforage.experiment.records.sessions.copies import note_copy
from gazeforage.experiment.records.sessions.withdrawals import refuse_if_anyone_withdrew, withdrawn_ids
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.protocols.planning.prose import listed
from gazeforage.stimuli.errors import GazeforageError

_log = logging.getLogger(__name__)


def fit(
    study: str | Path | Study,
    out: str | Path,
    *,
    scanpaths: str | Path | Tables | None = None,
    clicks: str | Path | Tables | None = None,
    task: str = "both",
    fitted_to: str | None = None,
    device: str = "auto",
    options: Mapping[str, Any] | None = None,
    scene_maps: bool = True,
) -> Path:
    """Write the parameters of the fitted agents, which take the file as their option `parameters`.

    Parameters
    ----------
    study
        The study whose rules and stimuli the people met.
    out
        A `.json` file, which is returned. One that is there keeps the fit of any other task.
    scanpaths, clicks
        A ViSioNS folder, and a folder of foraging clicks; either may be tidy tables. With neither, the data
        is the study's own people.
    task
        `foraging`, `search` or another task that has a fitter; or `both`, for all of them.
    fitted_to
        A credit to store in the file.
    device, options
        As for `simulate`.
    scene_maps
        Whether to store where people looked and guessed in each scene, and how hard it was.

    Raises
    ------
    GazeforageError
        If there are too few complete trials, or they do not belong to the study.
    """
    study, out = load_study(study), Path(out)
    fitters = _fitters(task)
    if out.suffix != ".json" or out.is_dir():
        raise GazeforageError(f"Parameters are written to a .json file; found {out}.")
    if out.exists():
        sections_of(out)  # any other file is refused now, and not after minutes of fitting
    uses_own_people = scanpaths is None and clicks is None
    withdrawn = withdrawn_ids(study.folder / "data")
    own: Tables | None = None
    plan = Planned.of_study(study.folder).plan if uses_own_people else AnalysisPlan()
    if uses_own_people:
        study, own = own_people(study)
        own = _counted(own, plan)
    arguments = {"scanpaths": scanpaths, "clicks": clicks}
    sections: dict[str, Struct] = {}
    sizes = []
    replaced: list[str] = []
    for name, kind in fitters.items():
        given = own if uses_own_people else arguments.get(kind.argument or "")
        if given is None:
            continue
        folder = None if isinstance(given, Tables) else Path(given)
        fitter = kind(study, device, options or {}, scene_maps, folder, plan)
        tables = complete_trials(given if isinstance(given, Tables) else fitter.read(Path(given)), name)
        if tables.trials.empty:
            continue
        sections |= fitter.fit(tables)
        replaced += fitter.sections
        sizes.append(f"{len(tables.trials)} {name} trials of {tables.trials['participant'].nunique()} people")
    if not sections:
        raise GazeforageError(
            "There is no complete trial to fit. Run sessions first.",
            in_terminal="Or give --scanpaths or --clicks.",
        )
    credit = f"{fitted_to or study.folder.resolve().name}: {'; '.join(sizes)}"
    earlier = sections_of(out) if out.exists() else []
    if uses_own_people:
        note_copy(study.folder, out)
        refuse_if_anyone_withdrew(study.folder / "data", withdrawn)
    write_parameters(out, sections, fitted_to=credit, keep=[name for name in earlier if name not in replaced])
    return out


def _counted(tables: Tables, plan: AnalysisPlan) -> Tables:
    """Return the people and trials that an analysis would count, and say which those are."""
    sample = Sample(tables, plan, plan.leave_out.ids)
    for counted in sample.tasks:
        for measure in list(counted.measures.values())[:1]:
            _log.info("In %s: %s", counted.task, counted.what_counts(measure))
    return sample.tables


def _fitters(task: str) -> dict[str, type[Fitter]]:
    """Return the fitter of one task, or of each, by name."""
    paths = {name: players.fitter for name, players in PLAYERS.items() if players.fitter}
    known = [*sorted(paths), "both"]
    if task not in known:
        raise GazeforageError(f"The task must be {listed(known, 'or')}; found {task}.")
    return {name: resolve_name(path) for name, path in paths.items() if task in (name, "both")}
