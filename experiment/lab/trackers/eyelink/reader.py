"""Print the messages and fixations of an EDF as JSON. `edf.read_edf` runs this as a process of its own.

It calls SR Research's library as eyelinkio binds it. eyelinkio's own `read_edf` refuses a file with no
samples and a path with an accent, and takes most of a minute over an hour's samples, which we do not need.
"""

import ctypes
import json
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_CHECK_AND_MEND, _WITH_EVENTS, _WITHOUT_SAMPLES = 2, 1, 0
_NO_MORE, _ENDFIX, _MESSAGE = 0, 8, 24
_LENGTH_BYTES = 2


def _bindings() -> Any:
    """Import that one module. Its package would bring in NumPy, which takes longer than all the rest."""
    package = find_spec("eyelinkio")
    if package is None or package.origin is None:
        sys.exit("eyelinkio is not installed")
    sys.path.append(str(Path(package.origin).with_name("edf")))
    return import_module("_edf2py")


def _read(name: str) -> dict[str, list[Any]]:
    library = _bindings()
    code = ctypes.c_int(1)
    edf = library.edf_open_file(
        name.encode("ascii"), _CHECK_AND_MEND, _WITH_EVENTS, _WITHOUT_SAMPLES, ctypes.byref(code)
    )
    if not edf or code.value:
        sys.exit(f"SR Research's reader gave code {code.value}")
    messages = []
    fixations = []
    while (kind := library.edf_get_next_data(edf)) != _NO_MORE:
        if kind == _MESSAGE:
            event = library.edf_get_float_data(edf).contents.fe
            if not event.message:
                continue
            stored = event.message.contents
            text = ctypes.string_at(ctypes.addressof(stored) + _LENGTH_BYTES, stored.len)
            messages.append((event.sttime, text.decode("ascii", "replace").strip("\0\r\n ")))
        elif kind == _ENDFIX:
            event = library.edf_get_float_data(edf).contents.fe
            fixations.append((event.eye, event.sttime, event.entime, event.gavx, event.gavy))
    return {"messages": messages, "fixations": fixations}


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w", encoding="ascii") as answer:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the library prints from C
        json.dump(_read(sys.argv[1]), answer)
