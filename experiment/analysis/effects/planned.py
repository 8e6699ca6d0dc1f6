"""A study's plan of analysis, against the one that was frozen."""

from dataclasses import dataclass
from pathlib import Path

from gazeforage.experiment.records.sessions.freezing import FrozenAnalysis, read_frozen
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, AnalysisPlan, plan_in
from gazeforage.protocols.planning.prose import counted, listed


@dataclass(frozen=True)
class Planned:
    """`plan` is what is run, from the file at `path` if there is one."""

    plan: AnalysisPlan
    path: Path | None = None
    frozen: FrozenAnalysis | None = None

    @classmethod
    def of_study(cls, folder: Path) -> "Planned":
        """A frozen plan still holds if its file has gone."""
        design = read_frozen(folder)
        frozen = design.analysis if design else None
        path = folder / ANALYSIS_FILE
        if path.exists():
            return cls(plan_in(path), path, frozen)
        return cls(frozen.as_plan() if frozen else AnalysisPlan(), None, frozen)

    @property
    def changed(self) -> list[str]:
        """The keys that differ from the frozen plan."""
        if self.frozen is None:
            return []
        then, now = self.frozen.as_plan(), self.plan.without_ids()
        return [key for key in AnalysisPlan.model_fields if getattr(then, key) != getattr(now, key)]

    @property
    def has_the_same_rules(self) -> bool:
        return self.frozen is not None and not {"keep", "leave_out"} & set(self.changed)

    def covers(self, task: str, measure: str) -> bool:
        """Return whether the frozen plan gives the tests that this one does of a measure."""
        if self.frozen is None or set(self.changed) - {"measures"}:
            return False
        names = self.frozen.as_plan().measures
        return not names or measure in names or f"{task}.{measure}" in names

    @property
    def status(self) -> str:
        if self.frozen is None:
            return "No plan of analysis was frozen, so no test counts as planned."
        sentence = f"The plan of analysis was frozen on {self.frozen.frozen_utc[:10]}"
        if self.frozen.n_sessions:
            sentence += f", after {counted(self.frozen.n_sessions, 'session')} had begun"
        if not self.changed:
            return f"{sentence}."
        changed = listed(self.changed)
        if self.changed != ["measures"]:
            return f"{sentence}. It has since changed in {changed}, so no test counts as planned."
        dropped = [name for name in self.frozen.as_plan().measures if name not in self.plan.measures]
        sentence += ". Its measures have since changed, and those that it did not name are not planned."
        if dropped and self.plan.measures:
            sentence += f" Planned, and now left out: {listed(dropped)}."
        return sentence
