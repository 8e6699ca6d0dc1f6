"""Cohorts of simulated participants, with no window."""
