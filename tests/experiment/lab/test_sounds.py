"""Sounds: their names and files, when they are played, and PsychoPy's own path to a device."""

import os
import shutil
import threading
import time
import zipfile
from contextlib import contextmanager
from ctypes.util import find_library

import numpy as np
import pytest
import soundfile
from all_rounder import AllRounder
from fake_speaker import LATENCY_S, RATE_HZ
from forks import finished, fresh
from needs import need
from xserver import DISPLAY_PX, SUPPORT, FreshSitting

from gazeforage.experiment import load_study, pack, read_tables, simulate
from gazeforage.experiment.records.journal.entries import Sounded
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.play.outcomes import StimulusShown
from gazeforage.stimuli import GazeforageError

KEYED = {
    "answer_keys": {"f": "present", "j": "absent"},
    "budgets": None,
    "stop_on_target": False,
    "reports": [],
    "cue_s": 0.1,
    "generated_scenes": 2,
}
SEARCHES = [{"task": "search"}]


def write_wave(path, pitch_hz, rate_hz=44_100):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.5 * np.sin(2 * np.pi * pitch_hz * np.arange(rate_hz // 5) / rate_hz), rate_hz)


def pitch_of(samples, rate_hz=RATE_HZ):
    return round(np.abs(np.fft.rfft(samples[:, 0], rate_hz)).argmax(), -1)


def entries_of(folder, kind):
    return [
        each for segment in open_session(folder).segments for each in segment.entries() if type(each) is kind
    ]


@pytest.mark.slow
def test_screens_and_verdicts_sound_and_reach_the_journal_and_the_edf(make_lab):
    sounds = {"scene": {"pitch_hz": 300}, "right": {"pitch_hz": 880}, "wrong": {"pitch_hz": 220}}
    lab = make_lab(blocks=SEARCHES, search=KEYED, sounds=sounds)
    end = lab.run(volunteer=AllRounder())
    assert list(read_tables(lab.folder).trials.correct) == [False, True]
    assert [pitch_of(samples) for _, samples in lab.room.heard] == [300, 220, 300, 880]
    sounded = entries_of(end.folder, Sounded)
    assert [(each.name, each.trial) for each in sounded] == [
        ("scene", 1),
        ("wrong", 1),
        ("scene", 2),
        ("right", 2),
    ]
    onsets_s = [each.t_s + LATENCY_S for each in entries_of(end.folder, StimulusShown)]
    assert [each.t_s for each in sounded[::2]] == pytest.approx(onsets_s, abs=1e-5)
    assert max(lab.room.loaded_s) < lab.room.heard[0][0] - 0.3, "all were loaded before the trial"
    marks = [(at_ms, text.split()) for at_ms, text in lab.host.messages if "SOUND" in text]
    assert [words[2] for _, words in marks] == [each.name for each in sounded]
    in_edf_s = [(at_ms - int(words[0])) / 1000 - 7000 for at_ms, words in marks]
    assert in_edf_s == pytest.approx([t_s for t_s, _ in lab.room.heard], abs=0.001)
    assert verify(open_session(end.folder)) > 10


@pytest.mark.slow
def test_each_catch_sounds_and_a_block_can_silence_one(make_lab):
    block = {"task": "foraging", "condition": "UnValEqPre", "trials": 1}
    lab = make_lab(
        blocks=[block, block | {"set": {"sounds": {"target": None}}}],
        block_order="fixed",
        foraging={"learn": "show", "max_clicks": 3, "shuffle_period_s": None},
        sounds={"target": {"pitch_hz": 880}, "distractor": {"pitch_hz": 220}, "array": {"pitch_hz": 500}},
    )
    lab.run(tracker="none", volunteer=AllRounder(slip=(1, 2)))
    assert [pitch_of(samples) for _, samples in lab.room.heard] == [500, 880, 220, 880, 500]


@pytest.mark.slow
def test_a_device_that_dies_ends_the_launch_after_the_trial(make_lab):
    lab = make_lab(blocks=SEARCHES, search=KEYED | {"cue_s": 2.5}, sounds={"cue": {"pitch_hz": 300}})
    lab.room.works_for = 0
    with pytest.raises(GazeforageError, match="sound device has stopped playing"):
        lab.run(tracker="none", volunteer=AllRounder())
    trials = read_tables(lab.folder).trials
    assert trials[["status", "flags"]].values.tolist() == [["complete", "sound_lost"]]


@pytest.mark.slow
def test_a_resume_finds_a_file_by_its_content_and_refuses_another(make_lab, tmp_path):
    write_wave(tmp_path / "ping.wav", 600)
    lab = make_lab(folder=tmp_path, blocks=SEARCHES, search=KEYED, sounds={"cue": "ping.wav"})
    lab.run(tracker="none", volunteer=AllRounder(), trials=1)
    original = (tmp_path / "ping.wav").read_bytes()
    write_wave(tmp_path / "ping.wav", 900)
    with pytest.raises(GazeforageError, match=r"The sound ping\.wav has changed or gone"):
        lab.run(tracker="none", resume=True)
    (tmp_path / "old.wav").write_bytes(original)
    lab.run(tracker="none", volunteer=AllRounder(), resume=True)
    assert [pitch_of(samples) for _, samples in lab.room.heard] == [600, 600]


@pytest.mark.slow
def test_a_file_counts_by_content_and_is_packed_from_anywhere(make_study, tmp_path):
    def digest(study):
        study = load_study(study)
        return design_digest(study.protocol, study.catalogue)

    write_wave(tmp_path / "elsewhere" / "ping.flac", 600)
    blocks = [{"task": "search", "set": {"sounds": {"cue": "../elsewhere/ping.flac"}}}]
    study = make_study(folder=tmp_path / "study", blocks=blocks, search=KEYED)
    before = digest(study)
    simulate(study, "chance", 1)
    zipfile.ZipFile(pack(study, tmp_path / "packed.zip")).extractall(tmp_path / "unpacked")
    write_wave(tmp_path / "elsewhere" / "ping.flac", 900)
    assert digest(study) != before
    shutil.rmtree(tmp_path / "elsewhere")
    assert digest(tmp_path / "unpacked") == before


@pytest.mark.parametrize(
    ("sounds", "said"),
    [
        (
            {"rigth": {"pitch_hz": 880}},
            r"sounds\.rigth: nothing in this study is called rigth.*closest is right",
        ),
        ({"target": {"pitch_hz": 880}}, "nothing in this study is called target"),
        ({"right": {"pitch": 880}}, r"sounds\.right\.pitch"),
        ({"right": {"pitch_hz": 5}}, r"sounds\.right\.pitch_hz"),
        ({"right": 880}, r"sounds\.right"),
        ({"right": "gone.wav"}, r"sounds\.right: .*gone\.wav"),
        ({"right": "rig.yaml"}, "cannot be read as a sound"),
    ],
)
def test_a_faulty_sound_is_named(make_study, sounds, said):
    with pytest.raises(GazeforageError, match=said):
        load_study(make_study(blocks=SEARCHES, search=KEYED, sounds=sounds))


ALSA = """pcm.!default {{
    type plug
    slave {{ pcm {{ type file; slave.pcm {{ type null }}; file "{pipe}"; format raw }}
             channels 2; format S16_LE; rate 48000 }}
    ttable.0.0 1
    ttable.1.1 1
}}"""


@contextmanager
def alsa_into_a_pipe(folder):
    """Yield the sound as it is played. The pipe is read at the pace of a sound card."""
    os.mkfifo(folder / "pipe")
    (folder / "alsa.conf").write_text(ALSA.format(pipe=folder / "pipe"), encoding="utf-8")
    pipe, played, is_over = (
        os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK),
        bytearray(),
        threading.Event(),
    )

    def listen():
        while True:
            time.sleep(0.01)
            try:
                chunk = os.read(pipe, 4 * 480)
            except BlockingIOError:
                continue
            played.extend(chunk)
            if not chunk and is_over.is_set():
                return

    thread = threading.Thread(target=listen, daemon=True)
    thread.start()
    yield played
    is_over.set()
    thread.join()
    os.close(pipe)


@pytest.mark.slow
def test_psychopy_plays_a_tone_and_a_file_into_a_real_device(x, make_study, tmp_path, monkeypatch):
    need(find_library("portaudio") and find_library("asound"), "PortAudio and ALSA are not installed")
    write_wave(tmp_path / "study" / "ping.wav", 600)
    rig = {"size_px": DISPLAY_PX, "width_cm": 29.5, "vsync": False, "refresh_hz": 30, "tracker": "none"}
    sounds = {"cue": "ping.wav", "right": {"pitch_hz": 880}, "wrong": {"pitch_hz": 220}}
    search = KEYED | {"feedback": True, "feedback_s": 0.2}
    study = make_study(
        folder=tmp_path / "study", blocks=SEARCHES, search=search, sounds=sounds, rig=rig, goodbye_s=0
    )
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))

    (tmp_path / "alsa.conf").touch()
    without = finished(
        fresh(SUPPORT / "lab_process.py", "{}", "run", study, "--participant", "p01", env=x.env)
    )
    assert without.returncode == 2
    assert "no sound device can be opened" in without.stderr
    assert not list(study.glob("data/p01"))

    journal = study / "data" / "p01" / "journal-001.jsonl"
    with (
        alsa_into_a_pipe(tmp_path) as played,
        FreshSitting(x, journal, AllRounder(), study, "--participant", "p01") as sitting,
    ):
        sitting.play()
    assert sitting.process.returncode == 0
    samples = np.frombuffer(played, "<i2").reshape(-1, 2) / 2**15
    loud = np.flatnonzero(np.abs(samples[:, 0]) > 0.01)
    bursts = [samples[run[0] : run[-1]] for run in np.split(loud, np.flatnonzero(np.diff(loud) > 500) + 1)]
    assert [pitch_of(burst, 48_000) for burst in bursts] == [600, 220, 600, 880]
    assert [len(burst) / 48_000 for burst in bursts] == pytest.approx([0.2, 0.1, 0.2, 0.1], abs=0.003)
    assert all(np.abs(burst).max(axis=0) == pytest.approx([0.5, 0.5], abs=0.01) for burst in bursts)
    sounded = entries_of(journal.parent, Sounded)
    assert [(each.name, each.by_device) for each in sounded] == [
        (n, True) for n in ("cue", "wrong", "cue", "right")
    ]
    assert all(each.delay_s >= 0 for each in sounded)
