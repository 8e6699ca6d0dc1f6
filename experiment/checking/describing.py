"""A design in words: its blocks, cells, balance, sizes and length."""

import math
from collections import Counter
from itertools import groupby, pairwise

from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.balance import block_order
from gazeforage.protocols.planning.checks import design_warnings
from gazeforage.protocols.planning.design import described, groups_of
from gazeforage.protocols.planning.durations import in_frames, is_rounded
from gazeforage.protocols.planning.orders import derived_levels
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.protocols.planning.procedure import durations_in, staircase_in_words
from gazeforage.protocols.planning.prose import counted, listed
from gazeforage.protocols.planning.study_factors import study_factors
from gazeforage.protocols.planning.task import BlockPlan, Summary
from gazeforage.protocols.schema.paths import path_to
from gazeforage.stimuli.geometry import extent_deg

_SLOTS_LISTED = 6
_CELLS_LISTED = 60


def _cell_lines(plan: Plan) -> list[str]:
    """The cells come first, and then the levels of each derived factor."""
    counts: Counter[tuple[str, str]] = Counter()
    derived: Counter[tuple[str, str]] = Counter()
    may_be_fewer = set()
    for block in sorted(plan.blocks, key=lambda block: block.design.index):
        entry = block.design.entry
        if entry.practice or not block.trials:
            continue
        keys = [(entry.task, described(cell.levels) or "no factor") for cell in block.design.cells]
        counts.update(dict.fromkeys(keys, 0))
        counts.update((entry.task, described(cell.levels) or "no factor") for cell in block.cells)
        levels = [carried | cell.levels for carried, cell in zip(block.carried, block.cells, strict=True)]
        for before, now in pairwise(levels):
            for name, level in derived_levels(plan.protocol.factors, before, now).items():
                keys.append((entry.task, described({name: level})))
                derived[keys[-1]] += 1
        if entry.until:
            may_be_fewer.update(keys)
    return [
        f"{key[0]}, {key[1]}: {'at most ' if key in may_be_fewer else ''}{counted(count, 'trial')}"
        for key, count in [*counts.items(), *sorted(derived.items())]
    ]


