"""The online detector, against the EyeLink's own parser and against made-up eyes."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from saccade_detection import score, stretches_in

from gazeforage.experiment.lab.trackers.detector import SaccadeDetector
from gazeforage.experiment.lab.trackers.sampled import LEAST_HZ_TO_COUNT
from gazeforage.protocols.play.events import Blink, Fixation, Saccade, SaccadeBegan

PX_PER_DEG, REST_S = 40, 0.25


def gaze(steps_deg, rate_hz, noise_deg=0.0, lost_s=(0, 0)):
    """Rests, with saccades of the main sequence between them. Return the samples, and each start and end."""
    flights, t_s = [], REST_S
    for step in steps_deg:
        flights.append((t_s, t_s + 0.021 + 0.0022 * abs(step), step))
        t_s = flights[-1][1] + REST_S
    rng, samples = random.Random(1), []
    for tick in range(round(t_s * rate_hz)):
        now_s = tick / rate_hz
        shares = [(min(1, max(0, (now_s - start) / (end - start))), step) for start, end, step in flights]
        x_deg = sum(step * (1 - math.cos(math.pi * share)) / 2 for share, step in shares)
        at_px = tuple(PX_PER_DEG * (deg + rng.gauss(0, noise_deg)) for deg in (x_deg, 3))
        samples.append((now_s, (math.nan, math.nan) if lost_s[0] <= now_s < lost_s[1] else at_px))
    return samples, flights


def events_in(samples, rate_hz):
    detector = SaccadeDetector(rate_hz, PX_PER_DEG)
    return [event for sample in samples for event in detector.add(*sample)]


STEPS = st.lists(st.floats(2, 15) | st.floats(-15, -2), min_size=1, max_size=4)


@given(STEPS, st.sampled_from([60, 120, 250, 1000]), st.sampled_from([0, 0.02]))
def test_each_saccade_is_found_once_where_and_when_it_was(steps_deg, rate_hz, noise_deg):
    samples, flights = gaze(steps_deg, rate_hz, noise_deg)
    events = events_in(samples, rate_hz)
    assert [type(event) for event in events] == [Fixation, SaccadeBegan, Saccade] * len(steps_deg)
    x_deg, slack_s = 0, 0.01 + 1 / rate_hz
    for fixation, saccade, (start_s, end_s, step) in zip(events[::3], events[2::3], flights, strict=True):
        assert fixation.x_px / PX_PER_DEG == pytest.approx(x_deg, abs=0.15)
        x_deg += step
        assert (saccade.x_px / PX_PER_DEG, saccade.y_px / PX_PER_DEG) == pytest.approx((x_deg, 3), abs=0.25)
        assert (saccade.onset_s, saccade.t_s) == pytest.approx((start_s, end_s), abs=slack_s)
        assert not saccade.blink


@pytest.mark.parametrize("rate_hz", [60, 500])
def test_a_blink_is_announced_and_wrapped_in_a_saccade_that_does_not_count(rate_hz):
    samples, _ = gaze([0, 0], rate_hz, lost_s=(0.3, 0.4))
    events = events_in(samples, rate_hz)
    assert [type(event) for event in events] == [Fixation, SaccadeBegan, Blink, Saccade]
    assert (events[2].onset_s, events[2].t_s) == pytest.approx((0.3, 0.4), abs=1.01 / rate_hz)
    assert events[3].blink


def test_one_lost_sample_is_no_blink_and_one_wild_sample_is_no_saccade():
    samples, _ = gaze([0, 0], 120, lost_s=(0.3, 0.305))
    assert sum(math.isnan(x_px) for _, (x_px, _) in samples) == 1
    assert events_in(samples, 120) == []
    samples[60] = samples[60][0], (500, 500)
    assert [event.blink for event in events_in(samples, 120) if isinstance(event, Saccade)] == [True]


def test_a_noisy_tracker_does_not_make_saccades_of_a_resting_eye():
    samples, _ = gaze([0] * 40, 120, noise_deg=0.2)  # from sample to sample, that is 40°/s
    assert sum(isinstance(event, Saccade) and not event.blink for event in events_in(samples, 120)) <= 1


@pytest.mark.slow
def test_it_finds_the_eyelinks_saccades_in_real_recordings(shared):
    stretches = list(stretches_in(shared / "eyelink"))
    for rate_hz in (None, LEAST_HZ_TO_COUNT):
        result = score(stretches, rate_hz)
        assert result.wanted > 300
        assert result.found_share >= 0.95
        assert result.false_share <= 0.05
