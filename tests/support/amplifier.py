"""An EEG amplifier's trigger channel, read as a lab would read it."""

import numpy as np
import pytest


def events_found(levels, rate_hz):
    """Sample a port's levels, given as (time, level), and return the times and codes that MNE finds."""
    mne = pytest.importorskip("mne")
    changes_s, values = np.array(levels).T
    times_s = np.arange(changes_s[0] - 0.1003, changes_s[-1] + 0.1, 1 / rate_hz)
    channel = np.append(0, values)[np.searchsorted(changes_s, times_s, side="right")]
    raw = mne.io.RawArray([channel], mne.create_info(["STI 014"], rate_hz, "stim"), verbose="error")
    events = mne.find_events(raw, verbose="error")
    return times_s[events[:, 0]].tolist(), events[:, 2].tolist()
