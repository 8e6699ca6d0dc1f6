import os

import pytest


def need(present, reason):
    """Skip a test for want of something on a user's machine. `.ci/run` must have it."""
    if not present:
        (pytest.fail if os.environ.get("GAZEFORAGE_TESTS_NEED_ALL") else pytest.skip)(reason)
