"""The script that Slurm is given, caught by a stand-in for sbatch that takes no job."""

import os
import re
import sys

import pytest

from gazeforage.experiment import simulate
from gazeforage.stimuli import GazeforageError

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script"),
]
_RESOURCES = re.compile(r"#SBATCH --((?:mem|cpus|gpus|gres)\S*)")


@pytest.fixture
def submit(make_study, tmp_path, monkeypatch):
    for program in ("sbatch", "srun"):
        (tmp_path / program).write_text('#!/bin/sh\ncp "$1" "$0.given"\nexit 1\n', encoding="utf-8")
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def resources(sbatch, device="cpu"):
        with pytest.raises(GazeforageError, match="could not be submitted"):
            simulate(make_study(), "chance", 2, cluster="slurm", sbatch=sbatch, device=device)
        return " ".join(sorted(_RESOURCES.findall((tmp_path / "sbatch.given").read_text(encoding="utf-8"))))

    return resources


@pytest.mark.parametrize(
    ("sbatch", "device", "expected"),
    [
        ({}, "cuda", "cpus-per-task=1 gres=gpu:1 mem=4G"),
        ({"mem-per-cpu": "2G"}, "cpu", "cpus-per-task=1 mem-per-cpu=2G"),
        ({"--mem-per-gpu": "2G", "cpus-per-gpu": 2}, "cuda", "cpus-per-gpu=2 gres=gpu:1 mem-per-gpu=2G"),
        ({"gpus": 1}, "cuda", "cpus-per-task=1 gpus=1 mem=4G"),
        ({"gres": "gpu:a100:1"}, "cuda", "cpus-per-task=1 gres=gpu:a100:1 mem=4G"),
        ({"gres": "scratch:9"}, "cuda", "cpus-per-task=1 gres=scratch:9,gpu:1 mem=4G"),
    ],
    ids=str,
)
def test_a_default_gives_way_to_an_option_that_rules_it_out(submit, sbatch, device, expected):
    assert submit(sbatch, device) == expected


@pytest.mark.usefixtures("submit")
def test_options_that_rule_each_other_out_are_named(make_study):
    with pytest.raises(GazeforageError, match="does not take mem with mem-per-cpu"):
        simulate(make_study(), "chance", 2, cluster="slurm", sbatch={"mem": "1G", "mem-per-cpu": "1G"})
