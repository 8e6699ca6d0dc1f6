import itertools

import pytest
from one_key import Probe, write_study

from gazeforage.experiment import load_study
from gazeforage.protocols.schema.sections import as_if_installed


@pytest.fixture
def study_of(tmp_path):
    """Return a function that loads a study, whose protocol may name the task `probe`."""
    numbers = itertools.count()
    with as_if_installed(Probe):
        yield lambda **protocol: load_study(write_study(tmp_path / f"study{next(numbers)}", **protocol))
