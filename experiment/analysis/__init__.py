"""Measures, models and pictures made from the tidy tables."""
