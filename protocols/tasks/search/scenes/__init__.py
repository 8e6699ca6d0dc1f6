"""Search in scenes: their files, their table's columns, and how they are dealt."""
