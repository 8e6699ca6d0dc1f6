"""The manual's commands run, its links lead somewhere, and its lists are complete."""

import doctest
import importlib.util
import inspect
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from commands import succeeds
from manual import PAGES, ROOT, blocks
from needs import need

from gazeforage import experiment
from gazeforage.agents import agent_names
from gazeforage.agents.registry import TEAMS, agent_class
from gazeforage.experiment import export, measures, read_tables, simulate

RUN = ("console", "python")
REFERENCE = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def lab_study(make_study):
    """The study that the manual's examples work on."""
    blocks = [{"task": "foraging", "condition": name, "trials": 1} for name in ("UnValEqPre", "UnValUnPre")]
    study = make_study(blocks=[*blocks, {"task": "search"}], search={"generated_scenes": 8})
    simulate(study, "chance", 4)
    return study


@pytest.mark.slow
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
        elif language == "yaml" and (named := re.match(r"# (\S+/protocol.yaml)\n", code)):
            (tmp_path / named[1]).write_text(code, encoding="utf-8")
        elif language == "console":
            commands = re.findall(r"^\$ gazeforage (.*)", code.replace("\\\n", " "), re.M)
            assert commands
            for line in commands:
                succeeds(*shlex.split(line, comments=True))


@pytest.mark.slow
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
    for page, text in REFERENCE["pages"]().items():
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
    index = text_of("index.md")
    assert [
        page.name for page in PAGES[2:] if f"({page.name})" not in index and page.name != "index.md"
    ] == []


def public_members():
    for package in REFERENCE["PUBLIC"]:
        module = importlib.import_module(f"gazeforage.{package}")
        yield from (getattr(module, name) for name in module.__all__)


def explained_in(*members):
    """Return the names that their docstrings have in backticks, or as the heading of an indented text."""
    text = "\n".join(inspect.getdoc(member) or "" for member in members)
    headings = re.findall(r"^(\w+(?:, \w+)*)\n    \S", text, re.M)
    return {"self", *re.findall(r"\w+", " ".join([*headings, *re.findall(r"`[^`]+`", text)]))}


def test_every_argument_of_the_python_api_is_explained():
    only_returned = {"Analysis", "Cohort", "Protocol"}  # nobody makes one; protocol.md has the last's fields
    unexplained = {}
    for member in public_members():
        if inspect.ismodule(member) or member.__name__ in only_returned:
            continue
        is_measure = member.__name__ in measures.__all__
        for function in [member, *REFERENCE["methods_of"](member)]:
            assert function.__doc__, function
            known = explained_in(member, function, *([measures] if is_measure else []))
            if missing := set(inspect.signature(function).parameters) - known:
                unexplained[function.__qualname__] = missing
    assert unexplained == {}


def test_every_command_and_each_of_its_arguments_is_explained():
    """A help text that only gives the default does not say what the argument is."""
    unexplained = [
        (name, each.name)
        for name, command in REFERENCE["commands"]()
        for each in [command, *command.params]
        if len(re.split(r"Default:|By default|Repeatable", each.help or "")[0].split()) < 3
    ]
    assert unexplained == []


def test_every_option_of_an_agent_is_in_a_table_of_options():
    pages = "".join(text_of(page) for page in ("pilot.md", "vf.md", "nnelm.md"))
    listed = set(re.findall(r"^\| `(\w+)` \|", pages, re.M))
    for name in set(agent_names()) - set(TEAMS):
        assert set(agent_class(name).Options.model_fields) <= listed, name


@pytest.mark.slow
def test_the_examples_in_docstrings_run(tmp_path, monkeypatch):
    runner = doctest.DocTestRunner()
    for number, member in enumerate(each for each in public_members() if ">>>" in each.__doc__):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        names = {member.__name__: member}
        runner.run(doctest.DocTestParser().get_doctest(member.__doc__, names, member.__name__, None, None))
    assert (runner.failures, runner.tries > 5) == (0, True)


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert experiment.__version__ == version
    assert f"version: {version}" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_site_builds_strictly_and_needs_no_network(tmp_path):
    need(importlib.util.find_spec("mkdocs"), "MkDocs is not installed")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-q", "-d", tmp_path], cwd=ROOT, check=True)
    assert "Draws the agent" in (tmp_path / "api.html").read_text(encoding="utf-8")
    for page in tmp_path.glob("*.html"):
        assert not re.search(r"<(script|link|img)[^>]*=\"(https?:)?//", page.read_text(encoding="utf-8"))


@pytest.mark.slow
def test_fetching_takes_only_the_expected_recordings(shared, tmp_path):
    script = runpy.run_path(ROOT / "scripts" / "fetch_data.py")
    for path in script["FILES"]:
        (served := tmp_path / "host" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(shared / "eyelink" / served.name, served)
    assert len(list(script["fetch"](tmp_path / "data", (tmp_path / "host").as_uri()).iterdir())) == 6
    served.write_bytes(b"another file")
    with pytest.raises(OSError, match="not the file"):
        script["fetch"](tmp_path / "none", (tmp_path / "host").as_uri())
    assert not (tmp_path / "none").exists()
