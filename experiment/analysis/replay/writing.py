"""Finding a trial in the logs, and writing its film to a file."""

import errno
import logging
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from gazeforage.experiment.analysis.decision_maps import load_player
from gazeforage.experiment.analysis.replay.film import Film
from gazeforage.experiment.analysis.task import analyses_of, follower_of
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.folders import Runs, copying
from gazeforage.experiment.records.tables.dataframes import TABLES, frame, tables_from
from gazeforage.experiment.records.tables.reading import Rows
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

FRAMES_PER_S = 25
_STILLS = (".png", ".jpg", ".jpeg")
_LONGEST_LEAD_S = 6.0  # before the stimulus; a recalibration at the start dot can take minutes
_LAST_FRAME_S = 0.8
_SIGNATURE = "gazeforage replay"  # in each still, so that it can be told from a stimulus
_ENCODING = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -vcodec libx264 -pix_fmt yuv420p -crf 20 -preset veryfast"


def replay(
    runs: str | Path,
    participant: str,
    out: str | Path,
    *,
    trial: int | None = None,
    at_s: float | None = None,
    decision_map: str | None = None,
    study: str | Path | None = None,
) -> Path:
    """Write a trial, by default the first, as an `.mp4` video or a `.png` or `.jpg` still.

    A still sums the trial up, or shows the moment `at_s` after its stimulus appeared. `decision_map` names
    an agent, which is led along the recorded fixations and whose map is laid over the stimulus.

    Parameters
    ----------
    runs, participant
        A study's folder or a pilot's, and an id in it.
    out
        The file to write, which is returned.
    trial
        Its number, as in the column `trial`.
    study
        Where the stimuli are, if the study has moved since the session.

    Raises
    ------
    GazeforageError
        If there is no such trial, or the stimuli have changed since the session.
    """
    out = Path(out)
    still = out.suffix.lower() in _STILLS
    if not still and (out.suffix.lower() != ".mp4" or at_s is not None):
        raise GazeforageError(
            f"{out} must end in .mp4 for a video, or in .png or .jpg for a still or a moment."
        )
    found = Runs(runs)
    session = found.session(participant)
    every = SessionLog(session).rows(layouts=decision_map is not None)
    numbers = [row["trial"] for row in every["trials"]]
    if trial is None and numbers:
        trial = numbers[0]
        logging.getLogger(__name__).info(
            "This is trial %d of %d; --trial chooses another.", trial, numbers[-1]
        )
    if trial not in numbers:
        known = f"Their trials go from {numbers[0]} to {numbers[-1]}." if numbers else "None was started."
        raise GazeforageError(f"{participant} has no trial {trial or 1}. {known}", field="trial")
    rows = {table: [row for row in rows if row.get("trial") == trial] for table, rows in every.items()}
    rows["participants"] = every["participants"]
    (row,), as_run = rows["trials"], study_as_run(session, study)
    _refuse_study_files(out, found, as_run)
    own_options = session.header.options if decision_map == session.header.kind else {}
    maps = None if decision_map is None else _maps(as_run, rows, decision_map, own_options)
    segment = next(segment for segment in session.segments if segment.number == row["segment"])
    film = Film(segment, as_run.gallery, row, rows["fixations"], rows["clicks"], maps)
    if at_s is not None and not film.start_s <= at_s <= film.end_s:
        raise GazeforageError(
            f"Trial {trial} runs from {film.start_s:.2f} to {film.end_s:.2f} s, not {at_s:g}."
        )
    with copying([found], out) as draft:
        if still:
            picture = film.summary() if at_s is None else film.frame(at_s)
            tags = Image.Exif()
            tags[ExifTags.Base.Software] = _SIGNATURE
            picture.save(draft, exif=tags)
        else:
            complaint = _write_video(film, draft)
            if complaint:
                raise GazeforageError(
                    f"{out} cannot be written: {complaint}. "
                    "Check that its disk has free space, and try again."
                )
    return out


def _refuse_study_files(out: Path, runs: Runs, study: Study) -> None:
    """Refuse a place where a replay would alter a study's data or stimuli."""
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in runs.folders):
        raise GazeforageError(f"{out} is inside a participant's folder. Choose another.", field="out")
    for analysis in analyses_of(study.protocol.task_order):
        pool = analysis.picture_pool(study)
        if pool is not None and out.resolve().is_relative_to(pool):
            raise GazeforageError(
                f"{out} is in {pool}, where each picture is a stimulus. Choose another.", field="out"
            )
    if out.is_file():
        with suppress(UnidentifiedImageError), Image.open(out) as picture:
            if picture.getexif().get(ExifTags.Base.Software) != _SIGNATURE:
                raise GazeforageError(
                    f"{out} is not marked as a replay and may be a stimulus, so it is kept. Choose another.",
                    field="out",
                )


def _maps(study: Study, rows: Rows, name: str, options: Mapping[str, Any]) -> NDArray[np.float64] | None:
    task = rows["trials"][0]["task"]
    follower = follower_of(task)
    agent = load_player(name, study, task, "cpu", options)
    tables = tables_from({table: frame(table, rows[table]) for table in TABLES})
    return next((followed.maps for followed in follower.follow(study, tables, agent, 0)), None)


def _write_video(film: Film, out: Path) -> str | None:
    """Return ffmpeg's complaint if it fails. imageio's own writer would pass over that."""
    times_s = np.arange(max(film.start_s, -_LONGEST_LEAD_S), film.end_s + _LAST_FRAME_S, 1 / FRAMES_PER_S)
    width_px, height_px = film.size_px
    source = f"-f rawvideo -pix_fmt rgb24 -s {width_px}x{height_px} -r {FRAMES_PER_S} -i -"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source.split(), *_ENCODING.split(), str(out)]
    with tempfile.TemporaryFile() as errors, progress_bar("Drawing", len(times_s)) as advance:
        ffmpeg = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors)
        assert ffmpeg.stdin is not None
        try:
            with ffmpeg:
                for t_s in times_s.tolist():
                    ffmpeg.stdin.write(film.frame(min(t_s, film.end_s)).tobytes())
                    advance(1)
        except OSError as error:
            # Windows says EINVAL of a pipe whose reader has died.
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
        errors.seek(0)
        complaints = errors.read().decode(errors="replace").splitlines()
    if complaints:
        return complaints[0].rpartition(": ")[2].rstrip(".")
    return f"ffmpeg ended with code {ffmpeg.returncode}" if ffmpeg.returncode else None
