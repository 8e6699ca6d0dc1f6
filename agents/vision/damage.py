"""The mark that a copy cut short by a crash or a full disk leaves on a file without a checksum."""

from pathlib import Path


def ends_in_zeros(path: Path, count: int) -> bool:
    """Return whether the last `count` bytes of a file are all zero."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - count))
        return file.read() == bytes(count)
