"""A foraging trial's rows of the tables."""

from collections import Counter
from collections.abc import Iterator

from gazeforage.protocols.columns import (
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
    first_release,
)
from gazeforage.protocols.foraging.nearest import nearest_things
from gazeforage.protocols.foraging.records import Clicked, ForagingStarted, LayoutShown, RecognitionSkipped
from gazeforage.protocols.task import MovingArea
from gazeforage.protocols.trial import TrialLog
from gazeforage.stimuli.screen import Area, Grid

TABLES = {
    "trials": (
        CONDITION,
        first_release("upper_bound", "integer", "Foraging: the best score that the click limit allowed."),
        first_release("norm_score", "number", "Foraging: score / upper_bound; can be negative."),
        first_release("n_clicks", "integer", "Foraging: clicks used."),
        START_X,
        START_Y,
        WIDTH,
        HEIGHT,
        first_release("cell_px", "integer", "Foraging: side of a cell."),
        first_release("n_items", "integer", "Foraging: items in the starting array."),
    ),
    "fixations": (
        first_release("item", "text", "Foraging: the picture in the fixated cell when the fixation began."),
        first_release("value", "integer", "Foraging: the points that a click on that item gives."),
        first_release("target", "integer", "Foraging: which target that item is, if it is one."),
        Column(
            "nearest_item", "text", "Foraging: the picture whose centre was nearest when the fixation began."
        ),
        Column("nearest_item_distance_px", "number", "Foraging: from the fixation to that centre."),
    ),
    "clicks": (
        PARTICIPANT,
        TRIAL,
        first_release("click", "integer", "Position in the trial, from 1."),
        first_release("time_s", "number", "From the array's onset."),
        first_release("x_px", "number", "From the array's left edge."),
        first_release("y_px", "number", "Down from the array's top edge."),
        first_release(
            "layout", "integer", "Foraging: the layout on the display, 0 before the first shuffle."
        ),
        first_release("outcome", "text", "`target`, `distractor` or `blank`."),
        first_release("item", "text", "The picture clicked."),
        first_release("target", "integer", "Which target, from 1."),
        first_release("points", "integer", "Points won or lost."),
    ),
    "targets": (
        PARTICIPANT,
        TRIAL,
        first_release("target", "integer", "From 1, in the order of the condition's values."),
        first_release("item", "text", "Its picture."),
        first_release("value", "integer", "Points for one."),
        first_release("count", "integer", "How many the starting array held."),
    ),
    "layouts": (
        PARTICIPANT,
        TRIAL,
        first_release(
            "layout", "integer", "Foraging: the layout on the display, 0 before the first shuffle."
        ),
        first_release("onset_s", "number", "From the array's onset."),
        first_release("row", "integer", "From 0 at the top."),
        first_release("column", "integer", "From 0 at the left."),
        first_release("item", "text", "The picture in that cell when the layout appeared."),
    ),
    "recognition": (
        PARTICIPANT,
        first_release("segment", "integer", "The launch; a resume repeats the tests of its block."),
        BLOCK,
        first_release("attempt", "integer", "From 1; an error starts the next attempt."),
        first_release("test", "integer", "1: pick the target with a value. 2: pick all targets among foils."),
        first_release("value", "integer", "Test 1: the value asked for."),
        first_release("item", "text", "The picture clicked."),
        first_release("correct", "boolean", "Whether it was right."),
        first_release("response_time_s", "number", "From the question's onset."),
    ),
}


def foraging_rows(log: TrialLog) -> dict[str, list[Row]]:
    started: ForagingStarted = log.started
    clicks = log.all(Clicked)
    rows = {"trials": [_trial_row(log, clicks)]}
    kinds = _kinds(log)
    if "fixations" in log.tables:
        rows["fixations"] = _fixation_cells(log, clicks, kinds)
    counts = Counter(started.items)
    rows["targets"] = [kinds[index] | {"count": counts[index]} for index in range(len(started.targets))]
    rows["clicks"] = [_click_row(number, click, kinds) for number, click in enumerate(clicks, start=1)]
    if "layouts" in log.tables:
        rows["layouts"] = _layout_rows(log)
    return rows


