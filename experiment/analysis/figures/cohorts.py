"""The groups that a report compares: a study's people, or a pilot."""

import itertools
import json
import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gazeforage.agents.ranges import Outside
from gazeforage.agents.registry import TEAMS, names_by_task
from gazeforage.experiment.analysis.figures.parts import COLOURS
from gazeforage.experiment.analysis.selection import scored_trials
from gazeforage.experiment.records.journal.entries import Header
from gazeforage.experiment.records.sessions.folders import RecordedSession, Runs, open_session
from gazeforage.experiment.records.tables.dataframes import Tables, frame
from gazeforage.experiment.records.tables.naming import THEIR_PREFIX
from gazeforage.experiment.records.tables.reading import tables_of
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, plan_in
from gazeforage.experiment.study.documents import Document
from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.design import Cell, every_block
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.planning.study_factors import study_factors
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.errors import GazeforageError, closest, concerning

SAMPLE_SIZE = 12
"""The most participants whose every layout is read, and whose paths are compared in pairs."""
_FEWEST_IN_A_SAMPLE = 3
_MOST_LAYOUT_ROWS = 50_000
_NO_REASON = "at the experimenter's request"
_PILOTS_BY_DEFAULT = 3


class Setup(NamedTuple):
    """Participants who ran with the same player, design, rig and software. `session` is the first's."""

    session: RecordedSession
    participants: list[str]


@dataclass(frozen=True)
class Cohort:
    """A study's people, or a pilot, as the report draws them.

    Attributes
    ----------
    label, legend, colour
        Its name; that with its size; and its colour in every chart.
    tables
        Its `Tables`, with only the people and trials that count. A factor's levels are also in the
        column `table_` + the factor's name.
    """

    label: str
    colour: str
    runs: Runs
    tables: Tables
    setups: list[Setup]
    """The largest first."""
    unused: list[str]
    """A sentence about each folder that lies among the sessions but is not read."""
    excluded: Mapping[str, str]
    """The ids of those who were left out on request, and so not read, each with the reason."""
    _worked_out: dict[object, pd.DataFrame] = field(default_factory=dict, init=False)

    @cached_property
    def sessions(self) -> dict[str, RecordedSession]:
        """By participant."""
        ids = set(self.tables.participants["participant"])
        return {session.participant: session for session in self.runs if session.participant in ids}

    @cached_property
    def sample(self) -> Tables:
        """The first few participants, with their layouts."""
        rows: list[Row] = []
        n_read = 0
        for n_read, session in enumerate(itertools.islice(self.sessions.values(), SAMPLE_SIZE), start=1):
            rows += SessionLog(session).rows(layouts=True)["layouts"]
            if n_read >= _FEWEST_IN_A_SAMPLE and len(rows) > _MOST_LAYOUT_ROWS:
                break
        return replace(self.first(n_read), layouts=frame("layouts", rows))

    @property
    def protocols(self) -> list[Protocol]:
        return [setup.session.protocol for setup in self.setups]

    def measured(self, measure: Callable[..., pd.DataFrame], *arguments: str) -> pd.DataFrame:
        """Return `measure(tables, *arguments)`, which is worked out only once."""
        key = (measure, *arguments)
        if key not in self._worked_out:
            self._worked_out[key] = measure(self.tables, *arguments)
        return self._worked_out[key]

    def scored(self, task: str) -> pd.DataFrame:
        """Return a task's complete trials that were not practice."""
        return self.measured(scored_trials, task)

    def cells(self, task: str) -> list[Cell]:
        """Return the kinds of scored trial that a task has, in any of the set-ups."""
        blocks = (block for setup in self.setups for block in every_block(setup.session.protocol))
        return [
            cell
            for block in blocks
            if block.entry.task == task and not block.entry.practice
            for cell in block.cells
        ]

    @cached_property
    def tasks(self) -> list[str]:
        """The names of those that have scored trials."""
        return list(scored_trials(self.tables)["task"].unique())

    @property
    def legend(self) -> str:
        return f"{self.label} (n = {len(self.tables.participants):,})"

    @property
    def agents(self) -> list[str]:
        """The names of the models that played; none for people."""
        headers = (setup.session.header for setup in self.setups if setup.session.header.kind != "human")
        return list(dict.fromkeys(agents_in_words(header) for header in headers))

    @property
    def outside(self) -> list[Outside]:
        """The ways in which the design lies outside the range of the agent that played it."""
        return list(
            dict.fromkeys(each for setup in self.setups for each in setup.session.header.out_of_range)
        )

    @property
    def oracle_informed(self) -> bool:
        return any(setup.session.header.oracle_informed for setup in self.setups)

    def first(self, count: int) -> Tables:
        """Return the tables with the trials of only so many participants."""
        trials, ids = self.tables.trials, self.tables.participants["participant"][:count]
        return replace(self.tables, trials=trials[trials["participant"].isin(ids)])


def read_cohorts(
    runs: str | Path,
    beside: Sequence[str | Path] | None,
    labels: Sequence[str] = (),
    exclude: Collection[str] = (),
    *,
    for_sharing: bool = False,
    plan: Path | None = None,
    wants_areas: Callable[[Runs], bool] | None = None,
) -> list[Cohort]:
    """Return the cohort of `runs`, then those to set beside it: by default, a study's largest pilots.

    The first has the table `areas` if `wants_areas` is true of it.
    """
    excluded = _excluded_by_plan(Runs(runs), plan)
    excluded = with_reasons(exclude) | excluded
    with concerning("exclude"):
        main = Runs(runs, list(excluded), for_sharing=for_sharing)
    given = [Runs(path, for_sharing=for_sharing) for path in beside or ()]
    others = _simulated_pilots(main) if beside is None else given
    if len(others) >= len(COLOURS):
        raise GazeforageError(
            f"A report can set {len(COLOURS) - 1} cohorts beside one; found {len(others)}.", field="beside"
        )
    every = [main, *others]
    has_areas = wants_areas is not None and wants_areas(main)
    return [
        _read(own, label, colour, excluded, areas=has_areas and own is main)
        for own, label, colour in zip(every, _labels(every, labels), COLOURS, strict=False)
    ]


