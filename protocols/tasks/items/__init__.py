"""What foraging and search share: kinds of item, their places, and their changes."""