def _grid(log: TrialLog) -> Grid:
    settings = log.settings.foraging
    return Grid(settings.rows, settings.columns, settings.cell_px, ())


def _kinds(log: TrialLog) -> list[Row]:
    """Return the cells that describe each of `targets + distractors`."""
    started: ForagingStarted = log.started
    pairs = enumerate(zip(started.targets, started.values, strict=True), start=1)
    targets = [{"item": name, "target": number, "value": value} for number, (name, value) in pairs]
    penalty = log.settings.foraging.distractor_points
    return [*targets, *({"item": name, "value": penalty} for name in started.distractors)]


def _trial_row(log: TrialLog, clicks: list[Clicked]) -> Row:
    started: ForagingStarted = log.started
    settings = log.settings.foraging
    score = None if log.ended is None else log.ended.score
    if score is None and clicks:  # the journal stops in mid-trial
        score = sum(click.points for click in clicks)
    skipped = any(isinstance(record, RecognitionSkipped) for record in log.block_records)
    width, height = settings.size_px
    return {
        "flags": ["recognition_skipped"] if skipped else [],
        "condition": started.condition,
        "score": score,
        "upper_bound": started.upper_bound,
        "norm_score": score / started.upper_bound if score is not None and started.upper_bound else None,
        "n_clicks": len(clicks),
        "n_items": len(started.items),
        "cell_px": settings.cell_px,
        "width_px": width,
        "height_px": height,
        "start_x_px": width / 2,
        "start_y_px": height / 2,
    }


def _fixation_cells(log: TrialLog, clicks: list[Clicked], kinds: list[Row]) -> list[Row]:
    nearest = nearest_things(_grid(log), log.all(LayoutShown), clicks, log.fixations)
    rows = []
    for fixation, near in zip(log.fixations, nearest, strict=True):
        row = {} if fixation.item is None else dict(kinds[fixation.item])
        if near is not None:
            thing, row["nearest_item_distance_px"] = near
            row["nearest_item"] = kinds[log.started.items[thing]]["item"]
        rows.append(row)
    return rows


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


def _layout_rows(log: TrialLog) -> list[Row]:
    started: ForagingStarted = log.started
    names = (*started.targets, *started.distractors)
    grid = _grid(log)
    return [
        {
            "layout": layout.layout,
            "onset_s": layout.onset_s,
            "row": cell // grid.columns,
            "column": cell % grid.columns,
            "item": names[item],
        }
        for layout in log.all(LayoutShown)
        for cell, item in sorted(zip(layout.cells, started.items, strict=True))
        if cell >= 0
    ]


def item_areas(log: TrialLog) -> Iterator[MovingArea]:
    """Yield an area for each item in each layout. An item keeps its number wherever it goes."""
    started: ForagingStarted = log.started
    grid = _grid(log)
    labels = [f"target{number}_{value}" for number, value in enumerate(started.values, start=1)]
    labels += ["distractor"] * len(started.distractors)
    names = (*started.targets, *started.distractors)
    layouts = log.all(LayoutShown)
    hits = (click for click in log.all(Clicked) if click.item is not None)
    collected_s = {(click.layout, grid.cell_at(click.x_px, click.y_px)): click.time_s for click in hits}
    ends_s = [layout.onset_s for layout in layouts[1:]]
    if log.ended is not None:
        ends_s.append(log.ended.duration_s or 0)
    for layout, end_s in zip(layouts, ends_s, strict=False):
        for number, (item, cell) in enumerate(zip(started.items, layout.cells, strict=True), start=1):
            if cell >= 0:
                until_s = min(end_s, collected_s.get((layout.layout, cell), end_s))
                area = Area(f"{labels[item]}_{names[item]}", grid.box(cell))
                yield MovingArea(layout.onset_s, until_s, number, area)
