"""Making the header of a new segment."""

import os
import platform
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from gazeforage.agents.base import Agent
from gazeforage.agents.registry import Team
from gazeforage.experiment.records.journal.entries import Header
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.plan import Plan

_PACKAGES = ("gazeforage", "numpy", "pillow", "psychopy-lib", "pyglet", "sr-research-pylink", "timm", "torch")


@cache
def _package_versions() -> dict[str, str]:
    installed = {name: found.version for name in _PACKAGES for found in distributions(name=name)}
    return {"python": platform.python_version(), **installed}


def _way_to(study: Path, folder: Path) -> str:
    """Return a path that survives moving the study with its data; none is relative across drives."""
    study, folder = study.resolve(), folder.resolve()
    return Path(os.path.relpath(study, folder) if study.anchor == folder.anchor else study).as_posix()


def make_header(study: Study, plan: Plan, folder: Path, **who: Any) -> Header:
    """Return the header for a segment in a session's `folder`. `who` holds the other `Header` fields."""
    return Header(
        slot=plan.slot,
        levels=plan.group,
        n_trials=plan.n_trials,
        block_sizes=plan.block_sizes,
        study=_way_to(study.folder, folder),
        packages=_package_versions(),
        rig=study.rig.model_dump(mode="json"),
        protocol=study.protocol.model_dump(mode="json"),
        catalogue=study.catalogue,
        **who,
    )


def agent_fields(name: str, agent: Agent) -> dict[str, Any]:
    """Return the `Header` fields that say which agent played."""
    players = agent.members if isinstance(agent, Team) else [agent]
    return {
        "kind": name,
        "tracker": "agent",
        "oracle_informed": agent.oracle_informed,
        "device": agent.device,
        "weights": agent.weights,
        "origins": tuple(agent.origins),
        "out_of_range": tuple(agent.out_of_range),
        "options": {k: v for each in players for k, v in each.options.model_dump(mode="json").items()},
    }
