"""Fetch the public EyeLink recordings that the tests replay, into `shared/data` beside the clone.

The other data sets cannot be fetched: docs/figures.md says why, and where each comes from.
"""

import argparse
import hashlib
import sys
import urllib.request
from pathlib import Path

DEFAULT = Path(__file__).resolve().parents[2] / "shared" / "data"
HOST = "https://raw.githubusercontent.com"
_CILI = "beOn/cili/ffad7b37/tests/data"  # BSD 3-clause
_EYELINKIO = "scott-huberty/eyelinkio/6bcde4c1/src/eyelinkio/tests/data"  # BSD 3-clause
_PYMOVEMENTS = "aeye-lab/pymovements/022869ec/tests/files"  # MIT
FILES = {
    f"{_CILI}/bino1000.asc": "2829d84d17c9b65b",
    f"{_CILI}/mono2000.asc": "c2a61fa93278637a",
    f"{_CILI}/monoRemote500.asc": "a55fe0887f3c7f78",
    f"{_EYELINKIO}/test_2_raw.edf": "85311c0cc01648d4",
    f"{_PYMOVEMENTS}/eyelink_binocular_example.asc": "81ad7b6cf7a0b44f",
    f"{_PYMOVEMENTS}/eyelink_monocular_no_dummy_example.asc": "4e64aafdcefb066b",
}
"""Each with the start of its SHA-256."""


def fetch(data_dir: Path, host: str = HOST) -> Path:
    """Nothing is written unless every file arrives as expected."""
    contents = {}
    for path, digest in FILES.items():
        with urllib.request.urlopen(f"{host}/{path}", timeout=60) as reply:
            contents[path] = reply.read()
        if not hashlib.sha256(contents[path]).hexdigest().startswith(digest):
            raise OSError(f"{host}/{path} is not the file that the tests expect")
    (folder := data_dir / "eyelink").mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        (folder / Path(path).name).write_bytes(content)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT, metavar="DIR")
    try:
        print(fetch(parser.parse_args().data))
    except OSError as error:
        sys.exit(f"Nothing was fetched: {error}.")
