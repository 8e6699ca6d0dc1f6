"""The browser console: a web page, in a process of its own, for everything that the command line does."""
