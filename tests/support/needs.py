import os

import pytest


def need(present, reason):
    """Skip a test for want of something on a user's machine. CI must have it."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
