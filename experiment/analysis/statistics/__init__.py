"""Tests of cell means. They know nothing of tasks or files."""
