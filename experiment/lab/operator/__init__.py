"""The operator's keys, view and warnings."""
