"""Gaze samples as BIDS physio files, which are regular in time: row n is at StartTime + n / rate."""

import gzip
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_COLUMNS = {"display_x_px": "x_coordinate", "display_y_px": "y_coordinate", "pupil": "pupil_size"}
_ROWS_AT_ONCE = 100_000
_TIMESTAMP = (
    "The tracker's clock at the first row, then one sampling period more for each row. "
    "Rows are n/a where the eye was lost or nothing was recorded, as between trials."
)


class PhysioFile(AbstractContextManager["PhysioFile"]):
    """One eye in one run. `first` is its first table of samples, which must still be added."""

    def __init__(self, path: Path, first: pd.DataFrame, device: str) -> None:
        self._maker = device.rpartition("(")[2].removesuffix(")")  # as in "an EyeLink (SR Research)"
        self._eye = str(first["eye"].iloc[0])
        self._rate_hz = float(first.attrs["rate_hz"])
        self._start_s = float(first["t_s"].iloc[0])
        self._start_ms = float(first["tracker_ms"].iloc[0])
        self._rows_written = 0
        self._file = gzip.GzipFile(path, "wb", 6, mtime=0)

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, samples: pd.DataFrame) -> None:
        """Write one stretch of recording, after the empty rows that lead up to it."""
        values = samples[list(_COLUMNS)].set_axis(self._rows_for(samples))
        end = int(values.index[-1]) + 1
        for start in range(self._rows_written, end, _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, end))
            block = values.reindex(rows).set_axis(self._start_ms + rows * 1000 / self._rate_hz)
            self._file.write(block.to_csv(sep="\t", na_rep="n/a", header=False, lineterminator="\n").encode())
        self._rows_written = end

    def _rows_for(self, samples: pd.DataFrame) -> Any:
        """Return each sample's row. A stretch is placed by the launch's clock, which times the events."""
        first_row = round((samples["t_s"].iloc[0] - self._start_s) * self._rate_hz)
        elapsed_ms = samples["tracker_ms"].to_numpy() - samples["tracker_ms"].iloc[0]
        nearest = first_row + np.floor(elapsed_ms * self._rate_hz / 1000 + 0.5).astype(int)
        # A sample whose row is taken gets the next, so that none is lost.
        order = np.arange(len(nearest))
        return order + np.maximum.accumulate(np.maximum(nearest - order, self._rows_written))

    def sidecar(self) -> dict[str, Any]:
        return {
            "SamplingFrequency": self._rate_hz,
            "StartTime": round(self._start_s, 6),
            "Columns": ["timestamp", *_COLUMNS.values()],
            "PhysioType": "eyetrack",
            "RecordedEye": self._eye,
            "SampleCoordinateSystem": "gaze-on-screen",
            "Manufacturer": self._maker,
            "timestamp": {"Description": _TIMESTAMP, "Units": "ms"},
            "x_coordinate": {"Description": "From the display's left edge.", "Units": "pixel"},
            "y_coordinate": {"Description": "Down from the display's top edge.", "Units": "pixel"},
            "pupil_size": {"Description": "Pupil size, in the tracker's own units.", "Units": "arbitrary"},
        }
