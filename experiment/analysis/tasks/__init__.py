"""What the analysis knows of each built-in task. `task.py` finds each by its name."""
