"""The design as it really ran, and how well it is balanced."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

import pandas as pd

from gazeforage.experiment.analysis.effects.counting import as_levels
from gazeforage.experiment.analysis.figures.cohorts import Cohort, factor_column
from gazeforage.experiment.analysis.figures.parts import Notice, Table, TableCell, number
from gazeforage.experiment.records.sessions.changes import who_differs
from gazeforage.experiment.records.sessions.folders import RecordedSession, open_session
from gazeforage.protocols.planning.design import Levels, described, factors_that_vary, groups_of
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.prose import counted
from gazeforage.protocols.schema.overlays import Overlay, leaves
from gazeforage.protocols.schema.paths import path_to
from gazeforage.stimuli.errors import GazeforageError

_MOST_SLOTS_NAMED = 10


def design_parts(analysed: Cohort, cohort: Cohort, of_the_tasks: Iterable[Table]) -> Iterator[Table | Notice]:
    """`cohort` has everyone who was read, and `analysed` those who count."""
    yield from (Notice(each.sentence.replace("`", "")) for each in cohort.outside)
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
    yield from _levels(cohort)
    yield from of_the_tasks
    if len(cohort.tables.trials):
        yield _order(cohort, set(analysed.tables.participants["participant"]))


def _levels(cohort: Cohort) -> Iterator[Table]:
    rows: list[list[str | TableCell]] = [
        [name, TableCell(level, "name"), TableCell(_settings(overlay), "prose")]
        for name, factor in cohort.protocols[0].factors.items()
        for level, overlay in factor.levels.items()
    ]
    if rows:
        yield Table(
            "Factors", "What each level changes in the protocol.", ["Factor", "Level", "Settings"], rows
        )


def _settings(overlay: Overlay) -> str:
    return "; ".join(f"{path_to(place)} = {value}" for place, value in leaves(overlay)) or "None"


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
        names = names + (f", {factor} = " + as_levels(trials[factor_column(factor)])).fillna("")
    if protocol.blocks[-1].visit > 1:
        names = names + ", visit " + trials["visit"].astype("string")
    return names.where(~trials["practice"], names + " (practice)")


def _order(cohort: Cohort, analysed: set[str]) -> Table:
    blocks = cohort.tables.trials.assign(_name=_block_names(cohort)).drop_duplicates(["participant", "block"])
    blocks = blocks[blocks["participant"].isin(analysed)] if analysed else blocks
    counts = pd.crosstab(blocks["_name"], blocks["block"])
    most = counts.to_numpy().max()
    rows: list[list[str | TableCell]] = [
        [str(name), *(TableCell(number(n) if n else "", f"heat{-(-4 * n // most)}") for n in row)]
        for name, row in counts.iterrows()
    ]
    verdicts = " ".join(
        _verdict(cohort, group, analysed) for group in groups_of(cohort.setups[0].session.protocol)
    )
    caption = f"Participants who began each kind of block at each place in the session. {verdicts}"
    if len(counts) == 1:  # a row of equal numbers says nothing
        return Table("Order of blocks", verdicts, [], [])
    return Table("Order of blocks", caption, ["Block", *map(str, counts.columns)], rows)


def _verdict(cohort: Cohort, group: Levels, analysed: set[str]) -> str:
    """A session counts if it is analysed and complete, kept its slot, and met the design that most met."""
    first = cohort.setups[0].session
    plan = Plan(first.protocol, first.header.catalogue, 1, group)
    people = cohort.tables.participants
    complete = analysed & set(people.loc[people["status"] == "complete", "participant"])
    holders = {
        session.header.slot: session
        for session in (*cohort.sessions.values(), *_not_read(cohort))
        if session.header.levels == group and not session.slot_freed
    }
    slots = [
        slot for slot, own in holders.items() if own.participant in complete and own.design == first.design
    ]
    who = f"For {described(group)}: " if group else ""
    cycle = plan.whole_cycle
    if cycle == 1:
        return f"{who}Everyone runs the blocks in one order ({counted(len(slots), 'complete session')})."
    what = "orders" if cycle == plan.order_cycle else "rotations of blocks and stimuli"
    uses = Counter((slot - 1) % cycle for slot in slots)
    most = max(uses.values(), default=1)
    if len(slots) == most * cycle:
        return f"{who}Balanced: each of the {cycle} {what} has {counted(most, 'complete session')}."
    sentences = [f"{who}The {cycle} {what} of the design are not yet used equally."]
    n_slots = cycle * math.ceil(max(holders, default=1) / cycle)
    for slot in sorted(holders.keys() - slots)[:_MOST_SLOTS_NAMED]:
        sentences.append(f"Slot {slot} is missing: {holders[slot].participant} holds it, and does not count.")
    if holders.keys() - slots and first.header.kind == "human":
        sentences.append(
            "A new participant gets such a slot only once it is freed, with free-slot or on its "
            "holder's page in the console."
        )
    then = "Then it" if holders.keys() - slots else "That"
    return " ".join([*sentences, f"{then} takes {counted(n_slots - len(slots), 'more complete session')}."])


def _not_read(cohort: Cohort) -> Iterator[RecordedSession]:
    for participant in cohort.excluded:
        with suppress(GazeforageError):
            yield open_session(cohort.runs.parent / participant)
