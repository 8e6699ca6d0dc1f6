"""Fonts, and the shaping of text in any script."""
