"""What a task is, and the way from a design to one participant's blocks and trials."""
