"""Hybrid foraging: its settings, dealing, rules, records and rows."""
