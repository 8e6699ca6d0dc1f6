"""Other people's data, as the tidy tables."""
