"""The files that a launch writes: journals, amendments and gaze samples."""
