"""A recorded trial as a video or a still."""
