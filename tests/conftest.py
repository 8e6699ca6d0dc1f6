import json
import os
from pathlib import Path

import pytest
from hypothesis import settings
from needs import need

from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the suite runs one process on each core
os.environ.pop("DISPLAY", None)  # tests that need a display start their own

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


class DataSets:
    """`shared / "interiors"` is that folder. A test that asks for one that is missing is skipped."""

    def __truediv__(self, name):
        need((SHARED / name).is_dir(), f"the data set {name} is missing; see CONTRIBUTING.md")
        return SHARED / name


@pytest.fixture(scope="session")
def shared():
    """Real scenes, human data and EyeLink recordings."""
    return DataSets()


@pytest.fixture(scope="session")
def make_study(tmp_path_factory):
    """Return a function that writes a study and returns its folder. Keywords are protocol settings.

    By default it has two foraging trials and four searches on built-in stimuli.
    """

    def make(*, rig=None, folder=None, **settings):
        folder = folder or tmp_path_factory.mktemp("study")
        folder.mkdir(parents=True, exist_ok=True)
        blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}, {"task": "search"}]
        protocol = {"version": PROTOCOL_VERSION, "blocks": blocks, **settings}
        protocol["search"] = {"generated_scenes": 4, **protocol.get("search", {})}
        for name, content in (("protocol.yaml", protocol), ("rig.yaml", {"version": 1, **(rig or {})})):
            (folder / name).write_text(json.dumps(content, indent=2), encoding="utf-8")  # JSON is YAML
        return folder

    return make
