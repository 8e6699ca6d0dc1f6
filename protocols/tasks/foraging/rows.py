"""A foraging trial's rows of the tables."""

from collections import Counter
from functools import cache

from gazeforage.protocols.planning.columns import (
    BLOCK,
    CONDITION,
    HEIGHT,
    PARTICIPANT,
    START_X,
    START_Y,
    TRIAL,
    WIDTH,
    Column,
    Row,
)
from gazeforage.protocols.play.outcomes import Fixated, StimulusShown
from gazeforage.protocols.play.stage import tidy_s
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.tasks.foraging.history import History
from gazeforage.protocols.tasks.foraging.records import Arrived, Clicked, ForagingStarted
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.items.change_accounts import change_flags, change_rows
from gazeforage.protocols.tasks.items.describing import item_columns
from gazeforage.protocols.tasks.items.kinds import typical_appearances
from gazeforage.protocols.tasks.items.memorisation import RecognitionSkipped
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.items.appearance import Appearance

TABLES = {
    "trials": (
        CONDITION,
        Column(
            "upper_bound",
            "integer",
            "Foraging: the best score that the click limit allowed, or `goal_points` if less.",
        ),
        Column("norm_score", "number", "Foraging: score / upper_bound, and at most 1; can be negative."),
        Column("n_clicks", "integer", "Foraging: clicks used."),
        START_X,
        START_Y,
        WIDTH,
        HEIGHT,
        Column("cell_px", "integer", "Foraging: side of a cell, if the items fill the cells of a grid."),
        Column("n_items", "integer", "Items in the starting array, hidden ones too."),
        Column("item_px", "integer", "Foraging: side of an item."),
        Column(
            "travel_s",
            "number",
            "Foraging with `leave`: from the patch's end to the next one's onset, with any break or "
            "learning. Empty if none followed in the block and launch.",
        ),
        Column("planned_travel_s", "number", "Foraging with `leave`: the setting `travel_s`."),
        Column(
            "cleared",
            "boolean",
            "Foraging: whether every target was taken, or `goal_points` reached. Empty with no target.",
        ),
    ),
    "fixations": (
        Column("item", "text", "Foraging: the item under the fixation as it began."),
        Column("value", "integer", "Foraging: the points that a click on that item gives."),
        Column("target", "integer", "Foraging: which target that item is, if it is one."),
        Column(
            "nearest_item", "text", "Foraging: the item whose centre was nearest when the fixation began."
        ),
        Column("nearest_item_distance_px", "number", "Foraging: from the fixation to that centre."),
    ),
    "clicks": (
        PARTICIPANT,
        TRIAL,
        Column("click", "integer", "Position in the trial, from 1."),
        Column("time_s", "number", "From the array's onset."),
        Column("x_px", "number", "From the array's left edge."),
        Column("y_px", "number", "Down from the array's top edge."),
        Column("layout", "integer", "Foraging: the layout on the display, 0 before the first shuffle."),
        Column("outcome", "text", "`target`, `distractor` or `blank`."),
        Column("item", "text", "The picture clicked, or the look of its kind, such as `red disc`."),
        Column("target", "integer", "Which target, from 1."),
        Column("points", "integer", "Points won or lost."),
        Column(
            "nearest_target",
            "boolean",
            "For a target after the first: whether no target that was left lay nearer to the last one taken.",
        ),
        Column("kind", "text", "The `name` of the item's kind; by default `target` or `distractor`."),
        Column("area", "integer", "The item's number as an interest area, from 1."),
    ),
    "targets": (
        PARTICIPANT,
        TRIAL,
        Column("target", "integer", "From 1, in the order of the condition's values."),
        Column("item", "text", "Its picture, or the look of its kind."),
        Column("value", "integer", "Points for one."),
        Column("count", "integer", "How many the starting array held, hidden ones too."),
        Column("kind", "text", "The `name` of its kind; by default `target`."),
    ),
    "recognition": (
        PARTICIPANT,
        Column("segment", "integer", "The launch; a resume repeats the tests of its block."),
        BLOCK,
        Column("attempt", "integer", "From 1; an error starts the next attempt."),
        Column("test", "integer", "1: pick the target with a value. 2: pick all targets among foils."),
        Column("value", "integer", "Test 1: the value asked for."),
        Column("item", "text", "The picture clicked."),
        Column("correct", "boolean", "Whether it was right."),
        Column("response_time_s", "number", "From the question's onset."),
    ),
}


def foraging_rows(log: TrialLog) -> dict[str, list[Row]]:
    started: ForagingStarted = log.started
    history = History(log)
    rows = {"trials": [_trial_row(log, history.clicks)]}
    kinds = _kinds(log)
    if "fixations" in log.tables:
        rows["fixations"] = [
            _fixation_cells(log, each, near, kinds)
            for each, near in zip(log.fixations, history.nearest(log.fixations), strict=True)
        ]
    counts = Counter(started.items)
    names = foraging_of(log.settings).played.kind_names(len(started.targets), len(started.distractors))
    rows["targets"] = [
        kinds[index] | {"count": counts[index], "kind": names[index]} for index in range(len(started.targets))
    ]
    rows["clicks"] = [
        _click_row(number, click, kinds) for number, click in enumerate(history.clicks, start=1)
    ]
    for row, thing, is_nearest in zip(
        rows["clicks"], history.things, history.went_to_nearest_target(), strict=True
    ):
        row["nearest_target"] = is_nearest
        if thing is not None:
            row["kind"] = names[started.items[thing]]
            row["area"] = thing + 1
    if "layouts" in log.tables:
        rows["layouts"] = _layout_rows(log, history, names)
    if "changes" in log.tables:
        rows["changes"] = _change_rows(log, history)
    return rows


