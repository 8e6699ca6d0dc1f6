"""How many participants a contrast needs."""
