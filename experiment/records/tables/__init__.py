"""From recorded sessions to tidy tables."""
