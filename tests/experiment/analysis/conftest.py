import pytest

from gazeforage.experiment.analysis.readers.foraging import read_foraging_clicks
from gazeforage.experiment.analysis.readers.visions import read_visions


@pytest.fixture(scope="session")
def searchers(shared):
    """The Interiors participants, with the scanpaths as published."""
    return read_visions(shared / "interiors")


@pytest.fixture(scope="session")
def foragers(shared):
    return read_foraging_clicks(shared / "foraging-human")
