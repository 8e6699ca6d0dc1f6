"""The Visual Forager of Wang et al. (2025): its networks, its training, and the agents built on it."""