class DesignInWords:
    """Each method returns the lines of one section of `check`. They are about slot 1 of each group."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._plans = [Plan(study.protocol, study.catalogue, 1, group) for group in groups_of(study.protocol)]
        self._first = self._plans[0]
        self._summaries: dict[int, Summary] = {}

    def _summary(self, block: BlockPlan) -> Summary:
        if id(block) not in self._summaries:
            self._summaries[id(block)] = task_of(block).describe(block, self._study.catalogue)
        return self._summaries[id(block)]

    def blocks(self) -> list[str]:
        plan = self._first
        ends_early = any(block.design.entry.until for block in plan.blocks)
        n_trials = (
            f"{'at most ' if ends_early else ''}{plan.n_trials} trial{'' if plan.n_trials == 1 else 's'}"
        )
        lines = [f"{counted(len(plan.blocks), 'block')}, {n_trials}"]
        if len(self._plans) > 1:
            lines[0] += f", in each of {len(self._plans)} groups; for {described(plan.group)}:"
        in_order = sorted(plan.blocks, key=lambda block: block.design.index)
        for visit, blocks in groupby(in_order, lambda block: block.design.entry.visit):
            if in_order[-1].design.entry.visit > 1:
                lines.append(f"visit {visit}")
            lines += (self._block_line(block) for block in blocks if block.design.repetition == 1)
        staircases = plan.protocol.staircases.items()
        return [*lines, *(staircase_in_words(name, each) for name, each in staircases), *self._stimuli()]

    def _block_line(self, block: BlockPlan) -> str:
        entry = block.design.entry
        line = f"{block.design.index + 1:>2}. {entry.task:<8} "
        if block.trials:
            line += f"{len(block.trials):>3} {'practice ' if entry.practice else ''}trials  "
        own_levels = {name: level for name, level in block.design.levels.items() if name in entry.cross}
        parts = [
            described(own_levels),
            self._summary(block).label,
            f"{entry.times} times" if entry.times > 1 else "",
            f"from {entry.table}, {'in its order' if entry.order == 'table' else 'shuffled'}"
            if entry.table
            else "",
            f"adapts {listed(entry.adapt)}" if entry.adapt else "",
            f"holds {listed(entry.hold)}" if entry.hold else "",
            f"until {entry.until}" if entry.until else "",
        ]
        return line + "; ".join(filter(None, parts))

    def _stimuli(self) -> list[str]:
        catalogue = self._study.catalogue
        lines = [f"{len(catalogue.items)} pictures"] if catalogue.items else []
        if catalogue.scenes:
            n_spare = sum(scene.is_spare for scene in catalogue.scenes)
            spare = f", and {n_spare} built-in ones for practice" if n_spare else ""
            lines.append(f"{len(catalogue.scenes) - n_spare} scenes{spare}")
        if conditions := Counter(scene.condition for scene in catalogue.scenes if scene.condition):
            lines.append("scenes in each condition: " + ", ".join(f"{k} {n}" for k, n in conditions.items()))
        scored = [block for block in self._first.blocks if not block.design.entry.practice]
        for task in self._study.protocol.task_order:
            own = [block for block in scored if block.design.entry.task == task]
            lines += task_of(own[0]).totals(own) if own else ()
        return lines

    def cells(self) -> list[str]:
        """Return one participant's trials in each combination of levels, practice left out."""
        if not study_factors(self._study.protocol):
            return []
        lines = [line for plan in self._plans for line in _cell_lines(plan)]
        more = len(lines) - _CELLS_LISTED
        return [*lines[:_CELLS_LISTED], f"... and {more} more"] if more > 0 else lines

    def balance(self) -> list[str]:
        plan = self._first
        of_a_group = " of a group" if len(self._plans) > 1 else ""
        lines = ["everyone runs the blocks in the order above"]
        if plan.order_cycle > 1:
            lines = [
                f"the order of blocks is balanced over every {plan.order_cycle} participants{of_a_group}"
            ]
            designs = sorted((block.design for block in plan.blocks), key=lambda design: design.index)
            for slot in range(1, min(plan.order_cycle, _SLOTS_LISTED) + 1):
                order = block_order(plan.protocol, designs, slot)
                lines.append(f"slot {slot}: " + " ".join(str(index + 1) for index in order))
            lines.append(
                "if one block must follow another, as a test follows training, write `block_order: fixed`"
            )
        cycle = math.lcm(*(each.whole_cycle for each in self._plans))
        if cycle * len(self._plans) > 1:
            in_each = f": {cycle} in each of {len(self._plans)} groups" if of_a_group else ""
            lines.append(f"the design is whole with every {cycle * len(self._plans)} participants{in_each}")
        asked = [name for name, factor in plan.protocol.factors.items() if factor.ask]
        return [*lines, *(f"the operator gives the level of {name}" for name in asked)]

    def warnings(self) -> list[str]:
        notes = [note for plan in self._plans for block in plan.blocks for note in block.notes]
        return list(dict.fromkeys([*design_warnings(self._study.protocol), *notes]))

    def sizes(self) -> list[str]:
        sizes_px: dict[str, list[tuple[int, ...]]] = {"display": [self._study.rig.size_px]}
        blocks = [block for plan in self._plans for block in plan.blocks]
        for block in blocks:
            for name, found in self._summary(block).sizes_px.items():
                sizes_px.setdefault(name, []).extend(found)
        cells = (cell for block in blocks for cell in block.design.cells)
        sizes_px["start tolerance"] = [(cell.settings.start_dot.tolerance_px,) for cell in cells]
        return [
            f"{name:<16}" + " to ".join(map(self._in_both_units, dict.fromkeys((min(found), max(found)))))
            for name, found in sizes_px.items()
            if found
        ]

    def _in_both_units(self, size_px: tuple[int, ...]) -> str:
        degrees = (f"{extent_deg(side, distance_px=self._study.rig.distance_px):.2f}" for side in size_px)
        return f"{' × '.join(map(str, size_px))} px ({' × '.join(degrees)} deg)"

    def frames(self) -> list[str]:
        """Return how long each screen will really last."""
        refresh_hz = self._study.rig.refresh_hz
        lines = []
        for duration in durations_in(self._study.protocol):
            setting = f"{path_to(duration.place)}: {duration.asked_s:g}"
            verb = "is rounded to" if is_rounded(duration, refresh_hz) else "is"
            lines.append(f"{setting} {verb} {in_frames(duration, refresh_hz)} at {refresh_hz:g} Hz")
        lines = sorted(set(lines))
        more = len(lines) - _CELLS_LISTED
        return [*lines[:_CELLS_LISTED], f"... and {more} more"] if more > 0 else lines

    def duration(self) -> list[str]:
        visits = sorted({entry.visit for entry in self._study.protocol.blocks})
        lines = []
        for visit in visits:
            minutes = sorted({max(1, round(self._visit_s(plan, visit) / 60)) for plan in self._plans})
            span = " to ".join(map(str, dict.fromkeys((minutes[0], minutes[-1]))))
            which = f"visit {visit}: " if len(visits) > 1 else ""
            unit = "minute" if span == "1" else "minutes"
            lines.append(f"{which}about {span} {unit}, without setting up the tracker")
        return lines

    def _visit_s(self, plan: Plan, visit: int) -> float:
        breaks = plan.protocol.breaks
        total_s = 0.0
        for block in plan.blocks:
            entry = block.design.entry
            if entry.visit == visit:
                summary = self._summary(block)
                trials_s = len(block.trials) * summary.trial_s
                if entry.until is not None and entry.until.time_s is not None:
                    trials_s = min(trials_s, entry.until.time_s)
                n_breaks = int(block.number in breaks.after_blocks)
                if breaks.every_trials is not None:
                    n_breaks += sum(trial % breaks.every_trials == 0 for trial in block.trials)
                total_s += summary.opening_s + trials_s + n_breaks * breaks.min_s
        return total_s
