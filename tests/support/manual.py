"""The code blocks of the manual."""

import os
import re
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Return the language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


@contextmanager
def installed(page, module, site):
    """Lay a page's first Python block and its `pyproject.toml` out as pip would, for subprocesses too."""
    text = dict(reversed(blocks(ROOT / "docs" / page)))
    (site / f"{module}.py").write_text(text["python"], encoding="utf-8")
    project = tomllib.loads(text["toml"])["project"]
    ((group, points),) = project["entry-points"].items()
    (info := site / f"{module}-1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1.0\n", encoding="utf-8")
    lines = [f"[{group}]", *(f"{name} = {place}" for name, place in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        yield text["python"]
