"""What `check` says of a study, and what `run` refuses before a participant sits down."""
