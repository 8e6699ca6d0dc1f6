"""Interrupted search: its settings, dealing, rules, records and rows."""
