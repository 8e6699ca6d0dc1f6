"""What `.ci/lowest` showed, held without installing anything."""

import tomllib

import pytest
from manual import ROOT
from packaging.requirements import Requirement

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIRED = {each.name: each for each in map(Requirement, PROJECT["dependencies"])}


@pytest.mark.parametrize(
    ("name", "version"),
    [
        pytest.param("filelock", "3.13.4", id="filelock-takes-no-blocking"),
        pytest.param("typer", "0.15.0", id="typer-crashes-in-help"),
        pytest.param("typer", "0.16.1", id="typer-lets-a-required-option-be-missing"),
        pytest.param("pillow", "10.4.0", id="pillow-leaves-a-tiff-sideways"),
        pytest.param("mixedlm", "1.1.0", id="mixedlm-must-be-compiled"),
    ],
)
def test_a_version_that_is_known_to_fail_is_ruled_out(name, version):
    assert version not in REQUIRED[name].specifier


@pytest.mark.parametrize(
    ("system", "machine", "gets_torch"),
    [
        ("darwin", "x86_64", False),
        ("darwin", "arm64", True),
        ("linux", "x86_64", True),
        ("win32", "AMD64", True),
    ],
)
def test_only_an_intel_mac_goes_without_torch(system, machine, gets_torch):
    computer = {"sys_platform": system, "platform_machine": machine}
    for name in ("torch", "timm"):
        marker = REQUIRED[name].marker
        assert (marker is None or marker.evaluate(computer)) == gets_torch
