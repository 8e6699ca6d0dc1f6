"""What a protocol may say: settings, factors and blocks."""
