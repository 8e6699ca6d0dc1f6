"""A search's row of `trials`."""

from gazeforage.protocols.columns import CONDITION, HEIGHT, START_X, START_Y, WIDTH, Row, first_release
from gazeforage.protocols.search.records import Located, Searched, Sized
from gazeforage.protocols.trial import TrialLog
from gazeforage.stimuli.geometry import Box

TABLES = {
    "trials": (
        CONDITION,
        first_release("scene", "text", "Search: the scene's name."),
        first_release("max_saccades", "integer", "Search: the saccade budget."),
        first_release("n_saccades", "integer", "Search: saccades counted against the budget."),
        first_release("found", "boolean", "Search: whether gaze landed on the target within the budget."),
        first_release("target_x_px", "number", "Search: centre of the target box."),
        first_release("target_y_px", "number", "Search: centre of the target box."),
        first_release("response_x_px", "number", "Search: the location click."),
        first_release("response_y_px", "number", "Search: the location click."),
        first_release("radius_px", "number", "Search: radius of the uncertainty circle."),
        first_release("target_width_px", "integer", "Search: size of the target box."),
        first_release("target_height_px", "integer", "Search: size of the target box."),
        START_X,
        START_Y,
        first_release("location_time_s", "number", "Search: from the scene's offset to the location click."),
        first_release("radius_time_s", "number", "Search: from the scene's offset to confirming the circle."),
        first_release(
            "scene_scale", "number", "Search: displayed pixels for each pixel of the scene's file."
        ),
        WIDTH,
        HEIGHT,
        first_release(
            "blank_lag_s", "number", "Search: from the deciding landing to the blank screen, linger included."
        ),
    ),
}


def search_row(log: TrialLog) -> Row:
    scene = log.catalogue.scene_named(log.started.scene)
    row: Row = {
        "scene": scene.name,
        "condition": scene.condition,
        "max_saccades": log.started.max_saccades,
        "scene_scale": scene.scale,
        "target_x_px": scene.target.centre[0],
        "target_y_px": scene.target.centre[1],
        "target_width_px": scene.target.width,
        "target_height_px": scene.target.height,
        "start_x_px": scene.start_px[0],
        "start_y_px": scene.start_px[1],
        "width_px": scene.size_px[0],
        "height_px": scene.size_px[1],
    }
    if searched := log.first(Searched):
        row.update(found=searched.found, n_saccades=searched.n_saccades, blank_lag_s=searched.blank_lag_s)
    if located := log.first(Located):
        row.update(response_x_px=located.x_px, response_y_px=located.y_px, location_time_s=located.time_s)
        if not Box(0, 0, *scene.size_px).contains(located.x_px, located.y_px, margin_px=1):
            row["flags"] = ["response_outside"]
    if sized := log.first(Sized):
        row.update(radius_px=sized.radius_px, radius_time_s=sized.time_s)
    return row


def saccade_cells(log: TrialLog) -> list[Row]:
    """Return, for each saccade, whether it spent budget."""
    searched = log.first(Searched)
    if searched is None:
        return []
    rows = []
    spent = 0
    for saccade in log.saccades:
        counted = not saccade.blink and saccade.onset_s >= 0 and spent < searched.n_saccades
        spent += counted
        rows.append({"counted": counted})
    return rows
