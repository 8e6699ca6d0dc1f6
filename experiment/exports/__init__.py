"""The logs in the forms that other tools read."""
