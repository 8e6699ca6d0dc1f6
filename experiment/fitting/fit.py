"""Fit `nnelm-fitted` and `vf-fitted` to a study's people, or to published data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gazeforage.agents.parameters import write_parameters
from gazeforage.experiment.analysis.following import complete_trials
from gazeforage.experiment.analysis.planned import with_its_one_setting
from gazeforage.experiment.analysis.readers.foraging import read_foraging_clicks, read_saccade_sizes_deg
from gazeforage.experiment.analysis.readers.visions import read_visions
from gazeforage.experiment.records.pictures import read_own_people
from gazeforage.experiment.records.tables import Tables
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.stimuli.errors import GazeforageError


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
) -> Path:
    """Write the parameters of the fitted agents, which take the file as their option `parameters`.

    The data is the study's own people, unless `scanpaths` (a ViSioNS folder) or `clicks` (a folder of
    foraging clicks) is given; either may be tidy tables. `fitted_to` is a credit to store in the file.
    """
    if task not in ("foraging", "search", "both"):
        raise GazeforageError(f"The task must be foraging, search or both; found {task}.")
    study, out = load_study(study), Path(out)
    if out.suffix != ".json" or out.is_dir():
        raise GazeforageError(f"Parameters are written to a .json file; found {out}.")
    if scanpaths is None and clicks is None:
        scanpaths = clicks = read_own_people(study)
    sections: dict[str, Struct] = {}
    sizes = []
    for name, given, read in (
        ("search", scanpaths, read_visions),
        ("foraging", clicks, read_foraging_clicks),
    ):
        if given is None or task not in (name, "both"):
            continue
        tables = complete_trials(given if isinstance(given, Tables) else read(given), name)
        if tables.trials.empty:
            continue
        as_played = with_its_one_setting(study, name)
        if name == "search":
            from gazeforage.experiment.fitting.search import fit_search

            sections[name] = fit_search(as_played, tables, device=device, options=options or {})
        else:
            from gazeforage.experiment.fitting.foraging import fit_foraging

            sizes_deg = None if isinstance(given, Tables) else _saccade_sizes_deg(Path(given))
            sections[name] = fit_foraging(
                as_played, tables, device=device, options=options or {}, saccades_deg=sizes_deg
            )
        sizes.append(f"{len(tables.trials)} {name} trials of {tables.trials['participant'].nunique()} people")
    if not sections:
        raise GazeforageError(
            "There is no complete trial to fit. Run sessions first, or give --scanpaths or --clicks."
        )
    write_parameters(
        out, sections, fitted_to=f"{fitted_to or study.folder.resolve().name}: {'; '.join(sizes)}"
    )
    return out


def _saccade_sizes_deg(folder: Path) -> NDArray[np.float64] | None:
    return read_saccade_sizes_deg(folder) if (folder / "saccades.csv").is_file() else None
