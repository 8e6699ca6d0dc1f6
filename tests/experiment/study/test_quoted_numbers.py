"""A number in quotes, as some editors and scripts write every value, is that number."""

import json

import pytest
from ruamel.yaml import YAML

from gazeforage.experiment import init_study, list_designs, load_study
from gazeforage.stimuli import GazeforageError


def quoted(value):
    if isinstance(value, dict):
        return {str(key): quoted(each) for key, each in value.items()}
    if isinstance(value, list):
        return [quoted(each) for each in value]
    return json.dumps(value) if isinstance(value, int | float) else value


@pytest.mark.parametrize("design", list_designs())
def test_a_design_is_the_same_with_every_number_in_quotes(design, tmp_path):
    plain = load_study(init_study(tmp_path, design=design))
    for path in (tmp_path / "protocol.yaml", tmp_path / "rig.yaml"):
        path.write_text(json.dumps(quoted(YAML(typ="safe").load(path))), encoding="utf-8")
    study = load_study(tmp_path)
    assert (study.protocol, study.rig) == (plain.protocol, plain.rig)


def test_degrees_in_quotes_become_pixels(make_study):
    search = {"window": {"radius_deg": "2.5"}, "fit_within_deg": ["20", " 1e1 "]}
    read = load_study(make_study(search=search)).protocol.search
    assert (read.window.radius_px, read.fit_within_px) == (118, (952, 472))  # 2 × 2700 px × tan(half)


@pytest.mark.parametrize("typed", ["2,5", "nan", "wide", "180", True])
def test_what_is_no_angle_is_refused(typed, make_study):
    with pytest.raises(GazeforageError, match="radius_deg must be a number from 0 to 180"):
        load_study(make_study(search={"window": {"radius_deg": typed}}))
