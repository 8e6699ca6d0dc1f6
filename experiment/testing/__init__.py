"""Checks for other people's packages: call `check_agent` or `check_task` in your own tests."""

from gazeforage.experiment.testing.agent_check import check_agent
from gazeforage.experiment.testing.task_check import check_task

__all__ = ["check_agent", "check_task"]
