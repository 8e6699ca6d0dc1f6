"""The report's part on foraging."""
