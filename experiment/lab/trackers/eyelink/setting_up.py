"""What the host PC is told before a session, and the part of the display on which it can track."""

import math
import re

from gazeforage.experiment.records.journal.accuracy import strictest_item_limit_deg
from gazeforage.experiment.study.display_fit import extents
from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.rig import Rig
from gazeforage.stimuli.geometry import Size, extent_deg, extent_px

RANGE_DEG = (32, 25)
"""Across and down: the gaze that an EyeLink can track, by its manual."""
_HOSTS_AREA = (0.88, 0.83)
"""The shares of the display over which a host spreads its targets by default."""
_LEAST_AREA = 0.2
_REMOTE_MOUNT = re.compile(r"A?RB?TABLER")


def stimuli_px(study: Study) -> Size:
    """Return the size of the box, in the middle of the display, that holds all that gaze is measured on."""
    sizes = [each.size_px for each in extents(study) if each.setting != "look.page_px"]
    sizes = sizes or [study.protocol.look.page_px]
    return max(width for width, _ in sizes), max(height for _, height in sizes)


def _range_px(rig: Rig) -> tuple[float, float]:
    across, down = (extent_px(deg, distance_px=rig.distance_px) for deg in RANGE_DEG)
    return across, down


def range_notice(study: Study) -> str | None:
    """Say so if gaze on a stimulus can lie outside the tracker's range."""
    size_px = stimuli_px(study)
    overreach = max(side / most for side, most in zip(size_px, _range_px(study.rig), strict=True))
    if overreach <= 1:
        return None
    across, down = (extent_deg(side, distance_px=study.rig.distance_px) for side in size_px)
    return (
        f"The stimuli span {across:.1f}° × {down:.1f}°, which is outside the EyeLink's range of "
        f"{RANGE_DEG[0]}° × {RANGE_DEG[1]}°, so gaze at their edges will be lost or wrong. "
        f"Make them smaller, or seat the participant {math.ceil(study.rig.distance_cm * overreach)} cm away."
    )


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


def our_settings(rig: Rig, version: str, stimuli_px: Size) -> list[str]:
    """All are sent every time, because connecting resets some and the last study may have left others."""
    major = re.search(r"(\d+)[\d.]*\s*$", version)
    modern, tracker = major is not None and int(major[1]) >= 4, rig.eyelink
    events = "LEFT,RIGHT,FIXATION,SACCADE,BLINK,BUTTON,INPUT"
    samples = "LEFT,RIGHT,GAZE,GAZERES,AREA,STATUS,INPUT" + (",HTARGET" if modern else "")
    settings = {
        "file_event_filter": f"{events},MESSAGE",
        "link_event_filter": events,
        "file_sample_data": f"{samples},HREF,BUTTON,{'RAW' if modern else 'PUPIL'}",
        "link_sample_data": samples,
        "pupil_size_diameter": "NO",
        "recording_parse_type": "GAZE",
        "saccade_velocity_threshold": tracker.saccade_velocity_deg_s,
        "saccade_acceleration_threshold": tracker.saccade_acceleration_deg_s2,
        "saccade_motion_threshold": tracker.saccade_motion_deg,
        "sample_rate": tracker.sample_rate_hz,
        "screen_pixel_coords": f"0 0 {rig.size_px[0] - 1} {rig.size_px[1] - 1}",
    }
    area_px: list[float] = list(stimuli_px)
    if not rig.implausible():  # a session that has begun may have such a rig
        right_mm = 10 * rig.width_cm / 2
        top_mm = right_mm * rig.size_px[1] / rig.size_px[0]
        settings["screen_phys_coords"] = f"{-right_mm:.1f} {top_mm:.1f} {right_mm:.1f} {-top_mm:.1f}"
        settings["screen_distance"] = round(10 * rig.distance_cm)
        area_px = [min(pair) for pair in zip(area_px, _range_px(rig), strict=True)]
    area = " ".join(map(_share, area_px, rig.size_px, _HOSTS_AREA))
    settings |= {"calibration_area_proportion": area, "validation_area_proportion": area}
    return [f"{name} = {value}" for name, value in settings.items() if value is not None]


def _share(side_px: float, display_px: int, most: float) -> str:
    return f"{min(most, max(_LEAST_AREA, math.floor(1000 * side_px / display_px) / 1000)):g}"


def calibration_type(rig: Rig, mount: str) -> str:
    """Nine points are not offered for a head that is free to move."""
    pattern = rig.eyelink.calibration
    return f"calibration_type = {'HV13' if pattern == 'HV9' and _REMOTE_MOUNT.search(mount) else pattern}"
