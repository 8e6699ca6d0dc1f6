"""The design as it really ran, and how well it is balanced."""

from collections.abc import Iterable, Iterator

import pandas as pd

from gazeforage.experiment.analysis.figures.cohorts import Cohort, factor_column
from gazeforage.experiment.analysis.figures.parts import Notice, Table, TableCell, number
from gazeforage.experiment.records.sessions.changes import who_differs
from gazeforage.protocols.planning.design import Levels, described, factors_that_vary, groups_of
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.prose import counted


def design_parts(cohort: Cohort, of_the_tasks: Iterable[Table]) -> Iterator[Table | Notice]:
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
    yield from of_the_tasks
    if len(cohort.tables.trials):
        yield _order(cohort)


def _block_names(cohort: Cohort) -> pd.Series:
    """Return, for each trial, what its block is: its task, any one condition, and its levels."""
    trials = cohort.tables.trials
    protocol = cohort.setups[0].session.protocol
    named = {entry.condition for entry in protocol.blocks}
    has_one = trials.groupby(["participant", "block"])["condition"].transform("nunique") == 1
    names = trials["condition"].where(
        has_one & trials["condition"].isin(named), trials["task"].str.capitalize()
    )
    for factor in factors_that_vary(protocol, "blocks"):
        names = names + (f", {factor} = " + trials[factor_column(factor)]).fillna("")
    if protocol.blocks[-1].visit > 1:
        names = names + ", visit " + trials["visit"].astype("string")
    return names.where(~trials["practice"], names + " (practice)")


def _order(cohort: Cohort) -> Table:
    blocks = cohort.tables.trials.assign(_name=_block_names(cohort)).drop_duplicates(["participant", "block"])
    counts = pd.crosstab(blocks["_name"], blocks["block"])
    most = counts.to_numpy().max()
    rows: list[list[str | TableCell]] = [
        [str(name), *(TableCell(number(n) if n else "", f"heat{-(-4 * n // most)}") for n in row)]
        for name, row in counts.iterrows()
    ]
    verdicts = " ".join(_verdict(cohort, group) for group in groups_of(cohort.setups[0].session.protocol))
    caption = f"Participants who began each kind of block at each place in the session. {verdicts}"
    return Table("Order of blocks", caption, ["Block", *map(str, counts.columns)], rows)


def _verdict(cohort: Cohort, group: Levels) -> str:
    """A session counts if it is complete, has kept its slot, and met the design that most met."""
    session = cohort.setups[0].session
    plan = Plan(session.protocol, session.header.catalogue, 1, group)
    people = cohort.tables.participants
    counts = (people["status"] == "complete") & ~people["slot_freed"] & (people["design"] == session.design)
    for factor, level in group.items():
        counts &= people[factor_column(factor)] == level
    slots = people.loc[counts.fillna(False), "slot"]
    who = f"For {described(group)}: " if group else ""
    if plan.whole_cycle == 1:
        return f"{who}Everyone runs the blocks in one order ({counted(len(slots), 'complete session')})."
    what = "orders" if plan.whole_cycle == plan.order_cycle else "rotations of blocks and stimuli"
    uses = ((slots - 1) % plan.whole_cycle).value_counts().reindex(range(plan.whole_cycle), fill_value=0)
    short = int((uses.max() - uses).sum()) if len(slots) else plan.whole_cycle
    if short:
        return (
            f"{who}The {plan.whole_cycle} {what} of the design are not yet used equally: that takes "
            f"{counted(short, 'more complete session')}."
        )
    each = counted(int(uses.max()), "complete session")
    return f"{who}Balanced: each of the {plan.whole_cycle} {what} has {each}."
