"""Python's garbage collector, in a process that is ours alone."""

import atexit
import gc

_NEW_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """Spare it most walks over the objects of large libraries, as they load and at the exit."""
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
