"""The design as it really ran, and how well it is balanced."""

from collections.abc import Iterator

import pandas as pd

from gazeforage.experiment.analysis.measures.selection import TRIAL, rows_of
from gazeforage.experiment.analysis.report.cohorts import Cohort
from gazeforage.experiment.analysis.report.parts import Notice, Table, TableCell, counted, number, span
from gazeforage.experiment.records.changes import who_differs
from gazeforage.protocols.design import blocks_of, groups_of
from gazeforage.protocols.ordering import cycle_length

_MOST_ALTERNATIVES = 3


def design_parts(cohort: Cohort) -> Iterator[Table | Notice]:
    designs: dict[str, list[str]] = {}
    for setup in cohort.setups:
        designs.setdefault(setup.session.design, []).extend(setup.participants)
    if difference := who_differs(designs):
        yield Notice(difference)
    yield from map(Notice, cohort.unused)
    if len(cohort.setups) > 1:
        yield Notice(
            f"These sessions ran with {len(cohort.setups)} different set-ups (player, protocol, rig or "
            "software). The figures pool them; Methods describes each."
        )
    if len(cohort.foraging):
        yield _conditions(cohort)
    if len(cohort.searches):
        yield _budgets(cohort)
    if len(cohort.tables.trials):
        yield _order(cohort)


def _conditions(cohort: Cohort) -> Table:
    targets = rows_of(cohort.tables.targets, cohort.foraging, "condition")
    rows = []
    for name in cohort.setups[0].session.protocol.foraging.conditions | dict.fromkeys(
        cohort.foraging["condition"].unique()
    ):
        if len(trials := cohort.foraging[cohort.foraging["condition"] == name]):
            own = targets[targets["condition"] == name]
            each = span(trials.groupby("participant").size())
            row = [_alternatives(own, "value"), _alternatives(own, "count"), span(trials["n_items"]), each]
            rows.append([name, *row, number(trials["participant"].nunique()), number(len(trials))])
    header = ["Condition", "Values", "Target counts", "Items", "Trials each", "Participants", "Trials"]
    return Table("Foraging conditions", "Complete trials, practice left out.", header, rows)


def _alternatives(targets: pd.DataFrame, column: str) -> str:
    kinds = targets.pivot(index=TRIAL, columns="target", values=column).drop_duplicates()
    if len(kinds) > _MOST_ALTERNATIVES:
        return f"{len(kinds):,} sets, {span(targets[column])}"
    return " or ".join(sorted(", ".join(map(str, kind.dropna())) for _, kind in kinds.iterrows()))


def _budgets(cohort: Cohort) -> Table:
    trials = cohort.searches
    rows = [
        [
            str(budget),
            span(own.groupby("participant").size()),
            span(own.groupby("scene").size().reindex(trials["scene"].unique(), fill_value=0)),
            number(100 * len(own) / len(trials), 1),
            number(len(own)),
        ]
        for budget, own in trials.groupby("max_saccades")
    ]
    caption = (
        f"{counted(trials['scene'].nunique(), 'scene')}. Budgets are dealt at random, whatever the scene."
    )
    header = ["Saccades allowed", "Trials of each participant", "Trials of each scene", "Share (%)", "Trials"]
    return Table("Search budgets", caption, header, rows)


def _order(cohort: Cohort) -> Table:
    blocks = cohort.tables.trials.drop_duplicates(["participant", "block"])
    names = blocks["condition"].where(blocks["task"] == "foraging", "Search")
    counts = pd.crosstab(names.where(~blocks["practice"], names + " (practice)"), blocks["block"])
    most = counts.to_numpy().max()
    rows: list[list[str | TableCell]] = [
        [str(name), *(TableCell(number(n) if n else "", f"heat{-(-4 * n // most)}") for n in row)]
        for name, row in counts.iterrows()
    ]
    protocol = cohort.setups[0].session.protocol
    cycle = cycle_length(protocol, blocks_of(protocol, groups_of(protocol)[0]))
    people = cohort.tables.participants
    finished = people.loc[people["status"] == "complete", "slot"]
    uses = ((finished - 1) % cycle).value_counts().reindex(range(cycle), fill_value=0)
    if cycle == 1:
        verdict = "Everyone runs the blocks in one order."
    elif short := int((uses.max() - uses).sum()) if len(finished) else cycle:
        verdict = (
            f"The {cycle} orders of the design are not yet used equally: that takes "
            f"{counted(short, 'more complete session')}."
        )
    else:
        verdict = f"Balanced: each of the {cycle} orders has {counted(int(uses.max()), 'complete session')}."
    caption = f"Participants who began each kind of block at each place in the session. {verdict}"
    return Table("Order of blocks", caption, ["Block", *map(str, counts.columns)], rows)
