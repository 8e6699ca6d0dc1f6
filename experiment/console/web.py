"""What every area of the console works with: a request, a reply to a form, and the words for a fault."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import msgspec
from markupsafe import Markup, escape
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from gazeforage.experiment.console.desk import PEOPLE, Desk
from gazeforage.experiment.console.shelf import Shelf
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.job import About, Fault
from gazeforage.stimuli.errors import GazeforageError

_FOR_A_TERMINAL = re.compile(r"(^|[\s`(])--[a-z]|`gazeforage [a-z]|gazeforage [a-z-]+ --")
_SENTENCE_END = re.compile(r"(?<=[.?!]) +(?=[A-Z`-])")


def in_page_words(message: str, study_folder: Path | None = None) -> str:
    """Return a message with paths from the study's folder, and without advice on what to type.

    Our own faults keep that advice apart. Warnings do not, and nor may another package's faults.
    """
    if study_folder is not None:
        message = message.replace(f"{study_folder}{os.sep}", "")
        message = message.replace(str(study_folder), "the study's folder")
    first, *later = _SENTENCE_END.split(message)
    first = re.sub(r"(?<![\w-])--(?=[a-z])", "", first)
    return " ".join([first, *(each for each in later if not _FOR_A_TERMINAL.search(each))])


def _with_code(text: str) -> Markup:
    """Return text as HTML, with what stands in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _as_local_time(moment: float | str) -> str:
    when = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment)
    return when.astimezone().strftime("%Y-%m-%d %H:%M")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("pages")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(with_code=_with_code, local_time=_as_local_time)


class Reply(msgspec.Struct, omit_defaults=True):
    """What the page does once a form has been sent."""

    go: str = ""
    """An address to go to."""
    job: str = ""
    """A job to follow."""
    fault: Fault | None = None
    said: str = ""
    """A confirmation. With `go`, the next page shows it."""
    data: Any = None
    """For the page's own script."""


def as_json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


class Visit:
    """One request. `given` holds its query and, for a form, what was typed."""

    def __init__(self, shelf: Shelf, token: str, given: Mapping[str, str], body: bytes = b"") -> None:
        self.shelf = shelf
        self.given = given
        self.body = body
        self._token = token
        self._desk = shelf.desk(given.get("study", ""))
        self._carried = {"study": given["study"]} if self._desk and given.get("study") else {}

    @property
    def has_study(self) -> bool:
        return self._desk is not None

    @property
    def desk(self) -> Desk:
        if self._desk is None:
            raise HTTPException(404, "There is no such study. It may have been moved or renamed.")
        return self._desk

    def text(self, name: str, default: str = "") -> str:
        return self.given.get(name, default).strip()

    def number(self, name: str, default: float | None = None) -> float:
        """Return a field's number, which may have a decimal comma."""
        typed = self.text(name)
        if not typed and default is not None:
            return default
        try:
            number = float(typed.replace(",", "."))
        except ValueError:
            number = math.nan
        if not abs(number) < 1e9:
            raise GazeforageError("A number is needed here.", field=name)
        return number

    def whole_number(self, name: str, default: int | None = None) -> int:
        number = self.number(name, default)
        if number % 1:
            raise GazeforageError("A whole number is needed here.", field=name)
        return int(number)

    def words(self, name: str) -> list[str]:
        return re.findall(r"[^\s,;]+", self.text(name))

    def whole_numbers(self, name: str) -> list[int]:
        if not all(re.fullmatch(r"[0-9]{1,9}", word) for word in self.words(name)):
            raise GazeforageError("Give whole numbers, with commas between them.", field=name)
        return list(map(int, self.words(name)))

    def choice(self, name: str, choices: Iterable[str]) -> str:
        if self.text(name) not in choices:
            raise GazeforageError("Choose one from the list.", field=name)
        return self.text(name)

    def url(self, path: str, **query: object) -> str:
        query = {**self._carried, **query, "token": self._token}
        return f"{path}{'&' if '?' in path else '?'}{urlencode({k: v for k, v in query.items() if v != ''})}"

    def worded(self, message: str) -> str:
        return in_page_words(message, self._desk.folder if self._desk else None)

    def fault(self, messages: Iterable[str], field: str | None = None) -> Fault:
        return Fault([self.worded(message) for message in messages], field)

    def start(self, command: str, options: dict[str, Any], then: str = "", **about: Any) -> Reply:
        """Start a job, whose progress the form shows. Once it is done, the page goes to `then`."""
        about = {"slot": self.text("slot"), "holds_data": False, **about}
        return Reply(
            job=self.desk.jobs.start(About(command=command, options=options, then=then, **about)).name
        )

    def html(self, template: str, /, **values: Any) -> str:
        helpers = {"url": self.url, "worded": self.worded, "PEOPLE": PEOPLE}
        return _TEMPLATES.get_template(f"{template}.html").render(**helpers, **values)

    def part(self, template: str, /, **values: Any) -> Response:
        """Return a piece of a page, for its script to put in place."""
        return HTMLResponse(self.html(template, **values).encode(errors="backslashreplace"))

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        desk = self._desk
        launch = desk and running_launch(desk.folder)
        text = self.html(
            template,
            page=template,
            study_name=desk and desk.folder.name,
            has_shelf=self.shelf.home is not None,
            carried={**self._carried, "token": self._token},
            running=launch and launch.seat,
            running_jobs={job.about.slot: job.name for job in desk.jobs.running()} if desk else {},
            **values,
        )
        return HTMLResponse(text.encode(errors="backslashreplace"), status)


def address(path: str, **query: object) -> str:
    """Return an address without the token, for a job to keep."""
    return f"{path}?{urlencode(query)}"


Pages = dict[str, Callable[[Visit], Response]]
Actions = dict[str, Callable[[Visit], Reply]]
