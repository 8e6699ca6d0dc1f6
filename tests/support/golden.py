"""Plans in the form in which `fixtures/plans-v1` holds those of release 0.1.0."""

import hashlib
import json

from by_hand import plan_of

SEVEN = ("UnValEqPre", "UnValUnPre", "EqValUnPre", "UTargets", "UValues", "UItemNum", "USetSize")
BLOCKS = [
    {"task": "foraging", "condition": "UnValEqPre", "trials": 1, "practice": True},
    *({"task": "foraging", "condition": name, "trials": 2} for name in SEVEN),
    {"task": "search", "trials": 2, "practice": True},
    {"task": "search", "trials": 5},
    {"task": "search", "trials": 7},
]
SETTINGS = {
    "own-stimuli": {"seed": 7},
    "same-stimuli": {"seed": 7, "same_stimuli": True},
    "mixed": {"seed": 8, "block_order": "mixed"},
}
SLOTS = range(1, 21)


def _digest(*parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def _described(trial):
    record = trial.record
    if hasattr(record, "scene"):
        return [record.block, record.practice, record.scene, record.max_saccades]
    array = _digest(record.distractors, record.items, trial.layouts.tolist())
    return [record.block, record.practice, record.condition, *record.targets, *record.values, array]


def trials_of(name, slot):
    """Return a line of text for each trial."""
    plan = plan_of(BLOCKS, slot, version=1, **SETTINGS[name])
    trials = (plan.trial(block, number) for block in plan.blocks for number in block.trials)
    return [" ".join(map(str, _described(trial))) for trial in trials]
