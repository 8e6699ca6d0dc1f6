"""Search scenes: a lab's tables and annotations, and the built-in clutter."""
