"""Fit `guided`, `nnelm-fitted` and `vf-fitted` to a study's people, or to published data."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gazeforage.agents.guided.agent import GuidedOptions
from gazeforage.agents.guided.habits import SECTION, SHIPPED_FILE, GuidedParameters, read_habits
from gazeforage.agents.parameters import sections_of, write_parameters
from gazeforage.agents.refusals import CannotPlay
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.experiment.analysis.following import complete_trials
from gazeforage.experiment.analysis.planned import SettingsVary, with_its_one_setting
from gazeforage.experiment.analysis.readers.foraging import read_foraging_clicks, read_saccade_sizes_deg
from gazeforage.experiment.analysis.readers.visions import read_visions
from gazeforage.experiment.fitting.guided import SIMULATED, fit_guided, kinds_of
from gazeforage.experiment.fitting.leaving import fit_leaving, recorded_patches
from gazeforage.experiment.records.pictures import own_people
from gazeforage.experiment.records.sessions.copies import note_copy
from gazeforage.experiment.records.sessions.withdrawals import refuse_if_anyone_withdrew, withdrawn_ids
from gazeforage.experiment.records.tables.frames import Tables
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.stimuli.errors import GazeforageError, needing_torch

_SECTIONS_OF = {"search": ("search", "scenes"), "foraging": (SECTION, "foraging")}
"""A new fit of a task replaces all of these, so that none is left over from other people."""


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
        `foraging`, `search` or `both`.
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
    if task not in ("foraging", "search", "both"):
        raise GazeforageError(f"The task must be foraging, search or both; found {task}.")
    study, out = load_study(study), Path(out)
    if out.suffix != ".json" or out.is_dir():
        raise GazeforageError(f"Parameters are written to a .json file; found {out}.")
    if out.exists():
        sections_of(out)  # any other file is refused now, and not after minutes of fitting
    uses_own_people = scanpaths is None and clicks is None
    withdrawn = withdrawn_ids(study.folder / "data")
    if uses_own_people:
        study, scanpaths = own_people(study)
        clicks = scanpaths
    sections: dict[str, Struct] = {}
    sizes = []
    replaced: list[str] = []
    for name, given, read in (
        ("search", scanpaths, read_visions),
        ("foraging", clicks, read_foraging_clicks),
    ):
        if given is None or task not in (name, "both"):
            continue
        tables = complete_trials(given if isinstance(given, Tables) else read(given), name)
        if tables.trials.empty:
            continue
        if name == "search":
            from gazeforage.experiment.fitting.search import fit_search

            as_played = with_its_one_setting(study, name)
            sections |= fit_search(
                as_played, tables, device=device, options=options or {}, scene_maps=scene_maps
            )
        else:
            sizes_deg = None if isinstance(given, Tables) else _saccade_sizes_deg(Path(given))
            sections |= _fit_foragers(study, tables, device, options or {}, sizes_deg)
        replaced += _SECTIONS_OF[name]
        sizes.append(f"{len(tables.trials)} {name} trials of {tables.trials['participant'].nunique()} people")
    if not sections:
        raise GazeforageError(
            "There is no complete trial to fit. Run sessions first, or give --scanpaths or --clicks."
        )
    credit = f"{fitted_to or study.folder.resolve().name}: {'; '.join(sizes)}"
    earlier = sections_of(out) if out.exists() else []
    if uses_own_people:
        note_copy(study.folder, out)
        refuse_if_anyone_withdrew(study.folder / "data", withdrawn)
    write_parameters(out, sections, fitted_to=credit, keep=[name for name in earlier if name not in replaced])
    return out


def _saccade_sizes_deg(folder: Path) -> NDArray[np.float64] | None:
    return read_saccade_sizes_deg(folder) if (folder / "saccades.csv").is_file() else None


def _fit_foragers(
    study: Study,
    tables: Tables,
    device: str,
    options: Mapping[str, Any],
    sizes_deg: NDArray[np.float64] | None,
) -> dict[str, Struct]:
    """`guided` is fitted on any design, and `vf-fitted` too on those that it plays."""
    with needing_torch("A fit of foraging"):
        from gazeforage.experiment.fitting.foraging import fit_foraging

    own = {key: value for key, value in options.items() if key in BackboneOptions.model_fields}
    habits, tuned = fit_guided(
        [kinds_of(study, tables, GuidedOptions(**own), SIMULATED)], read_habits(SHIPPED_FILE)[0]
    )
    leaving = fit_leaving(recorded_patches(tables), habits)
    sections: dict[str, Struct] = {
        SECTION: GuidedParameters(habits.model_dump() | leaving, [*tuned, *leaving])
    }
    try:
        as_played = with_its_one_setting(study, "foraging")
        sections["foraging"] = fit_foraging(
            as_played, tables, device=device, options=options, saccades_deg=sizes_deg
        )
    except (CannotPlay, SettingsVary) as refusal:
        logging.getLogger(__name__).warning("Only guided is fitted, and not vf-fitted. %s", refusal.args[0])
    return sections