def study_folder_of(runs: Runs) -> Path:
    """Return the study whose plan applies: for a pilot, the one that it was played from."""
    if not runs.is_study:
        for folder in runs.folders:
            with suppress(GazeforageError):
                return open_session(folder).study_folder
    return runs.path


def with_reasons(exclude: Collection[str]) -> dict[str, str]:
    """Return ids that are given as `ID` or `ID=reason`."""
    pairs = (each.partition("=") for each in ([exclude] if isinstance(exclude, str) else exclude))
    return {name.strip(): reason.strip() or _NO_REASON for name, _, reason in pairs}


def _excluded_by_plan(runs: Runs, plan: Path | None) -> dict[str, str]:
    study_folder = study_folder_of(runs)
    path = plan or study_folder / ANALYSIS_FILE
    excluded = plan_in(path).leave_out.ids if path.exists() else {}
    known = {folder.name for folder in runs.folders}
    if runs.parent.resolve() == (study_folder / "data").resolve():  # the plan is its pilots' too
        for name in excluded.keys() - known - set(runs.withdrawn):
            where = Document(path).where("leave_out", "ids", name)
            raise GazeforageError(f"{where}: the study has no participant {name}.{closest(name, known)}")
    return {name: reason for name, reason in excluded.items() if name in known}


def _labels(every: Sequence[Runs], given: Sequence[str]) -> list[str]:
    """Return a label for each cohort, no two alike. Those that are `given` go to the first."""
    given = [" ".join(label.split()) for label in given]
    if len(given) > len(every) or len(set(given)) < len(given) or not all(given):
        raise GazeforageError(
            f"Give at most {len(every)} labels, one for each cohort: all different, none empty.",
            field="labels",
        )
    usual, by_study = [], []
    for runs in every:
        parent = runs.folders[0].parent.resolve()
        usual.append("People" if parent.name == "data" else f"Pilot {parent.name}")
        study = parent.parent.parent if parent.parent.name == "pilots" else parent.parent
        by_study.append(f"{usual[-1]} of {study.name}")
    labels = list(given)
    for label, longer in list(zip(usual, by_study, strict=True))[len(given) :]:
        label = longer if [*given, *usual[len(given) :]].count(label) > 1 else label
        labels.append(f"{label} ({len(labels) + 1})" if label in labels else label)
    return labels


def _simulated_pilots(runs: Runs) -> list[Runs]:
    pilots = []
    for folder in runs.pilots:
        try:
            pilot = Runs(folder)
            if next(iter(pilot)).header.gaze.origin == "agent":
                pilots.append(pilot)
        except GazeforageError as error:
            logging.getLogger(__name__).warning("The pilot %s is left out. %s", folder.name, error)
    pilots.sort(key=lambda pilot: -len(pilot.folders))
    if left := [pilot.path.name for pilot in pilots[_PILOTS_BY_DEFAULT:]]:
        logging.getLogger(__name__).warning("Only the largest pilots are shown, and not %s.", ", ".join(left))
    return pilots[:_PILOTS_BY_DEFAULT]


def _read(runs: Runs, label: str, colour: str, reasons: Mapping[str, str], *, areas: bool) -> Cohort:
    tables = tables_of(runs, ours_win=True, areas=areas)
    setups: dict[str, Setup] = {}
    for participant, session in zip(tables.participants["participant"], runs, strict=False):
        h = session.header
        key = json.dumps(
            [session.design, h.kind, h.tracker, h.protocol, h.rig, h.options, h.weights, h.packages]
        )
        setups.setdefault(key, Setup(session, [])).participants.append(participant)
    factors = [each.name for setup in setups.values() for each in study_factors(setup.session.protocol)]
    tables = replace(
        tables,
        trials=_with_safe_names(tables.trials, factors),
        participants=_with_safe_names(tables.participants, factors),
    )
    return Cohort(
        label=label,
        colour=colour,
        runs=runs,
        tables=tables,
        setups=sorted(setups.values(), key=lambda setup: -len(setup.participants)),
        unused=[] if runs.for_sharing else runs.unused,  # they name this computer's paths
        excluded={name: _NO_REASON if runs.for_sharing else reasons[name] for name in runs.excluded},
    )


def agents_in_words(header: Header) -> str:
    """Return `vf`, or for a name that stands for two agents, `auto (vf and nnelm)`."""
    if header.kind not in TEAMS:
        return header.kind
    names = names_by_task(header.kind, Protocol.model_validate(header.protocol))
    return f"{header.kind} ({listed(dict.fromkeys(names.values()))})"


def factor_column(factor: str) -> str:
    """Return the column of a cohort's tables that has a factor's levels. No measure has such a name."""
    return THEIR_PREFIX + factor


def _with_safe_names(table: pd.DataFrame, factors: Iterable[str]) -> pd.DataFrame:
    lacking = [name for name in factors if name in table and factor_column(name) not in table]
    return table.assign(**{factor_column(name): table[name] for name in lacking})
