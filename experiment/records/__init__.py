"""Journals, the tidy tables read from them, and exports."""
