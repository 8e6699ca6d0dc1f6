"""The tasks `pages` and `questions`, whose blocks have no trials."""
