"""The kinds of file in which a lab describes its scenes."""
