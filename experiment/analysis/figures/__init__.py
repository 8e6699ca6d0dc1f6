"""What figures are made of, for the report and for each task's part of it."""
