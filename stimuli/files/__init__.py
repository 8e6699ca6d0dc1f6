"""Users' tables and pictures, saving, and the cache."""
