"""A whole session: its running order, and how far it has come."""
