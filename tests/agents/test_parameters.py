import json
from pathlib import Path

import pytest

from gazeforage.agents.nnelm.fitted.parameters import SearchParameters
from gazeforage.agents.nnelm.prior import DistilledPrior
from gazeforage.agents.parameters import read_parameters, write_parameters
from gazeforage.stimuli import GazeforageError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "parameters-v1" / "fitted.json"


def test_a_file_of_version_1_still_opens_and_is_written_back_the_same(tmp_path):
    search, digest = read_parameters(FIXTURE, "search", SearchParameters)
    assert (search.weights["log_distance"], search.click.seen_sd_px) == (-1.0, (10.0, 30.0))
    assert read_parameters(FIXTURE, "prior", DistilledPrior)[0].weights == [0.5, -1.0, -2.0, 0.25]
    write_parameters(tmp_path / "copy.json", {"search": search}, fitted_to="nobody")
    assert read_parameters(tmp_path / "copy.json", "search", SearchParameters) == (search, digest)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        pytest.param(
            lambda file: file.update(version=99, sections=[]), "Upgrade to a newer gazeforage", id="newer"
        ),
        pytest.param(
            lambda file: file.pop("format"), "not a file written by gazeforage fit", id="other-json"
        ),
        pytest.param(lambda file: file["sections"].pop("search"), "only for prior", id="other-task"),
        pytest.param(
            lambda file: file["sections"]["search"]["weights"].update(pull=1), "no term pull", id="term"
        ),
        pytest.param(
            lambda file: file["sections"]["search"]["radius"].update(trial_sd=-1), "trial_sd", id="range"
        ),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_by_name(change, message, tmp_path):
    file = json.loads(FIXTURE.read_bytes())
    change(file)
    (path := tmp_path / "changed.json").write_text(json.dumps(file), encoding="utf-8")
    with pytest.raises(GazeforageError, match=f"changed.json.*{message}"):
        read_parameters(path, "search", SearchParameters)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(GazeforageError, match=r"absent\.json cannot be read"):
        read_parameters(tmp_path / "absent.json", "search", SearchParameters)


@pytest.mark.parametrize("zeros", [1, 2, 100])
def test_a_file_with_a_zeroed_tail_is_refused(zeros, tmp_path):
    (tmp_path / "cut.json").write_bytes(FIXTURE.read_bytes()[:-zeros] + bytes(zeros))
    with pytest.raises(GazeforageError, match=r"cut\.json is not a file written by gazeforage fit"):
        read_parameters(tmp_path / "cut.json", "search", SearchParameters)
