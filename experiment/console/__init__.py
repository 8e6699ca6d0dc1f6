"""The browser console: an app, in a process of its own, for a whole study."""
