"""Where a session stands after a launch, and what to do next."""

from pathlib import Path
from typing import NamedTuple


class _Standing(NamedTuple):
    participant: str
    folder: Path
    trials_done: int
    n_trials: int
    total_score: int


class SessionEnd(_Standing):
    """`trials_done` counts skipped and interrupted trials too. `n_trials` is the most that there can be."""

    unseen: tuple[int, ...] = ()
    """The trials done that ended before their stimulus appeared."""
    next_visit: int | None = None
    """The visit that a resume goes on with; None if nothing is left."""
    visit_is_over: bool = False
    resume_command: str = ""

    def __str__(self) -> str:
        lines = [f"{self.participant}: {self.trials_done} of {self.n_trials} trials, saved in {self.folder}."]
        if self.next_visit is not None and self.visit_is_over:
            lines[0] += f" Visit {self.next_visit - 1} is over, and --resume begins visit {self.next_visit}."
        elif self.next_visit is not None:
            lines[0] += " Run it again with --resume to go on."
        if self.unseen:
            numbers = ", ".join(map(str, self.unseen))
            lines.append(f"Ended before the stimulus appeared: trial {numbers}. --resume runs such trials.")
        if self.resume_command and self.next_visit is not None:
            lines.append(f"The command is: {self.resume_command}")
        return "\n".join([*lines, f"Total score: {self.total_score}"])
