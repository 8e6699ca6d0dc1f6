"""Search in arrays of drawn items."""
