"""Sessions in the PsychoPy window: display, EyeLink and operator."""
