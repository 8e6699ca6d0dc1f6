"""A small study in a temporary folder, for a check to play."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE, Study, load_study
from gazeforage.experiment.study.rig import RIG_VERSION
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gazeforage-check-") as folder:
        yield Path(folder)


def small_study(folder: Path, protocol: Mapping[str, Any]) -> Study:
    folder.mkdir()
    for name, settings in (
        (PROTOCOL_FILE, {"version": PROTOCOL_VERSION, **protocol}),
        (RIG_FILE, {"version": RIG_VERSION}),
    ):
        (folder / name).write_text(json.dumps(settings, indent=2), encoding="utf-8")  # JSON is YAML
    return load_study(folder)
