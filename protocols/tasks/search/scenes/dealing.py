"""Dealing scenes and budgets to search blocks, so that they rotate from slot to slot.

All participants start from one shuffle of the scenes. Three things then turn with the slot, each so that it
crosses those before it: the cell that a scene is in, the version that is shown of it, and its
treatment: its budget, and whether its target is taken out.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count
from typing import NamedTuple

import numpy as np

from gazeforage.protocols.planning.balance import apportion, crossed_turn, evenly_spread, has_share
from gazeforage.protocols.planning.design import SCENE_TABLE, BlockDesign, Cell, Layer, with_layer
from gazeforage.protocols.planning.orders import cells_in_turn, is_weighted, usual_count
from gazeforage.protocols.planning.prose import counted
from gazeforage.protocols.planning.randomness import Stream, one_of, shuffled
from gazeforage.protocols.planning.task import BlockPlan, Dealer
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.tasks.search.drawing import DealtScene
from gazeforage.protocols.tasks.search.scenes.random_dealing import too_few_scenes
from gazeforage.protocols.tasks.search.settings import SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene


class _Card(NamedTuple):
    """A scene, its row in the table, and which of its family's versions it is."""

    row: int
    scene: Scene
    version: int


class _Treatment(NamedTuple):
    budget: int | None
    absent: bool = False


_Dealt = list[tuple[_Card, _Treatment]]


class _Pool(NamedTuple):
    """Which scenes some trials draw from. Pools choose in sorted order: the most particular first."""

    is_scored: bool
    takes_any: bool
    is_shuffled: bool
    condition: str
    own_block: int


@dataclass
class _Seats:
    """The trials that one cell has in one block. `count` is None until the block has had its share."""

    block: BlockDesign
    cell: Cell
    count: int | None
    dealt: _Dealt = field(default_factory=list)

    @property
    def pool(self) -> _Pool:
        search = search_of(self.cell.settings)
        is_shuffled = search.order == "shuffled"
        own_block = -1 if is_shuffled else self.block.index
        is_scored = not self.block.entry.practice
        return _Pool(is_scored, search.condition is None, is_shuffled, search.condition or "", own_block)

    @property
    def kind(self) -> str:
        """Equal for the same cell in several blocks."""
        return repr((self.cell.levels, self.cell.overlay, self.block.entry.visit))


