"""What a protocol comes to, in the form in which `fixtures/protocols-v2` holds it."""

import hashlib
import shutil

import msgspec

from gazeforage.experiment import load_study
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.planning.plan import Plan, task_of

SLOTS = (1, 2)


def meaning_of(protocol_file, folder):
    folder.mkdir(exist_ok=True)
    shutil.copy(protocol_file, folder / "protocol.yaml")
    (folder / "rig.yaml").write_text("version: 1\n", encoding="utf-8")
    study = load_study(folder)
    instructions = set()
    trials = hashlib.sha256()
    for slot in SLOTS:
        plan = Plan(study.protocol, study.catalogue, slot)
        for block in plan.blocks:
            instructions.add(task_of(block).instructions(block))
            for number in block.trials:
                trials.update(msgspec.json.encode(plan.trial(block, number).record))
    return {
        "design": design_digest(study.protocol, study.catalogue),
        "trials": trials.hexdigest()[:16],
        "instructions": sorted(instructions),
    }
