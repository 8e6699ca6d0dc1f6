"""The measures, readers and figures of foraging."""
