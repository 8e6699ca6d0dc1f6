"""Study folders: writing, loading and checking them."""
