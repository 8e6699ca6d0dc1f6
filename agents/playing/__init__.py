"""An agent as an input device: screens in, timed gaze, clicks and keys out."""
