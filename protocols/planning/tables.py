"""The exported tables: the columns that every task has, joined with each task's own."""

from collections.abc import Iterable

from gazeforage.protocols.planning.columns import BLOCK, PARTICIPANT, TRIAL, Column
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.sections import BUILT_IN
from gazeforage.stimuli.errors import GazeforageError

_AREA = Column("area", "integer", "The number of an item or box, from 1, which it keeps during the trial.")
_COMMON = {
    "participants": (
        PARTICIPANT,
        Column("kind", "text", "`human`, or the agent's name."),
        Column("oracle_informed", "boolean", "Whether the agent was told where the targets are."),
        Column("slot", "integer", "Place in the counterbalancing, from 1 within each group."),
        Column("slot_freed", "boolean", "Whether the slot was given up, for another participant to fill."),
        Column(
            "tracker",
            "text",
            "Source of gaze: `eyelink`, a plug-in's name, `none`, `mouse` (a rehearsal) or `agent`.",
        ),
        Column(
            "status",
            "text",
            "`complete`; `unfinished` while planned trials remain; `damaged` if part of the journal is lost.",
        ),
        Column("total_score", "integer", "Points from complete trials, practice left out."),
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
            "design", "text", "A digest of the protocol and the stimuli, equal for those who met the same."
        ),
        Column(
            "out_of_range",
            "text",
            "For an agent: the settings that lie outside the range in which it predicts people, joined by "
            "`|`. A task's name alone means that the agent was never fitted to people.",
        ),
    ),
    "trials": (
        PARTICIPANT,
        TRIAL,
        BLOCK,
        Column("task", "text", "`foraging`, `search`, or the name of another task."),
        Column("practice", "boolean", "Whether the block was practice."),
        Column("status", "text", "`complete`, `interrupted` or `skipped`."),
        Column(
            "end_reason",
            "text",
            "Foraging: `clicks`, `time`, `no_targets`, `goal`, `left` or `distractor`. Search: `found`, "
            "`budget`, `time` or `answer`. Otherwise, why the trial was cut short; `crash` if the journal "
            "just stops, `damaged_journal` at an unreadable line.",
        ),
        Column("flags", "text", "Reasons to doubt the trial, joined by `|`."),
        Column("duration_s", "number", "How long the array or scene was on the display."),
        Column("score", "integer", "Points won, in a task that gives them."),
        Column("n_fixations", "integer", "Rows of this trial in the fixations table."),
        Column("segment", "integer", "The launch that ran the trial: 1, then 2 after a resume, and so on."),
        Column("onset_s", "number", "When the array or scene appeared, on that launch's clock."),
        Column("dropped_frames", "integer", "Frames missed while the array or scene was shown."),
        Column("track_loss", "number", "Share of the trial's gaze samples with no eye."),
        Column("validation_error_deg", "number", "Mean error of the latest validation before the trial."),
        Column("visit", "integer", "The block's visit, from 1."),
        Column("attempt", "integer", "1, or higher if the trial before it was restarted."),
        Column("drift_error_deg", "number", "Error at the drift check just before the trial, if it had one."),
        Column(
            "calibration",
            "integer",
            "Which of the session's tracker set-ups came last before the trial, from 1.",
        ),
        Column("window_lag_s", "number", "With a `window`: the median age of its gaze sample at each flip."),
        Column("window_lag_max_s", "number", "The greatest such age. The display's own delay comes on top."),
        Column("repetition", "integer", "Which of its block's `times` it belongs to, from 1."),
        Column("block_limit_s", "number", "Its block's `until.time_s`, if it has one."),
        Column(
            "first_saccade_to",
            "text",
            "The `kind` of the fixation after the first saccade of 1° or more; empty if that was on no area.",
        ),
        Column(
            "first_saccade_latency_s",
            "number",
            "From the stimulus's onset to that saccade's. Empty if there was none, or if the eyes left "
            "before the onset or during a blink.",
        ),
    ),
    "fixations": (
        PARTICIPANT,
        TRIAL,
        Column("fixation", "integer", "Position in the trial; 0 is the start."),
        Column("x_px", "number", "From the left edge of the array or scene."),
        Column("y_px", "number", "Down from the top edge of the array or scene."),
        Column("onset_s", "number", "From the onset of the array or scene."),
        Column("duration_s", "number", "Time spent there while the array or scene was shown."),
        Column("layout", "integer", "The array's layout on the display when the fixation began."),
        Column(
            "clipped", "boolean", "It began before the stimulus or outlasted it, so the duration is partial."
        ),
        Column(
            "lingering", "boolean", "Search: it began after the deciding landing, before the scene vanished."
        ),
        Column("area", "integer", "The nearest interest area within 1° as the fixation began."),
        Column("kind", "text", "That area's kind: an item's, `target`, or a marked box's label."),
        Column("area_distance_px", "number", "From the fixation to that area's box; 0 inside it."),
    ),
    "saccades": (
        PARTICIPANT,
        TRIAL,
        Column("onset_s", "number", "From the onset of the array or scene; negative if it began before."),
        Column(
            "amplitude_px",
            "number",
            "From where the eyes last rested to the landing; empty if either was lost.",
        ),
        Column("blink", "boolean", "Whether it is the movement in which the tracker wraps a blink."),
        Column("counted", "boolean", "Search: whether it spent budget. Empty if the search was cut short."),
        Column("duration_s", "number", "From its onset to its landing."),
    ),
    "areas": (
        PARTICIPANT,
        TRIAL,
        _AREA,
        Column("kind", "text", "An item's kind, `target`, or a marked box's label."),
        Column("first_fixation_s", "number", "The `onset_s` of the first fixation on it; empty if none was."),
        Column("dwell_s", "number", "The summed duration of the fixations on it."),
        Column("fixations", "integer", "How many fixations were on it."),
        Column("visits", "integer", "How many runs of fixations were on it, with another between them."),
        Column("label", "text", "Its name in Data Viewer."),
        Column("onset_s", "number", "When it could first be seen, from the stimulus's onset."),
        Column("x_px", "number", "The centre of its box then, from the left edge of the array or scene."),
        Column("y_px", "number", "The centre of its box then, down from the top edge."),
        Column("width_px", "number", "The size of its box then."),
        Column("height_px", "number", "The size of its box then."),
    ),
    "layouts": (
        PARTICIPANT,
        TRIAL,
        Column("layout", "integer", "From 0. A shuffle makes the next one."),
        Column("onset_s", "number", "From the array's onset."),
        Column("row", "integer", "From 0 at the top; empty for items that are not on a grid."),
        Column("column", "integer", "From 0 at the left."),
        Column("item", "text", "The item's picture; or in foraging, the look of its kind."),
        Column("x_px", "number", "The item's centre as the layout appeared."),
        Column("y_px", "number", "The item's centre as the layout appeared."),
        Column("velocity_x_px_s", "number", "If items drift: its velocity then. It bounces off the edges."),
        Column("velocity_y_px_s", "number", "If items drift: its velocity then, downwards."),
        _AREA,
        Column("kind", "text", "The name of its kind."),
        Column("shape", "text", "Its shape; or `text` or `picture`."),
        Column("colour", "text", "Its colour as drawn, as `#rrggbb`. Empty for a picture or a Gabor."),
        Column("rotation", "number", "In degrees, clockwise."),
        Column("size_px", "number", "Its size."),
        Column("text", "text", "Its text, or the name of its picture."),
        Column("visible", "boolean", "Whether it could be seen as the layout appeared."),
        Column("place", "integer", "Its numbered place on a ring or a grid, from 1."),
        Column("period_px", "number", "A Gabor's period."),
        Column("contrast", "number", "A Gabor's contrast."),
        Column("phase", "number", "A Gabor's phase."),
        Column("inside_shape", "text", "The shape of what is drawn inside it."),
        Column("inside_colour", "text", "The colour of what is drawn inside it."),
        Column("inside_rotation", "number", "The rotation of what is drawn inside it."),
    ),
    "changes": (
        PARTICIPANT,
        TRIAL,
        Column("change", "integer", "Its position in the setting `changes`, from 1."),
        Column("when", "text", "What set it off: `time_s`, `every_s`, `saccade`, `gaze_on` or `taken`."),
        Column("time_s", "number", "From the array's onset to the frame that first showed it."),
        Column("layout", "integer", "Foraging: the layout that showed it."),
        Column("kinds", "text", "The kinds that it changed, joined by `|`."),
        Column("n_items", "integer", "How many items it changed."),
        Column("set", "text", "What it set, as JSON."),
        Column("drawn", "text", "The new look of each item that it altered, as JSON, by `area`."),
        Column("lag_s", "number", "To that frame from its cause, such as the onset of its saccade."),
        Column("inside_saccade", "boolean", "On a saccade: whether that frame came before the eyes landed."),
    ),
    "triggers": (
        PARTICIPANT,
        Column("segment", "integer", "The launch that sent the code."),
        Column("trial", "integer", "The trial of what it marks; empty between trials."),
        Column("time_s", "number", "When it went out, on that launch's clock, like the trial's `onset_s`."),
        Column("code", "integer", "The byte that went to the port."),
        Column("kind", "text", "Its name under the rig's `triggers.codes`."),
        Column("delay_s", "number", "From the flip or the input that it marks. Codes that collide wait."),
    ),
    "sounds": (
        PARTICIPANT,
        Column("segment", "integer", "The launch that played the sound."),
        Column("trial", "integer", "Its trial; empty between trials."),
        Column("time_s", "number", "When it began, on that launch's clock, like the trial's `onset_s`."),
        Column("sound", "text", "Its name under `sounds`."),
        Column("delay_s", "number", "From the flip that it goes with."),
        Column("by_device", "boolean", "Whether the device gave the time. If not, it is that of the order."),
    ),
    "pointer": (
        PARTICIPANT,
        TRIAL,
        Column("time_s", "number", "Of the frame, from the stimulus's onset; negative before it."),
        Column("x_px", "number", "From the left edge of the array or scene."),
        Column("y_px", "number", "Down from the top edge of the array or scene."),
    ),
}
SAMPLES = (
    PARTICIPANT,
    Column("segment", "integer", "The launch that recorded the sample."),
    TRIAL,
    Column("tracker_ms", "number", "The tracker's own clock."),
    Column(
        "t_s", "number", "That launch's clock. Subtract the trial's `onset_s` for time from the stimulus."
    ),
    Column("eye", "text", "`left` or `right`; `cyclopean` for both as one; `mouse` in a rehearsal."),
    Column("display_x_px", "number", "From the display's left edge; missing where the eye was lost."),
    Column("display_y_px", "number", "Down from the display's top edge."),
    Column("x_px", "number", "From the left edge of the array or scene."),
    Column("y_px", "number", "Down from the top edge of the array or scene."),
    Column("pupil", "number", "Pupil size, in the tracker's own units."),
)
# fmt: off
RESERVED = {
    "participants": (
        "participant", "kind", "oracle_informed", "slot", "slot_freed", "tracker", "status", "total_score",
        "n_trials", "seed", "device", "weights", "agent_options", "started_utc", "distance_px",
        "display_scale", "notes",
    ),
    "trials": (
        "participant", "trial", "block", "task", "condition", "practice", "status", "end_reason", "flags",
        "duration_s", "score", "upper_bound", "norm_score", "n_clicks", "scene", "max_saccades", "n_saccades",
        "found", "target_x_px", "target_y_px", "response_x_px", "response_y_px", "radius_px",
        "target_width_px", "target_height_px", "start_x_px", "start_y_px", "location_time_s", "radius_time_s",
        "scene_scale", "width_px", "height_px", "cell_px", "n_items", "n_fixations", "segment", "onset_s",
        "blank_lag_s", "dropped_frames", "track_loss", "validation_error_deg",
    ),
    "fixations": (
        "participant", "trial", "fixation", "x_px", "y_px", "onset_s", "duration_s", "layout", "item",
        "value", "target", "clipped", "lingering",
    ),
}
"""The columns of ours that stand first, in this order, and whose names a study cannot take.

Never add to it: a study may have the name already.
"""
# fmt: on


def tables_with(tasks: Iterable[str]) -> dict[str, tuple[Column, ...]]:
    """Return the columns of each table: those of the built-in tasks always, and then those of `tasks`."""
    tables = {table: {column.name: column for column in columns} for table, columns in _COMMON.items()}
    for name in dict.fromkeys([*BUILT_IN, *tasks]):
        for table, columns in task_named(name).tables.items():
            keys = (PARTICIPANT,) if PARTICIPANT in columns else (PARTICIPANT, TRIAL)
            known = tables.setdefault(table, {key.name: key for key in keys})
            for column in columns:
                if known.setdefault(column.name, column).kind != column.kind:
                    raise GazeforageError(
                        f"The task {name} has a column {column.name} of the kind {column.kind}, but {table} "
                        f"has one of the kind {known[column.name].kind} already. Rename it."
                    )
    return {table: _in_order(table, columns) for table, columns in tables.items()}


def _in_order(table: str, columns: dict[str, Column]) -> tuple[Column, ...]:
    return tuple(columns[name] for name in dict.fromkeys([*RESERVED.get(table, ()), *columns]))


def reserved_names(table: str) -> set[str]:
    """Return the names in a table that a study's own columns cannot have."""
    return set(RESERVED[table])
