"""The reasons to doubt a trial. Their names are stored in journals and exported: never rename one."""

from enum import StrEnum


class Flag(StrEnum):
    """A name in the `flags` column of `trials`, with its `meaning`."""

    meaning: str

    def __new__(cls, name: str, meaning: str = "") -> "Flag":
        flag = str.__new__(cls, name)
        flag._value_ = name
        flag.meaning = meaning
        return flag

    NOT_VALIDATED = (
        "not_validated",
        "The latest calibration has no validation: none was made, it was aborted, or no result was read.",
    )
    POOR_VALIDATION = (
        "poor_validation",
        "Its mean error was over `eyelink.max_error_deg`, or the tracker called it POOR or FAILED.",
    )
    POOR_DRIFT_CHECK = "poor_drift_check", "The drift check's error was over `eyelink.max_error_deg`."
    ERROR_OVER_HALF_ITEM = (
        "error_over_half_item",
        "The validation or drift error was over half an item, so fixations may name the wrong item.",
    )
    TRACK_LOSS = (
        "track_loss",
        "The eye was missing from over the rig's `max_track_loss` of the samples due during the stimulus.",
    )
    LINK_DATA_LOST = (
        "link_data_lost",
        "The link's queue overflowed, so fixations are missing and saccades may be miscounted.",
    )
    LINK_LOST = "link_lost", "The connection broke, or the tracker fell silent."
    RECORDING_STOPPED = "recording_stopped", "Recording was stopped at the host."
    HELD_BY_HOST = "held_by_host", "The display stood still while the host was busy, as with its abort menu."
    FIXATIONS_FROM_EDF = "fixations_from_edf", "`fill-from-edf` has replaced the fixations."
    DROPPED_FRAMES = "dropped_frames", "A refresh was missed while the array or scene was shown."
    NO_VSYNC = "no_vsync", "The rig has `vsync: false`, so screen times are not tied to a refresh."
    WINDOW_COVERED = "window_covered", "The participant's window was covered or minimised."
    FOCUS_LOST = "focus_lost", "Another window had the keyboard for a time, so a key may have been missed."
    DOUBLED_PRESS = (
        "doubled_press",
        "A button went down twice at one place within 0.14 s, in the trial or in the tests just before it.",
    )
    TRIGGERS_LOST = "triggers_lost", "The trigger port failed, so later codes were not sent."
    SOUND_LOST = "sound_lost", "The sound device failed, so a sound may not have been heard."
    RESPONSE_OUTSIDE = "response_outside", "The location click was outside the scene."
    CHANGE_MISSED_SACCADE = (
        "change_missed_saccade",
        "A change on a saccade came onto the display after the eyes had landed.",
    )
    START_DOT_TIMEOUT = "start_dot_timeout", "Gaze was slow to settle on the start dot."
    RECOGNITION_SKIPPED = "recognition_skipped", "The block began without its recognition tests being passed."
    RUN_LATER = "run_later", "An earlier attempt ended before its stimulus appeared, and a resume ran it."
    QUALITY_UNKNOWN = "quality_unknown", "The launch died just after the trial, before these were measured."
    DAMAGED_JOURNAL = "damaged_journal", "A line of the trial fails its checksum or cannot be read."
