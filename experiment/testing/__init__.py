"""Checks for other people's packages: call `check_agent`, `check_task` or `check_tracker` in your tests."""

from gazeforage.experiment.testing.agent_check import check_agent
from gazeforage.experiment.testing.task_check import check_task
from gazeforage.experiment.testing.tracker_check import check_tracker

__all__ = ["check_agent", "check_task", "check_tracker"]
