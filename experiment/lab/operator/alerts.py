"""What the operator is told about the tracker's accuracy."""

from gazeforage.experiment.records.journal.accuracy import Accuracy, strictest_item_limit_deg
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.study.loading import Study


def describe_validation(accuracy: Accuracy) -> str:
    mean_deg, worst_deg, _ = accuracy.validation
    if mean_deg is None:
        return "none read"
    if worst_deg is None:
        return f"{mean_deg:g}° mean (see the host for the worst point)"
    return f"{mean_deg:g}° mean, {worst_deg:g}° at worst"


def accuracy_alert(accuracy: Accuracy, study: Study, item_limit_deg: float) -> str | None:
    """Return the gravest doubt about the tracker's accuracy, if there is any."""
    flags = accuracy.flags(study.rig, item_limit_deg)
    limit_deg = study.rig.eyelink.max_error_deg
    if Flag.NOT_VALIDATED in flags:
        doubt = "No validation was read, so trials are flagged."
    elif (accuracy.validation.mean_deg or 0) > limit_deg:
        doubt = f"The validation error is over {limit_deg:g}°."
    elif Flag.POOR_VALIDATION in flags:
        doubt = f"The tracker calls the validation poor: {describe_validation(accuracy)}."
    elif Flag.POOR_DRIFT_CHECK in flags:
        doubt = f"The drift check was {accuracy.drift_deg:g}° off, which is over {limit_deg:g}°."
    elif Flag.ERROR_OVER_HALF_ITEM in flags:
        doubt = f"The error is over half an item ({item_limit_deg:.2f}°), so gaze may fall on the wrong one."
    else:
        return None
    return f"{doubt} R recalibrates."


def lax_limit_notice(study: Study) -> str | None:
    """Say so if the rig accepts an error that puts gaze on the wrong item."""
    half_item_deg = strictest_item_limit_deg(study.protocol, study.rig)
    limit_deg = study.rig.eyelink.max_error_deg
    if limit_deg <= half_item_deg:
        return None
    return (
        f"eyelink.max_error_deg is {limit_deg:g}°, but half an item is {half_item_deg:.2f}°. "
        "Aim below that: a trial with a larger error is flagged."
    )
