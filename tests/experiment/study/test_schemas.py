"""The JSON Schemas, judged by another library on files as they are typed."""

import copy
import json
import re
from functools import cache
from pathlib import Path

import pytest
from commands import refusal, succeeds
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from gazeforage.experiment import init_study, list_designs
from gazeforage.experiment.study import creating
from gazeforage.experiment.study.analysis_plan import STARTER
from gazeforage.experiment.study.schemas import json_schema, schemas_at

DESIGNS = Path(creating.__file__).with_name("designs")
NAMED_BY_USERS = {
    "factors",
    "levels",
    "kinds",
    "conditions",
    "staircases",
    "answer_keys",
    "weights",
    "budgets",
}
NAMED_BY_USERS |= {"participant_fields", "questions", "screens", "sounds"}


@cache
def validator(name):
    Draft7Validator.check_schema(json_schema(name))
    return Draft7Validator(json_schema(name))


def faults(name, data):
    as_json = json.loads(json.dumps(data))  # as an editor sees it, with text for keys
    return [f"{error.json_path}: {error.message}" for error in validator(name).iter_errors(as_json)]


def read(text):
    return YAML(typ="safe", pure=True).load(text)


def places_of_settings(data, place=()):
    if isinstance(data, dict):
        for key, value in data.items():
            if not (place and place[-1] in NAMED_BY_USERS):
                yield (*place, key)
            yield from places_of_settings(value, (*place, key))
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from places_of_settings(value, (*place, index))


@pytest.mark.parametrize("design", list_designs())
def test_a_design_passes_as_typed_and_fails_with_any_key_misspelt(design):
    data = read((DESIGNS / f"{design}.yaml").read_text("utf-8"))
    assert faults("protocol", data) == []
    for *way, key in {place[-2:]: place for place in places_of_settings(data)}.values():
        inner = misspelt = copy.deepcopy(data)
        for step in way:
            inner = inner[step]
        inner[f"{key}x"] = inner.pop(key)
        assert faults("protocol", misspelt), (*way, key)


@pytest.mark.parametrize(
    "typed", ["seed: many", "block_order: random", "search: {absent_share: 2}", "foraging: {rows: 2.5}"]
)
def test_a_wrong_value_is_caught(typed):
    assert faults("protocol", read(f"version: 3\nblocks: [{{task: search}}]\n{typed}"))


def test_what_init_writes_links_schemas_that_pass_it(tmp_path):
    study = init_study(tmp_path / "study")
    for name in ("protocol", "rig"):
        text = (study / f"{name}.yaml").read_text("utf-8")
        linked = study / re.match(r"# yaml-language-server: \$schema=(.*)", text)[1]
        assert json.loads(linked.read_text("utf-8")) == json.loads(succeeds("schema", name).out)
        assert faults(name, read(text)) == []
    assert "protocol, rig, analysis" in refusal("schema", "design")


def test_the_rigs_and_the_plans_other_forms_pass():
    assert (
        faults("rig", read("version: 1\ntriggers: {parallel: 0x378, screens: {cue: null}}\neyelink:")) == []
    )
    assert faults("analysis", read(re.sub(r"(?m)^# (?=[a-z ])", "", STARTER))) == []
    assert faults("analysis", read("measures: correct\nleave_out: {trials: {column: a, below: 1}}")) == []
    assert faults("analysis", read("leave_out: {trials: {colum: a}}"))


def test_a_setting_within_a_level_has_its_meaning():
    place = ("factors", "f", "levels", "a", "search", "array", "kinds", "target", "size_deg")
    assert schemas_at(json_schema(), place)[0]["description"].startswith("In degrees.")


def test_a_designs_table_is_written_beside_it(tmp_path):
    study = init_study(tmp_path, design="changing-patches")
    assert (study / "changing-patches.csv").read_bytes() == (DESIGNS / "changing-patches.csv").read_bytes()
