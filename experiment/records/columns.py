"""The exported tables and their columns. Types, the data dictionary and the docs are made from this."""

from typing import Literal, NamedTuple

Kind = Literal["text", "integer", "number", "boolean"]


class Column(NamedTuple):
    name: str
    kind: Kind
    meaning: str
    gives_way: bool = False
    """True of those added after release 0.1.0. A study's own column of that name keeps the name."""


_PARTICIPANT = Column("participant", "text", "The participant's id.")
_TRIAL = Column("trial", "integer", "Position in the session, from 1, practice included.")
_LAYOUT = Column("layout", "integer", "Foraging: the layout on the display, 0 before the first shuffle.")

PARTICIPANTS = (
    _PARTICIPANT,
    Column("kind", "text", "`human`, or the agent's name."),
    Column("oracle_informed", "boolean", "Whether the agent was told where the targets are."),
    Column("slot", "integer", "Place in the counterbalancing, from 1."),
    Column("slot_freed", "boolean", "Whether the slot was given up, for another participant to fill."),
    Column("tracker", "text", "Source of gaze: `eyelink`, `mouse` (a rehearsal) or `agent`."),
    Column(
        "status",
        "text",
        "`complete`; `unfinished` while planned trials remain; `damaged` if part of the journal is lost.",
    ),
    Column("total_score", "integer", "Points from complete foraging trials, practice left out."),
    Column("n_trials", "integer", "Complete trials, practice included."),
    Column("seed", "integer", "Seed of the agent's noise; for a person, the protocol's seed."),
    Column("device", "text", "Where the agent ran: `cpu` or `cuda`."),
    Column("weights", "text", "The agent's weights and fitted parameters, each with its digest."),
    Column("agent_options", "text", "The agent's options, as JSON."),
    Column("started_utc", "text", "When a session in the window was first launched."),
    Column("distance_px", "number", "Viewing distance in pixels: an angle is atan(pixels / this)."),
    Column("display_scale", "number", "Below 1 if a rehearsal was shrunk to fit the screen."),
    Column("notes", "text", "The operator's notes, one on each line."),
    Column(
        "design",
        "text",
        "A digest of the protocol and the stimuli, equal for those who met the same.",
        gives_way=True,
    ),
)
TRIALS = (
    _PARTICIPANT,
    _TRIAL,
    Column("block", "integer", "Position of the block in the session, from 1."),
    Column("task", "text", "`foraging` or `search`."),
    Column("condition", "text", "The foraging condition, or the scene's."),
    Column("practice", "boolean", "Whether the block was practice."),
    Column("status", "text", "`complete`, `interrupted` or `skipped`."),
    Column(
        "end_reason",
        "text",
        "Foraging: `clicks`, `time` or `no_targets`. Search: `found`, `budget` or `time`. "
        "Otherwise, why the trial was cut short; `crash` if the journal just stops, `damaged_journal` at an "
        "unreadable line.",
    ),
    Column("flags", "text", "Reasons to doubt the trial, joined by `|`."),
    Column("duration_s", "number", "How long the array or scene was on the display."),
    Column("score", "integer", "Foraging: points won."),
    Column("upper_bound", "integer", "Foraging: the best score that the click limit allowed."),
    Column("norm_score", "number", "Foraging: score / upper_bound; can be negative."),
    Column("n_clicks", "integer", "Foraging: clicks used."),
    Column("scene", "text", "Search: the scene's name."),
    Column("max_saccades", "integer", "Search: the saccade budget."),
    Column("n_saccades", "integer", "Search: saccades counted against the budget."),
    Column("found", "boolean", "Search: whether gaze landed on the target within the budget."),
    Column("target_x_px", "number", "Search: centre of the target box."),
    Column("target_y_px", "number", "Search: centre of the target box."),
    Column("response_x_px", "number", "Search: the location click."),
    Column("response_y_px", "number", "Search: the location click."),
    Column("radius_px", "number", "Search: radius of the uncertainty circle."),
    Column("target_width_px", "integer", "Search: size of the target box."),
    Column("target_height_px", "integer", "Search: size of the target box."),
    Column("start_x_px", "number", "The start dot."),
    Column("start_y_px", "number", "The start dot."),
    Column("location_time_s", "number", "Search: from the scene's offset to the location click."),
    Column("radius_time_s", "number", "Search: from the scene's offset to confirming the circle."),
    Column("scene_scale", "number", "Search: displayed pixels for each pixel of the scene's file."),
    Column("width_px", "integer", "Size of the array or scene."),
    Column("height_px", "integer", "Size of the array or scene."),
    Column("cell_px", "integer", "Foraging: side of a cell."),
    Column("n_items", "integer", "Foraging: items in the starting array."),
    Column("n_fixations", "integer", "Rows of this trial in the fixations table."),
    Column("segment", "integer", "The launch that ran the trial: 1, then 2 after a resume, and so on."),
    Column("onset_s", "number", "When the array or scene appeared, on that launch's clock."),
    Column(
        "blank_lag_s", "number", "Search: from the deciding landing to the blank screen, linger included."
    ),
    Column("dropped_frames", "integer", "Frames missed while the array or scene was shown."),
    Column("track_loss", "number", "Share of the trial's gaze samples with no eye."),
    Column("validation_error_deg", "number", "Mean error of the latest validation before the trial."),
    Column(
        "drift_error_deg",
        "number",
        "Error at the drift check just before the trial, if it had one.",
        gives_way=True,
    ),
    Column(
        "calibration",
        "integer",
        "Which of the session's tracker set-ups came last before the trial, from 1.",
        gives_way=True,
    ),
)
FIXATIONS = (
    _PARTICIPANT,
    _TRIAL,
    Column("fixation", "integer", "Position in the trial; 0 is the start."),
    Column("x_px", "number", "From the left edge of the array or scene."),
    Column("y_px", "number", "Down from the top edge of the array or scene."),
    Column("onset_s", "number", "From the onset of the array or scene."),
    Column("duration_s", "number", "Time spent there while the array or scene was shown."),
    Column("layout", "integer", "Foraging: the layout on the display when the fixation began."),
    Column("item", "text", "Foraging: the picture in the fixated cell when the fixation began."),
    Column("value", "integer", "Foraging: the points that a click on that item gives."),
    Column("target", "integer", "Foraging: which target that item is, if it is one."),
    Column("clipped", "boolean", "It began before the stimulus or outlasted it, so the duration is partial."),
    Column("lingering", "boolean", "Search: it began after the deciding landing, before the scene vanished."),
    Column("nearest_item", "text", "Foraging: the picture whose centre was nearest when the fixation began."),
    Column("nearest_item_distance_px", "number", "Foraging: from the fixation to that centre."),
)
SACCADES = (
    _PARTICIPANT,
    _TRIAL,
    Column("onset_s", "number", "From the onset of the array or scene; negative if it began before."),
    Column(
        "amplitude_px", "number", "From where the eyes last rested to the landing; empty if either was lost."
    ),
    Column("blink", "boolean", "Whether it is the movement in which the tracker wraps a blink."),
    Column("counted", "boolean", "Search: whether it spent budget. Empty if the search was cut short."),
    Column("duration_s", "number", "From its onset to its landing."),
)
CLICKS = (
    _PARTICIPANT,
    _TRIAL,
    Column("click", "integer", "Position in the trial, from 1."),
    Column("time_s", "number", "From the array's onset."),
    Column("x_px", "number", "From the array's left edge."),
    Column("y_px", "number", "Down from the array's top edge."),
    _LAYOUT,
    Column("outcome", "text", "`target`, `distractor` or `blank`."),
    Column("item", "text", "The picture clicked."),
    Column("target", "integer", "Which target, 1 to 4."),
    Column("points", "integer", "Points won or lost."),
)
TARGETS = (
    _PARTICIPANT,
    _TRIAL,
    Column("target", "integer", "1 to 4, in the order of the condition's values."),
    Column("item", "text", "Its picture."),
    Column("value", "integer", "Points for one."),
    Column("count", "integer", "How many the starting array held."),
)
LAYOUTS = (
    _PARTICIPANT,
    _TRIAL,
    _LAYOUT,
    Column("onset_s", "number", "From the array's onset."),
    Column("row", "integer", "From 0 at the top."),
    Column("column", "integer", "From 0 at the left."),
    Column("item", "text", "The picture in that cell when the layout appeared."),
)
RECOGNITION = (
    _PARTICIPANT,
    Column("segment", "integer", "The launch; a resume repeats the tests of its block."),
    Column("block", "integer", "Position of the block in the session, from 1."),
    Column("attempt", "integer", "From 1; an error starts the next attempt."),
    Column("test", "integer", "1: pick the target with a value. 2: pick all targets among foils."),
    Column("value", "integer", "Test 1: the value asked for."),
    Column("item", "text", "The picture clicked."),
    Column("correct", "boolean", "Whether it was right."),
    Column("response_time_s", "number", "From the question's onset."),
)
SAMPLES = (
    _PARTICIPANT,
    Column("segment", "integer", "The launch that recorded the sample."),
    _TRIAL,
    Column("tracker_ms", "number", "The tracker's own clock."),
    Column(
        "t_s", "number", "That launch's clock. Subtract the trial's `onset_s` for time from the stimulus."
    ),
    Column("eye", "text", "`left` or `right`; `mouse` in a rehearsal."),
    Column("display_x_px", "number", "From the display's left edge; missing where the eye was lost."),
    Column("display_y_px", "number", "Down from the display's top edge."),
    Column("x_px", "number", "From the left edge of the array or scene."),
    Column("y_px", "number", "Down from the top edge of the array or scene."),
    Column("pupil", "number", "Pupil area, in the tracker's own units."),
)

TABLES: dict[str, tuple[Column, ...]] = {
    "participants": PARTICIPANTS,
    "trials": TRIALS,
    "fixations": FIXATIONS,
    "clicks": CLICKS,
    "targets": TARGETS,
    "layouts": LAYOUTS,
    "recognition": RECOGNITION,
    "saccades": SACCADES,
}


def reserved_names(table: str) -> set[str]:
    """Return the names in a table that a study's own columns cannot have."""
    return {column.name for column in TABLES[table] if not column.gives_way}
