"""Foraging in words: a kind of trial for a paper's Methods, and a block for `check`."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from statistics import fmean

from gazeforage.protocols.planning.balance import apportion, has_share
from gazeforage.protocols.planning.durations import Duration
from gazeforage.protocols.planning.prose import counted, in_ms, listed, px_and_deg
from gazeforage.protocols.planning.task import BlockPlan, Summary
from gazeforage.protocols.tasks.foraging.conditions import Distractor, Target
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of
from gazeforage.protocols.tasks.items.change_accounts import change_durations, changes_in_words
from gazeforage.protocols.tasks.items.describing import in_words, short_name

_LEARNING = {
    "tests": "Participants memorised the targets and their values, and passed two recognition tests.",
    "show": "Participants were shown the targets and their values.",
    "none": "Participants were not shown the targets or their values.",
}


def durations_of(settings: ForagingSettings) -> Iterator[Duration]:
    can_retry = settings.learn == "tests" or settings.on_distractor == "restart"
    held = (
        ("the longest trial", "time_limit_s", settings.time_limit_s),
        ("the blank after the array", "blank_s", settings.blank_s if settings.leave is None else None),
        ("the summary", "summary_s", settings.summary_s),
        ("the message before another attempt", "retry_s", settings.retry_s if can_retry else None),
    )
    for what, key, asked_s in held:
        if asked_s:
            yield Duration(what, ("foraging", key), asked_s)
    if (period_s := settings.shuffle_period_s) is not None:
        yield Duration("each layout", ("foraging", "shuffle_period_s"), period_s, every_s=period_s)
    yield from change_durations(settings.changes, "foraging")
    if settings.leave is not None and settings.leave.travel_s:
        yield Duration("the travel", ("foraging", "leave", "travel_s"), settings.leave.travel_s)


def methods_of(settings: ForagingSettings, distance_px: float) -> list[str]:
    length = partial(px_and_deg, distance_px=distance_px)
    sentences = [
        f"In the foraging condition {settings.condition}, {_contents(settings, length)}.",
        _LEARNING[settings.learn],
        _placement(settings, distance_px),
    ]
    if settings.shuffle_period_s is None:
        sentences.append("Items were not reshuffled.")
    else:
        sentences.append(f"Items were reshuffled every {settings.shuffle_period_s:g} s.")
    if settings.speed_px_s:
        speed = px_and_deg(settings.speed_px_s, distance_px)
        sentences.append(f"Items drifted in straight lines at {speed} a second, and bounced off the edges.")
    sentences += changes_in_words(settings.changes, length)
    sentences += [_selection(settings), _ending(settings)]
    if settings.leave is not None:
        sentences.append(
            f"Participants could leave a patch at will, and the next was due {settings.leave.travel_s:g} s "
            "after one had ended."
        )
    return sentences


def _contents(settings: ForagingSettings, length: Callable[[float], str]) -> str:
    condition = settings.played
    if condition.targets:
        targets = listed(
            f"{_kind_in_words(kind, length)} ({counted(kind.value, 'point')} each)"
            for kind in condition.targets
        )
        distractors = [_kind_in_words(kind, length) for kind in condition.distractors]
        return f"the targets were {targets}" + (f", among {listed(distractors)}" if distractors else "")
    pictures = "of the study's own pictures" if settings.pictures else "pictures from Noto Color Emoji"
    if settings.backing is None:
        pictures += ", with no backing"
    share = f"{100 * condition.target_fraction:g} % of them targets"
    prevalence = f"{share} in random shares"
    if condition.counts:
        prevalence = f"with target counts of {_alternatives(condition.counts)}"
    elif condition.shares:
        prevalence = f"{share} in the shares {_alternatives(condition.shares)}"
    return (
        f"arrays held {listed(condition.items, 'or')} {pictures}, {prevalence} and "
        f"{counted(settings.distractor_types, 'kind')} of distractor, and the targets were worth "
        f"{_alternatives(condition.values)} points"
    )


def _kind_in_words(kind: Distractor, length: Callable[[float], str]) -> str:
    words = f"{kind.count} × {short_name(kind) if kind.is_plain else in_words(kind, length)}"
    if kind.name is not None:
        words += f", called {kind.name}"
    if kind.places is not None:
        words += f", at place {listed(kind.places, 'or')}"
    return words if kind.visible else f"{words}, hidden at first"


def _alternatives(numbers: tuple[tuple[float, ...], ...]) -> str:
    return listed(("/".join(f"{number:g}" for number in each) for each in numbers), "or")


def _placement(settings: ForagingSettings, distance_px: float) -> str:
    side = px_and_deg(settings.side_px, distance_px)
    grid = f"{settings.rows} × {settings.columns} grid"
    if settings.fills_cells:
        return f"Items lay on a {grid} of {side} cells."
    area = "{} × {} px".format(*settings.size_px)
    if settings.placement == "ring":
        radii = listed(px_and_deg(radius_px, distance_px) for radius_px in settings.radius_px or ())
        rings = "a ring of radius" if len(settings.radius_px or ()) == 1 else "rings of radius"
        jitter = f", each up to {settings.jitter_px} px off its place" if settings.jitter_px else ""
        return f"Items of {side} lay at evenly spaced places on {rings} {radii}{jitter}."
    if settings.placement == "grid":
        jitter = f", each up to {settings.jitter_px} px off its cell's centre" if settings.jitter_px else ""
        return f"Items of {side} lay on a {grid} of {area}{jitter}."
    how = "scattered" if settings.placement == "scattered" else "clumped by kind"
    return f"Items of {side} were {how}, without overlap, over {area}."


def _selection(settings: ForagingSettings) -> str:
    act = "A click on" if settings.select == "click" else f"Gaze held for {in_ms(settings.select_dwell_s)} on"
    margin = f" (or within {settings.select_margin_px} px of it)" if settings.select_margin_px else ""
    is_by_outline = settings.hit == "outline" and settings.select == "click"
    has_shapes = any(kind.shape for kind in settings.played.kinds)
    target = "a target's own figure" if is_by_outline and has_shapes else "a target"
    then = {
        "go_on": "",
        "end": " and ended the trial",
        "restart": f" and restarted the trial with a new array, for up to {settings.max_attempts} attempts",
    }
    cost = counted(-settings.distractor_points, "point")
    return f"{act} {target}{margin} earned its value; a distractor cost {cost}{then[settings.on_distractor]}."


def _ending(settings: ForagingSettings) -> str:
    limits = []
    if settings.max_clicks is not None:
        limits.append(counted(settings.max_clicks, "click" if settings.select == "click" else "selection"))
    if settings.time_limit_s is not None:
        limits.append(f"{settings.time_limit_s:g} s")
    if settings.goal_points is not None:
        limits.append(counted(settings.goal_points, "point"))
    ends = [f"after {listed(limits, 'or')}"] if limits else []
    if settings.stops_when_empty:
        return f"A trial ended {', or '.join([*ends, 'when no target was left'])}."
    if settings.leave is not None:
        ends.append("when the participant left")
    return f"A trial ended {', or '.join(ends)}; it went on when no target was left."


# What people take, for the estimate of a session's length.
_LEARNING_S = {"tests": 40.0, "show": 10.0, "none": 0.0}
_START_DOT_S = 1.0
_CLICK_S = 1.3
_TRIAL_MB = 6.0
_MOST_LABELS = 8


def summary_of(block: BlockPlan) -> Summary:
    cells = [foraging_of(cell.settings) for cell in block.design.cells]
    learning_s = fmean(_LEARNING_S[settings.learn] for settings in cells)
    n_conditions = len({settings.condition for settings in cells})
    relearning_s = learning_s * (n_conditions - 1) / n_conditions
    return Summary(
        label=_label(cells),
        trial_s=fmean(map(_trial_s, cells)) + relearning_s,
        opening_s=learning_s,
        sizes_px={"array": [each.size_px for each in cells], **_item_sizes(cells)},
        trial_mb=_TRIAL_MB,
    )


def uneven_shares(block: BlockPlan) -> Iterator[str]:
    """Yield a sentence on each condition whose targets cannot be split as its `shares` ask."""
    for cell in block.design.cells:
        settings = foraging_of(cell.settings)
        condition = settings.played
        for shares, n_items in product(condition.shares or (), condition.items):
            n_targets = condition.target_total(n_items)
            counts = tuple(apportion(n_targets, shares))
            pairs = zip(counts, shares, strict=True)
            if not all(has_share(count, n_targets, share / sum(shares)) for count, share in pairs):
                yield (
                    f"The shares of {settings.condition} are {_listed((shares,))}, but the {n_targets} "
                    f"targets among {n_items} items come to {_listed((counts,))} for everyone. "
                    "`counts` gives exact numbers."
                )


def _trial_s(settings: ForagingSettings) -> float:
    condition = settings.played
    n_targets = max(map(sum, condition.counts or ()), default=condition.target_total(max(condition.items)))
    n_clicks = min(settings.most_clicks, n_targets)
    between_s = _START_DOT_S + settings.summary_s if settings.leave is None else settings.leave.travel_s
    return between_s + min(settings.longest_s, _CLICK_S * n_clicks)


def _item_sizes(cells: list[ForagingSettings]) -> dict[str, list[tuple[int, ...]]]:
    sizes: dict[str, list[tuple[int, ...]]] = {}
    for settings in cells:
        sizes.setdefault("cell" if settings.fills_cells else "item", []).append((settings.side_px,))
    return sizes


def _label(cells: list[ForagingSettings]) -> str:
    """Cells that differ only in their counts and values, as a table's rows do, are told of together."""
    alike: dict[object, list[ForagingSettings]] = {}
    for settings in cells:
        condition = settings.played
        key = condition.item_names if condition.targets else condition
        alike.setdefault((settings.condition, key), []).append(settings)
    labels = [
        _kinds_in_short(each) if each[0].played.targets else _pool_in_short(each[0])
        for each in alike.values()
    ]
    if len(labels) > _MOST_LABELS:
        labels = [labels[0], f"and {len(labels) - 1} others"]
    return " | ".join(labels)


