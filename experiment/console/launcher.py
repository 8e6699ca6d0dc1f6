"""A launcher on the desktop, which opens the console with this Python and leaves no terminal open."""

import os
import plistlib
import re
import shlex
import sys
from pathlib import Path

from platformdirs import user_desktop_path

from gazeforage.experiment.study.loading import PROTOCOL_FILE, study_folder_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving


def write_launcher(study: Path | None = None, out: Path | None = None, system: str = sys.platform) -> Path:
    """Write a launcher into the folder `out`, by default the desktop, and return it."""
    name, words = "gazeforage", ["-P", "-m", "gazeforage.experiment.cli", "console", "--close-when-idle"]
    if study is not None:
        folder = study_folder_of(study).resolve()
        if not (folder / PROTOCOL_FILE).is_file():
            raise GazeforageError(f"{folder} has no {PROTOCOL_FILE}.", field="study")
        name, words = f"gazeforage {folder.name}", [*words, str(folder)]
    if not all(word.isprintable() for word in (sys.executable, *words)):
        raise GazeforageError("A launcher cannot hold a path with a line break or a control character.")
    write = {"win32": _for_windows, "darwin": _for_macos}.get(system, _for_linux)
    return write((out or user_desktop_path()) / name, words)


def _write(path: Path, content: bytes) -> Path:
    with saving(path) as draft:
        draft.write_bytes(content)
        draft.chmod(0o755)
    return path


def _for_windows(stem: Path, words: list[str]) -> Path:
    """`pythonw.exe` has no window. The file is UTF-8, and says so before its first path."""
    python = Path(sys.executable)
    if python.with_name("pythonw.exe").exists():
        python = python.with_name("pythonw.exe")
    quoted = " ".join('"{}"'.format(word.replace("%", "%%")) for word in (str(python), *words))
    lines = ["@echo off", "chcp 65001 >nul", f'start "" {quoted}', ""]
    return _write(Path(f"{stem}.cmd"), "\r\n".join(lines).encode())


def _for_macos(stem: Path, words: list[str]) -> Path:
    """The script ends at once, or else a second double click would do nothing."""
    contents = Path(f"{stem}.app", "Contents")
    about = {"CFBundleExecutable": "launch", "CFBundleName": stem.name, "CFBundlePackageType": "APPL"}
    _write(contents / "Info.plist", plistlib.dumps(about))
    script = f"#!/bin/sh\nnohup {shlex.join([sys.executable, *words])} >/dev/null 2>&1 &\n"
    _write(contents / "MacOS" / "launch", os.fsencode(script))
    return contents.parent


def _for_linux(stem: Path, words: list[str]) -> Path:
    """A desktop entry escapes an argument within its quotes, and then the whole line as a string."""
    quoted = " ".join('"{}"'.format(re.sub(r'(["`$\\])', r"\\\1", word)) for word in (sys.executable, *words))
    entry = {
        "Type": "Application",
        "Name": stem.name,
        "Exec": quoted.replace("%", "%%"),
        "Icon": "applications-science",
        "Terminal": "false",
    }
    lines = ["[Desktop Entry]", *(f"{key}={text}".replace("\\", "\\\\") for key, text in entry.items()), ""]
    return _write(Path(f"{stem}.desktop"), os.fsencode("\n".join(lines)))
