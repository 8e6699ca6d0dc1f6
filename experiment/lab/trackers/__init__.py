"""Sources of gaze: an EyeLink, the mouse, or an agent."""
