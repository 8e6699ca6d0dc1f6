"""The manual's commands run, its links lead somewhere, and its lists are complete."""

import importlib
import re
import runpy
import shlex
import shutil
import subprocess

import pytest
from commands import succeeds
from manual import PAGES, ROOT, blocks
from needs import need

from gazeforage.agents import agent_names
from gazeforage.experiment import export, measures, read_tables, simulate

RUN = ("console", "python")


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def lab_study(make_study):
    """The study that the manual's examples work on."""
    blocks = [{"task": "foraging", "condition": name, "trials": 1} for name in ("UnValEqPre", "UnValUnPre")]
    study = make_study(blocks=[*blocks, {"task": "search"}], search={"generated_scenes": 8})
    simulate(study, "chance", 4)
    return study


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(b[0] in RUN for b in blocks(p))], ids=lambda p: p.name
)
def test_its_examples_run(page, lab_study, tmp_path, monkeypatch):
    shutil.copytree(lab_study, tmp_path / "lab-study")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        elif language == "console":
            commands = re.findall(r"^\$ gazeforage (.*)", code.replace("\\\n", " "), re.M)
            assert commands
            for line in commands:
                succeeds(*shlex.split(line, comments=True))


def test_the_r_script_reads_an_export_and_agrees_with_our_model(make_study, tmp_path):
    found = shutil.which("Rscript") and not subprocess.run(["Rscript", "-e", "library(lme4)"]).returncode
    need(found, "R with lme4 is not installed")
    foraging = [{"task": "foraging", "condition": name, "trials": 2} for name in ("UnValEqPre", "UnValUnPre")]
    study = make_study(blocks=[*foraging, {"task": "search"}], search={"generated_scenes": 16})
    export(pilot := simulate(study, "random-target+nnelm-fitted", 12), tmp_path)
    (script,) = (code for language, code in blocks(ROOT / "docs" / "analyse.md") if language == "r")
    (tmp_path / "models.R").write_text(script, encoding="utf-8")
    printed = subprocess.check_output(["Rscript", "models.R", "."], cwd=tmp_path, text=True)
    assert "conditionUnValUnPre" in printed
    ours = measures.published_models(read_tables(pilot))["radius_by_found"].effects["t"]
    theirs = [float(line.split()[-1]) for line in printed.splitlines()[-4:]]
    assert ours.tolist() == pytest.approx(theirs, rel=1e-3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_need_a_lab_or_hours_use_flags_that_exist(page):
    shell = "".join(code for language, code in blocks(page) if language == "sh").replace("\\\n", " ")
    for command, rest in re.findall(r"gazeforage (train vf|[a-z-]+)(.*)", shell):
        known = re.findall(r"--[\w-]+", succeeds(*command.split(), "--help").out)
        assert set(re.findall(r"--[\w-]+", rest.partition(" #")[0])) <= set(known)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(ROOT / "scripts" / "write_reference.py")["pages"]().items():
        assert text_of(page) == text, "run scripts/write_reference.py"


@pytest.mark.parametrize("package", ["experiment", "agents", "protocols", "stimuli"])
def test_the_public_names_are_exactly_those_listed(package):
    section = text_of("python.md").split(f"### `gazeforage.{package}`")[1].split("###")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", section, re.M)))
    module = importlib.import_module(f"gazeforage.{package}")
    assert sorted(listed) == sorted(module.__all__)
    assert all(getattr(module, name).__doc__ for name in listed)


def test_every_agent_and_every_page_is_listed():
    assert all(f"`{name}`" in text_of("pilot.md") for name in agent_names())
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
