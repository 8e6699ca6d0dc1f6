"""What takes long, or opens a window. Each piece is a process of its own, which outlives the console."""
