"""What sessions leave on the disk, and the tidy tables that are read from it."""
