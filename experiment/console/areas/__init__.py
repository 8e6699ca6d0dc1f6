"""The console, area by area. Each module lists its `PAGES` by address, and its forms' `ACTIONS` by name."""