def deal_searches(blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
    """Return the plans of the search blocks. No scene comes twice, nor do two versions of one."""
    for block in blocks:
        _refuse_scenes_in_table(block)
    seats = [each for block in blocks for each in _seats_of(block, dealer.turn)]
    n_kinds = len({each.kind for each in seats if each.pool.is_scored}) or 1
    families = _families(dealer)
    n_versions = math.lcm(*map(len, families))
    version_turn = crossed_turn(dealer.turn, n_versions, n_kinds)
    left = [family[(place + version_turn) % len(family)] for place, family in enumerate(families)]
    rotation = n_versions
    for pool in sorted({each.pool for each in seats}):
        fitting = [card for card in left if pool.takes_any or card.scene.condition == pool.condition]
        if not pool.is_shuffled:
            fitting.sort()
        _share_out(pool, seats, left)
        own = [each for each in seats if each.pool == pool]
        rotation = math.lcm(rotation, n_versions * _deal_pool(pool, own, fitting, dealer, n_versions))
        taken = {card.row for each in own for card, _ in each.dealt}
        left = [card for card in left if card.row not in taken]
    plans = [
        _plan(block, [each for each in seats if each.block is block], dealer, rotation) for block in blocks
    ]
    plans[0].notes = list(_uneven_absences(seats, same_stimuli=dealer.protocol.same_stimuli))
    return plans


def _refuse_scenes_in_table(block: BlockDesign) -> None:
    for name in ("image", "scene"):
        if any(name in row["cells"] for row in block.entry.rows):
            raise SettingError(
                f'its column "{name}" would not choose the scenes. Name a scene table as search.scenes; '
                f'it takes columns such as "search.cue_s" too. For a mere note, call it "note_{name}".',
                place=("blocks", block.source, "table"),
            )


def _uneven_absences(seats: list[_Seats], *, same_stimuli: bool) -> Iterator[str]:
    """Yield a sentence on each cell whose trials, in all its blocks, cannot have the share that is asked."""
    kinds: dict[tuple[_Pool, str], list[_Seats]] = {}
    for each in seats:
        kinds.setdefault((each.pool, each.kind), []).append(each)
    for own in kinds.values():
        cell = own[0].cell
        share = search_of(cell.settings).absent_share or 0
        absences = [treatment.absent for each in own for _, treatment in each.dealt]
        n_absent = sum(absences)
        n_trials = len(absences)
        alternates = search_of(cell.settings).odd_absent_trial == "alternates" and not same_stimuli
        if (
            n_trials
            and not has_share(n_absent, n_trials, share)
            and not (alternates and own[0].pool.is_scored)
        ):
            multiple = next(n for n in count(1) if has_share(round(n * share), n, share))
            yield (
                f"search.absent_share is {share:g}, but in {cell.in_words} everyone has no target in "
                f"{n_absent} of {counted(n_trials, 'trial')}: a share of {n_absent / n_trials:.2f} "
                f"({100 * n_absent / n_trials:.0f} %). Give each cell a multiple of {multiple} trials."
            )


def _seats_of(block: BlockDesign, turn: int) -> list[_Seats]:
    if block.entry.trials is None and not block.rows and not is_weighted(block):
        return [_Seats(block, cell, None) for cell in block.cells]
    counts = Counter(map(id, cells_in_turn(block, usual_count(block), turn)))
    return [_Seats(block, cell, counts[id(cell)]) for cell in block.cells]


def _families(dealer: Dealer) -> list[list[_Card]]:
    """Return the versions of each scene, the scenes in the order that all participants share."""
    families: dict[str | int, list[_Card]] = {}
    for row, scene in enumerate(dealer.catalogue.scenes):
        family = families.setdefault(scene.version_of or row, [])
        family.append(_Card(row, scene, len(family)))
    return shuffled(dealer.common_rng(Stream.SCENES), list(families.values()))


def _share_out(pool: _Pool, seats: list[_Seats], left: list[_Card]) -> None:
    """Give the pool's blocks that have no number of trials their share of the scenes that are over.

    All cells of a block get the same share, and so do all blocks that one entry of the protocol makes.
    """

    def share(of: _Pool) -> tuple[int, int]:
        alike = [each for each in seats if each.pool.condition == of.condition and not each.dealt]
        fitting = sum(of.takes_any or card.scene.condition == of.condition for card in left)
        over = fitting - sum(each.count or 0 for each in alike)
        return divmod(over, sum(each.count is None for each in alike))

    for each in seats:
        if each.pool == pool and each.count is None:
            siblings = [other for other in seats if other.block.source == each.block.source]
            whole, rest = min(share(other.pool) for other in siblings)
            takes_one_more = rest > 0 and len(siblings) == 1
            for sibling in siblings:
                sibling.count = max(1, whole + takes_one_more)


def _deal_pool(pool: _Pool, seats: list[_Seats], cards: list[_Card], dealer: Dealer, n_versions: int) -> int:
    """Fill the seats, and return the number of slots in which each scene passes through each cell."""
    kinds: dict[str, list[_Seats]] = {}
    for each in seats:
        kinds.setdefault(each.kind, []).append(each)
    sizes = {kind: sum(each.count or 0 for each in own) for kind, own in kinds.items()}
    needed = sum(sizes.values())
    if needed > len(cards):
        raise too_few_scenes(seats[0].cell, needed, len(cards), dealer.catalogue.scenes)
    lane_size = math.gcd(*sizes.values()) or 1
    lanes = evenly_spread(list(sizes), [size // lane_size for size in sizes.values()])
    turn = dealer.turn if pool.is_scored else 0
    cycle = max(1, len(lanes)) * n_versions
    if pool.is_scored and pool.is_shuffled and cards:  # scenes that are over come in after a whole rotation
        first = turn // (cycle * _n_treatments(search_of(seats[0].cell.settings))) * needed % len(cards)
        cards = cards[first:] + cards[:first] if needed < len(cards) else cards
    by_kind: dict[str, list[_Card]] = {kind: [] for kind in kinds}
    for place, card in enumerate(cards[:needed]):
        lane = place // lane_size if pool.is_shuffled else place
        by_kind[lanes[(lane + turn) % len(lanes)]].append(card)
    for place, (kind, own) in enumerate(kinds.items()):
        cell = own[0].cell
        address = (own[0].block.index, own[0].block.cells.index(cell))
        dealt = _treated(by_kind[kind], cell, turn, cycle, n_versions)
        if _has_an_odd_absence(
            search_of(cell.settings), dealt, place, turn, math.lcm(cycle, dealer.order_cycle)
        ):
            dealt = _with_one_more_absent(
                search_of(cell.settings), dealt, dealer.rng(Stream.BUDGETS, *address)
            )
        rng = dealer.rng(Stream.SCENES, *address)
        dealt = shuffled(rng, dealt) if pool.is_shuffled else sorted(dealt)
        for each in own:
            each.dealt = [dealt.pop(0) for _ in range(each.count or 0)]
    return max(1, len(lanes)) if pool.is_scored else 1


def _treated(cards: list[_Card], cell: Cell, turn: int, cycle: int, n_versions: int) -> _Dealt:
    """Return a cell's scenes, each with its row's budget or one of the protocol's treatments."""
    fixed = [(card, _Treatment(card.scene.max_saccades)) for card in cards if card.scene.max_saccades]
    # Versions alternate, and so do budgets. Taking one version at a time keeps the two from going together.
    by_version = [card for first in range(n_versions) for card in cards[first::n_versions]]
    free = [card for card in by_version if card.scene.max_saccades is None]
    # Likewise the scenes that a table has left without a target get their share of each budget.
    free.sort(key=lambda card: card.scene.target is None)
    if not free:
        return fixed
    counts = _treatments(search_of(cell.settings), len(free))
    deck = evenly_spread(list(counts), list(counts.values()))
    step = crossed_turn(turn, len(deck) // math.gcd(*counts.values()), cycle)
    return [*fixed, *((card, deck[(place + step) % len(deck)]) for place, card in enumerate(free))]


def _n_treatments(search: SearchSettings) -> int:
    return len(search.budgets or [None]) * (2 if search.absent_share else 1)


def _has_an_odd_absence(
    search: SearchSettings, dealt: _Dealt, cell_place: int, turn: int, cycle: int
) -> bool:
    """Return whether it is this slot's turn for the fraction of a trial that `absent_share` leaves over.

    Cells take their turns one after another, and the turns cross a `cycle` of so many slots.
    """
    if search.odd_absent_trial != "alternates":
        return False
    n_trials = sum(card.scene.max_saccades is None for card, _ in dealt)
    left_over = _absences_due(search, n_trials) % 1
    step = cell_place + (turn if cycle == 1 else crossed_turn(turn, left_over.denominator, cycle))
    given_before, given_after = (math.ceil(n * left_over - Fraction(1, 2)) for n in (step, step + 1))
    return given_after > given_before


def _with_one_more_absent(search: SearchSettings, dealt: _Dealt, rng: np.random.Generator) -> _Dealt:
    """Take it from a budget that is furthest below its share. Its scene is drawn at random."""
    free = {place: each for place, (card, each) in enumerate(dealt) if card.scene.max_saccades is None}
    lacking: defaultdict[int | None, Fraction] = defaultdict(Fraction)
    for treatment in free.values():
        lacking[treatment.budget] += _absences_due(search, 1) - treatment.absent
    most = max(lacking.values())
    chosen = one_of(
        rng, [place for place, each in free.items() if not each.absent and lacking[each.budget] == most]
    )
    card, treatment = dealt[chosen]
    return [*dealt[:chosen], (card, treatment._replace(absent=True)), *dealt[chosen + 1 :]]


def _absences_due(search: SearchSettings, n_trials: int) -> Fraction:
    return n_trials * Fraction(str(search.absent_share or 0))


def _treatments(search: SearchSettings, n_trials: int) -> Counter[_Treatment]:
    """Return how many trials get each. Budgets keep their proportions, and share the absences."""
    budgets: list[int | None] = [None] * n_trials
    if search.budgets is not None:
        counts = apportion(n_trials, list(search.budgets.values()))
        budgets = [budget for budget, n in zip(search.budgets, counts, strict=True) for _ in range(n)]
    if search.odd_absent_trial == "alternates":
        n_absent = math.floor(_absences_due(search, n_trials))
    else:
        share = search.absent_share or 0
        n_absent = apportion(n_trials, [round(1 - share, 9), share])[1]
    absences = evenly_spread([False, True], [n_trials - n_absent, n_absent])
    return Counter(map(_Treatment, budgets, absences))


def _plan(block: BlockDesign, seats: list[_Seats], dealer: Dealer, rotation: int) -> BlockPlan:
    if block.rows:
        left = {id(each.cell): iter(each.dealt) for each in seats}
        in_turn = [
            (next(left[id(cell)]), cell) for cell in cells_in_turn(block, usual_count(block), dealer.turn)
        ]
    else:
        longest = max(len(each.dealt) for each in seats)
        in_turn = [
            (each.dealt[n], each.cell) for n in range(longest) for each in seats if n < len(each.dealt)
        ]
    if all(each.pool.is_shuffled for each in seats) or block.rows:
        order = dealer.order_of(block, [cell for _, cell in in_turn])
        trials = [in_turn[place] for place in order]
    elif any(factor.limits_runs for factor in block.by_trial.values()):
        raise SettingError(
            "its scenes come in the order of their table, which leaves no room for repeat_share or max_run. "
            "Remove one or the other.",
            place=("blocks", block.source),
        )
    else:
        trials = sorted(in_turn, key=lambda trial: trial[0][0].row)
    dealt = [DealtScene(card.scene, *treatment) for (card, treatment), _ in trials]
    cells = [with_scene_layer(dealer.protocol, cell, card.scene) for (card, _), cell in trials]
    return BlockPlan(block, cells, dealt, rotation)


def with_scene_layer(protocol: Protocol, cell: Cell, scene: Scene) -> Cell:
    """Return a cell with what a scene's row sets."""
    if not scene.settings:
        return cell
    return with_layer(protocol, cell, Layer(SCENE_TABLE, scene.settings), f"the row of {scene.name}")
