"""Where gaze comes from: an EyeLink, the mouse, nothing, or an agent. Each is a `Tracker`."""
