"""The groups that a report compares: a study's people, or a pilot."""

import itertools
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gazeforage.experiment.analysis.measures.search import search_trials
from gazeforage.experiment.analysis.measures.selection import scored_trials
from gazeforage.experiment.analysis.plotting import COLOURS
from gazeforage.experiment.records.columns import TABLES
from gazeforage.experiment.records.naming import THEIR_PREFIX
from gazeforage.experiment.records.reading import tables_of
from gazeforage.experiment.records.rows import SessionLog
from gazeforage.experiment.records.sessions import RecordedSession, Runs
from gazeforage.experiment.records.tables import Tables, frame, tables_from
from gazeforage.protocols.design import Cell, every_block
from gazeforage.stimuli.errors import GazeforageError

SAMPLE_SIZE = 12
"""Participants whose every layout is read, and whose paths are compared in pairs."""
_PILOTS_BY_DEFAULT = 3


class Setup(NamedTuple):
    """Participants who ran with the same player, design, rig and software. `session` is the first's."""

    session: RecordedSession
    participants: list[str]


@dataclass(frozen=True)
class Cohort:
    label: str
    colour: str
    tables: Tables
    setups: list[Setup]
    """The largest first."""
    sample: Tables
    """The first few participants, with their layouts."""
    sessions: dict[str, RecordedSession]
    """Of the sample."""
    unused: list[str]
    """A sentence about each folder that lies among the sessions but is not read."""

    @cached_property
    def foraging(self) -> pd.DataFrame:
        return scored_trials(self.tables, "foraging")

    @cached_property
    def searches(self) -> pd.DataFrame:
        return search_trials(self.tables)

    def cells(self, task: str) -> list[Cell]:
        """Return the kinds of scored trial that a task has, in any of the set-ups."""
        blocks = (block for setup in self.setups for block in every_block(setup.session.protocol))
        return [
            cell
            for block in blocks
            if block.entry.task == task and not block.entry.practice
            for cell in block.cells
        ]

    @property
    def tasks(self) -> list[str]:
        """The names of those that have scored trials."""
        return list(scored_trials(self.tables)["task"].unique())

    @property
    def legend(self) -> str:
        return f"{self.label} (n = {len(self.tables.participants):,})"

    @property
    def simulated(self) -> bool:
        return any(setup.session.header.kind != "human" for setup in self.setups)

    @property
    def oracle_informed(self) -> bool:
        return any(setup.session.header.oracle_informed for setup in self.setups)

    def first(self, count: int) -> Tables:
        """Return the tables with the trials of only so many participants."""
        trials, ids = self.tables.trials, self.tables.participants["participant"][:count]
        return replace(self.tables, trials=trials[trials["participant"].isin(ids)])


def read_cohorts(runs: str | Path, beside: Sequence[str | Path] | None) -> list[Cohort]:
    """Return the cohort of `runs`, then those to set beside it: by default, a study's largest pilots."""
    main = Runs(runs)
    others = _simulated_pilots(main) if beside is None else [Runs(path) for path in beside]
    if len(others) >= len(COLOURS):
        raise GazeforageError(f"A report can set {len(COLOURS) - 1} cohorts beside one; found {len(others)}.")
    return [_read(each, colour) for each, colour in zip([main, *others], COLOURS, strict=False)]


def _simulated_pilots(runs: Runs) -> list[Runs]:
    pilots = []
    for folder in runs.pilots:
        try:
            if next(iter(pilot := Runs(folder))).header.tracker == "agent":
                pilots.append(pilot)
        except GazeforageError as error:
            logging.getLogger(__name__).warning("The pilot %s is left out. %s", folder.name, error)
    pilots.sort(key=lambda pilot: -len(pilot.folders))
    if left := [pilot.path.name for pilot in pilots[_PILOTS_BY_DEFAULT:]]:
        logging.getLogger(__name__).warning("Not shown: %s. Choose pilots with --beside.", ", ".join(left))
    return pilots[:_PILOTS_BY_DEFAULT]


def _read(runs: Runs, colour: str) -> Cohort:
    tables = tables_of(runs, ours_win=True)
    setups: dict[str, Setup] = {}
    for participant, session in zip(tables.participants["participant"], runs, strict=False):
        h = session.header
        key = json.dumps(
            [session.design, h.kind, h.tracker, h.protocol, h.rig, h.options, h.weights, h.packages]
        )
        setups.setdefault(key, Setup(session, [])).participants.append(participant)
    factors = [name for setup in setups.values() for name in setup.session.protocol.factors]
    tables = replace(
        tables,
        trials=_with_safe_names(tables.trials, factors),
        participants=_with_safe_names(tables.participants, factors),
    )
    logs = [SessionLog(session) for session in itertools.islice(runs, SAMPLE_SIZE)]
    is_people = runs.folders[0].parent.resolve().name == "data"
    return Cohort(
        label="People" if is_people else f"Pilot {runs.path.resolve().name}",
        colour=colour,
        tables=tables,
        setups=sorted(setups.values(), key=lambda setup: -len(setup.participants)),
        sample=_with_layouts(logs),
        sessions={log.participant: log.session for log in logs},
        unused=runs.unused,
    )


def factor_column(factor: str) -> str:
    """Return the column of a cohort's tables that has a factor's levels. No measure has such a name."""
    return THEIR_PREFIX + factor


def _with_safe_names(table: pd.DataFrame, factors: Iterable[str]) -> pd.DataFrame:
    lacking = [name for name in factors if name in table and factor_column(name) not in table]
    return table.assign(**{factor_column(name): table[name] for name in lacking})


def _with_layouts(logs: Iterable[SessionLog]) -> Tables:
    parts = [
        {name: frame(name, rows) for name, rows in log.rows(layouts=True).items() if name in TABLES}
        for log in logs
    ]
    return tables_from(
        {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in TABLES}
    )