def _kinds_in_short(cells: list[ForagingSettings]) -> str:
    targets = []
    distractors = []
    for kinds in zip(*(settings.played.kinds for settings in cells), strict=True):
        words = f"{_span(kind.count or 0 for kind in kinds)} {short_name(kinds[0])}"
        if values := [kind.value for kind in kinds if isinstance(kind, Target)]:
            targets.append(f"{words} ({_span(values)})")
        else:
            distractors.append(words)
    among = f" among {', '.join(distractors)}" if distractors else ""
    return f"{cells[0].condition}: {', '.join(targets)}{among}"


def _span(numbers: Iterable[int]) -> str:
    least, *others = sorted(set(numbers))
    return f"{least} to {others[-1]}" if others else str(least)


def _pool_in_short(settings: ForagingSettings) -> str:
    condition = settings.played
    prevalence = "random shares"
    if split := condition.counts or condition.shares:
        prevalence = f"{'counts' if condition.counts else 'shares'} {_listed(split)}"
    items = " or ".join(map(str, condition.items))
    return f"{settings.condition}: values {_listed(condition.values)}; {prevalence}; {items} items"


def _listed(numbers: tuple[tuple[float, ...], ...]) -> str:
    return " or ".join("/".join(f"{number:g}" for number in each) for each in numbers)
