"""What `fit` asks of a task. `agents/playing/tasks.py` names the fitter of each."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct

from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.experiment.study.loading import Study


@dataclass(frozen=True)
class Fitter(ABC):
    """One task's share of a call of `fit`."""

    study: Study
    device: str
    options: Mapping[str, Any]
    scene_maps: bool
    folder: Path | None
    """Of other people's data, if that was given."""
    plan: AnalysisPlan = field(default_factory=AnalysisPlan)
    """Which trials a measure counts."""

    sections: ClassVar[tuple[str, ...]]
    """Of the parameter file. A new fit replaces them all, so that none is left over from other people."""
    argument: ClassVar[str | None] = None
    """The argument of `fit` that gives it other people's data. With none, it fits the study's own people."""

    def read(self, folder: Path) -> Tables:
        """Return the tables of the folder that `argument` names."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `read`")

    @abstractmethod
    def fit(self, tables: Tables) -> dict[str, Struct]:
        """Return some of `sections`, fitted to the task's complete trials."""
