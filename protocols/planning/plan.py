"""One participant's blocks and trials, fixed by the protocol, the stimuli, a group and a slot."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from msgspec import Struct

from gazeforage.protocols.planning.balance import block_order, cycle_length
from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.design import BlockDesign, Laid, blocks_of, groups_of
from gazeforage.protocols.planning.orders import carried_by, derived_levels, rotation_of
from gazeforage.protocols.planning.randomness import Stream
from gazeforage.protocols.planning.staircases import with_staircases
from gazeforage.protocols.planning.task import BlockPlan, Dealer, Task, task_named
from gazeforage.protocols.play.outcomes import StaircaseStep, TrialStarted
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import MAX_TRIALS, SettingError
from gazeforage.stimuli.catalogue import Catalogue


class Position(Struct, frozen=True, array_like=True):
    """Which trial of the plan has the number `trial`. `block` counts from 1, and `place` in it from 0."""

    trial: int
    block: int
    place: int
    attempt: int = 1


class Plan:
    """`blocks` are in running order. Blocks, trials and slots count from 1, and slots within each group.

    `group` has the level of each factor that varies between participants; by default, the first of each.
    """

    def __init__(
        self, protocol: Protocol, catalogue: Catalogue, slot: int, group: Mapping[str, str] | None = None
    ) -> None:
        self.protocol = protocol
        self.catalogue = catalogue
        self.slot = slot
        self.group = groups_of(protocol)[0] | dict(group or {})
        designs = blocks_of(protocol, self.group)
        _refuse_too_many(_least_trials(designs))
        self.order_cycle = cycle_length(protocol, designs)
        """The number of slots over which the order of blocks is balanced."""
        self._dealer = Dealer(protocol, catalogue, slot, self.order_cycle)
        dealt: dict[int, BlockPlan] = {}
        for name in protocol.task_order:
            own = [design for design in designs if design.entry.task == name]
            dealt |= {block.design.index: block for block in task_named(name).deal(own, self._dealer)}
        self.blocks = [dealt[index] for index in block_order(protocol, designs, slot)]
        self.n_trials = 0
        """How many there are if no block ends early and no trial restarts."""
        for number, block in enumerate(self.blocks, start=1):
            block.number = number
            block.trials = range(self.n_trials + 1, self.n_trials + 1 + len(block.cells))
            self.n_trials += len(block.cells)
            block.carried = carried_by(
                block.design, block.cells, self._dealer.rng(Stream.ROWS, block.design.index)
            )
        _refuse_too_many(self.n_trials)
        self._adapted: Laid = {}  # a staircase keeps coming back to the same values

    @cached_property
    def block_sizes(self) -> tuple[int, ...]:
        return tuple(len(block.trials) for block in self.blocks)

    @property
    def whole_cycle(self) -> int:
        """The number of slots that balances both the order of blocks and the rotation of stimuli."""
        remainders = (rotation_of(block.design, len(block.cells)) for block in self.blocks)
        turning = () if self.protocol.same_stimuli else remainders
        return math.lcm(self.order_cycle, *(block.rotation for block in self.blocks), *turning)

    def trial(self, block: BlockPlan, number: int) -> TrialSpec:
        """Return one of `block.trials`, with any staircase at its start."""
        return self.trial_at(Position(number, block.number, block.trials.index(number)))

    def trial_at(
        self, position: Position, steps: Sequence[StaircaseStep] = (), earlier: Sequence[Row] = ()
    ) -> TrialSpec:
        """Return a trial, given the staircases' `steps` so far, and the rows of the `earlier` trials."""
        block = self.blocks[position.block - 1]
        entry = block.design.entry
        cell, values = with_staircases(self.protocol, block.cells[position.place], steps, self._adapted)
        levels = cell.levels
        if position.place > 0:
            before, now = (
                block.carried[n] | block.cells[n].levels for n in (position.place - 1, position.place)
            )
            levels = levels | derived_levels(self.protocol.factors, before, now)
        record = TrialStarted(
            trial=position.trial,
            block=position.block,
            task=entry.task,
            practice=entry.practice,
            place=position.place,
            visit=entry.visit,
            attempt=position.attempt,
            repetition=block.design.repetition,
            levels=levels,
            settings=cell.overlay,
            carried=block.carried[position.place],
            staircases=values,
        )
        address = [block.design.index, position.place]
        if position.attempt > 1:
            address.append(position.attempt)
        trial = TrialSpec(
            record=record,
            settings=cell.settings,
            dealt=block.dealt[position.place] if block.dealt else None,
            rng=partial(self._dealer.rng, Stream.TRIAL, *address),
            catalogue=self.catalogue,
            size_px=cell.settings.look.page_px,
            earlier_rows=earlier if task_of(block).reads_earlier_trials else None,
        )
        return task_of(block).draw(trial)


def deal_task(
    protocol: Protocol, catalogue: Catalogue, slot: int, group: Mapping[str, str], task: str
) -> list[BlockPlan]:
    """Return the blocks of one task alone, in the protocol's order, to see whether they can be dealt."""
    designs = blocks_of(protocol, group)
    _refuse_too_many(_least_trials(designs))
    dealer = Dealer(protocol, catalogue, slot, cycle_length(protocol, designs))
    return task_named(task).deal([design for design in designs if design.entry.task == task], dealer)


def task_of(block: BlockPlan) -> Task:
    return task_named(block.design.entry.task)


def _least_trials(designs: Sequence[BlockDesign]) -> int:
    return sum(design.entry.trials or len(design.rows) for design in designs)


def _refuse_too_many(n_trials: int) -> None:
    if n_trials > MAX_TRIALS:
        raise SettingError(
            f"A session may have at most {MAX_TRIALS} trials; found {n_trials}.", place=("blocks",)
        )
