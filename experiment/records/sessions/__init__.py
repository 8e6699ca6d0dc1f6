"""A study's recorded sessions: their folders, their designs, and playing them again."""