def _kinds(log: TrialLog) -> list[Row]:
    """Return the cells that describe each of `targets + distractors`."""
    started: ForagingStarted = log.started
    pairs = enumerate(zip(started.targets, started.values, strict=True), start=1)
    targets = [{"item": name, "target": number, "value": value} for number, (name, value) in pairs]
    penalty = foraging_of(log.settings).distractor_points
    return [*targets, *({"item": name, "value": penalty} for name in started.distractors)]


def _trial_row(log: TrialLog, clicks: list[Clicked]) -> Row:
    started: ForagingStarted = log.started
    settings = foraging_of(log.settings)
    score = None if log.ended is None else log.ended.score
    if score is None and clicks:  # the journal stops in mid-trial
        score = sum(click.points for click in clicks)
    skipped = any(isinstance(record, RecognitionSkipped) for record in log.block_records)
    width, height = settings.size_px
    upper_bound = min(started.upper_bound, settings.goal_points or started.upper_bound)
    norm_score = None
    if score is not None and upper_bound:
        norm_score = min(score, upper_bound) / upper_bound  # the last target may overshoot the goal
    n_targets = sum(item < len(started.values) for item in started.items)
    n_taken = sum(click.item is not None and click.item < len(started.values) for click in clicks)
    reached_goal = log.ended is not None and log.ended.end_reason == "goal"
    had_a_dot = log.first(Arrived) is None
    return {
        "flags": [*(["recognition_skipped"] if skipped else []), *change_flags(log)],
        "condition": started.condition,
        "score": score,
        "upper_bound": upper_bound,
        "norm_score": norm_score,
        "n_clicks": len(clicks),
        "cleared": (n_taken == n_targets or reached_goal) if n_targets and score is not None else None,
        "n_items": len(started.items),
        "cell_px": settings.cell_px if settings.fills_cells else None,
        "item_px": settings.side_px,
        "travel_s": None if settings.leave is None else _gap_after_s(log),
        "planned_travel_s": None if settings.leave is None else settings.leave.travel_s,
        "width_px": width,
        "height_px": height,
        "start_x_px": width / 2 if had_a_dot else None,
        "start_y_px": height / 2 if had_a_dot else None,
    }


def _gap_after_s(log: TrialLog) -> float | None:
    shown = log.first(StimulusShown)
    if shown is None or log.ended is None or log.ended.duration_s is None or log.next_onset_s is None:
        return None
    return tidy_s(log.next_onset_s - shown.t_s - log.ended.duration_s)


def _fixation_cells(
    log: TrialLog, fixation: Fixated, near: tuple[int, float] | None, kinds: list[Row]
) -> Row:
    row = {} if fixation.item is None else dict(kinds[fixation.item])
    if near is not None:
        thing, row["nearest_item_distance_px"] = near
        row["nearest_item"] = kinds[log.started.items[thing]]["item"]
    return row


def _click_row(number: int, click: Clicked, kinds: list[Row]) -> Row:
    kind = {} if click.item is None else kinds[click.item]
    outcome = "blank"
    if kind:
        outcome = "target" if "target" in kind else "distractor"
    return {
        "click": number,
        "time_s": click.time_s,
        "x_px": click.x_px,
        "y_px": click.y_px,
        "layout": click.layout,
        "outcome": outcome,
        "item": kind.get("item"),
        "target": kind.get("target"),
        "points": click.points,
    }


def _layout_rows(log: TrialLog, history: History, kind_names: list[str]) -> list[Row]:
    started: ForagingStarted = log.started
    settings = foraging_of(log.settings)
    names = (*started.targets, *started.distractors)
    plain_looks = [] if started.appearances else _plain_looks(log)
    described = cache(lambda kind, look: item_columns(kind, look)._asdict())
    rows = []
    for layout in history.layouts.values():
        centres_px = (history.corners_px(layout.layout, layout.onset_s) + history.side_px / 2).tolist()
        looks, visible = history.states_at(layout.onset_s)
        for cell, thing in sorted((cell, thing) for thing, cell in enumerate(layout.cells) if cell >= 0):
            item = started.items[thing]
            row: Row = {
                "layout": layout.layout,
                "onset_s": layout.onset_s,
                "item": names[item],
                "area": thing + 1,
                "visible": visible[thing],
                **described(kind_names[item], looks[thing] if looks else plain_looks[item]),
            }
            row["x_px"], row["y_px"] = centres_px[thing]
            if settings.has_places:
                row["place"] = cell + 1
            if settings.placement == "grid":
                row["row"], row["column"] = divmod(cell, settings.columns)
            if layout.velocities_px_s:
                row["velocity_x_px_s"], row["velocity_y_px_s"] = layout.velocities_px_s[thing]
            rows.append(row)
    return rows


def _plain_looks(log: TrialLog) -> list[Appearance]:
    """Return the look of each of `targets + distractors`, where they are pictures of the gallery."""
    settings = foraging_of(log.settings)
    if kinds := settings.played.kinds:
        return [typical_appearances(kind, settings.side_px, log.settings.look.ink)[0] for kind in kinds]
    names = (*log.started.targets, *log.started.distractors)
    return [Appearance(float(settings.side_px), picture=key_of("item", name)) for name in names]


def _change_rows(log: TrialLog, history: History) -> list[Row]:
    """A change counts only the items that were still there."""
    rows = change_rows(log, foraging_of(log.settings).changes)
    for row, changed in zip(rows, history.changes, strict=True):
        row["layout"] = max(
            number for number, each in history.layouts.items() if each.onset_s <= changed.time_s
        )
        row["n_items"] = int((history.collected_s[list(changed.items)] > changed.time_s).sum())
    return rows
