"""The report's part on search."""
