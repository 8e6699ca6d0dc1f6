"""The EyeLink: its link, its events, its graphics and its files."""
