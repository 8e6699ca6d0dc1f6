"""A version 1 protocol draws the trials that it drew in release 0.1.0."""

import json
from pathlib import Path

import golden
import pytest

STORED = Path(__file__).parents[1] / "fixtures" / "plans-v1"


@pytest.mark.parametrize("name", golden.SETTINGS)
def test_each_slot_has_the_stored_trials(name):
    lines = (STORED / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    for slot, line in zip(golden.SLOTS, lines, strict=True):
        assert golden.trials_of(name, slot) == json.loads(line), f"slot {slot}"
