import os
from pathlib import Path

import pytest
from hypothesis import settings

from needs import need

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the suite runs one process on each core

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of real scenes, human data and EyeLink recordings."""
    need(SHARED.is_dir(), "the real data is not in ../shared/data")
    return SHARED
