"""What the rules of a trial are made of: events, steps, the stage and the records."""
