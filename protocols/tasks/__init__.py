"""The built-in tasks. Each is one folder and one `Task`, like a task in any other package."""
