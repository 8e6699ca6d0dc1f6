"""Setting up a computer, step by step: size and distance, the tracker, the devices, clicks and triggers."""

import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from starlette.responses import Response

from gazeforage.experiment.checking.readiness import keep_findings
from gazeforage.experiment.checking.rig_tests import TEST_CODES, judge_codes
from gazeforage.experiment.console.areas.design import save_edits
from gazeforage.experiment.console.areas.run import list_before_start
from gazeforage.experiment.console.study_files import digest_of_text, text_of
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit, address
from gazeforage.experiment.lab.trackers.base import Finding
from gazeforage.experiment.lab.trackers.registry import tracker_names
from gazeforage.experiment.study.documents import Document, drafting, located
from gazeforage.experiment.study.loading import RIG_FILE
from gazeforage.experiment.study.rig import RIG_VERSION, Rig
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import extent_deg

_FIELD_OF = {"size_px": "width_px", "eyelink.address": "address"}


def steps(visit: Visit) -> Response:
    desk, rig = visit.desk, None
    with suppress(GazeforageError):  # the page then sends the operator to the editor
        rig = Document(desk.folder / RIG_FILE).validated(Rig, RIG_VERSION, {"has_begun": True})
    return visit.page(
        "rig",
        rig=rig,
        width_deg=rig and extent_deg(rig.size_px[0], distance_px=rig.distance_px),
        base=digest_of_text(text_of(desk.folder, RIG_FILE)),
        items={item.subject: item for item in list_before_start(desk)},
        trackers=tracker_names(),
        codes=TEST_CODES,
    )


def _save_rig(visit: Visit, settings: dict[str, Any]) -> Rig:
    """Change some settings of the rig, by their dotted names, and keep its comments."""
    path = visit.desk.folder / RIG_FILE
    if digest_of_text(text := text_of(path.parent, RIG_FILE)) != visit.text("base"):
        raise GazeforageError("The rig has been changed since this page was opened. Reload it.")
    text = _with_settings(text, settings)
    try:
        with drafting({path: text}):
            rig = Document(path).validated(Rig, RIG_VERSION)
    except GazeforageError as error:
        _, setting, words = located(error.args[0], path) or (None, "", error.args[0])
        if not setting:  # a length that is implausible
            setting, _, words = words.rpartition(": ")
        field = _FIELD_OF.get(setting, setting)
        raise GazeforageError(words[:1].upper() + words[1:], field=field) from None
    save_edits(visit.desk, {RIG_FILE: text}, {RIG_FILE: visit.text("base")})
    return rig


def _with_settings(text: str, settings: dict[str, Any]) -> str:
    yaml = YAML()
    yaml.width = 10_000
    try:
        root = yaml.load(text)
    except YAMLError:
        raise GazeforageError("The rig has a fault. Mend it under Design first.") from None
    for name, value in settings.items():
        *headings, key = name.split(".")
        node = root
        for heading in headings:
            node[heading] = node.get(heading) or {}
            node = node[heading]
        if isinstance(node.get(key), list):
            node[key][:] = value
        else:
            node[key] = value
    written = io.StringIO()
    yaml.dump(root, written)
    return written.getvalue()


def save_room(visit: Visit) -> Reply:
    settings = {
        "size_px": [visit.whole_number("width_px"), visit.whole_number("height_px")],
        **{name: visit.number(name) for name in ("width_cm", "distance_cm", "refresh_hz")},
    }
    rig = _save_rig(visit, settings)
    keep_findings(visit.desk.folder, rig, [Finding("room", True, "Measured.")])
    return Reply(go=visit.url("/rig"), said="The size and the distance are saved.")


def save_devices(visit: Visit) -> Reply:
    screen = visit.whole_number("screen")
    if screen < 1:
        raise GazeforageError("The first display is 1.", field="screen")
    settings = {
        "screen": screen - 1,
        "tracker": visit.choice("tracker", tracker_names()),
        "eyelink.address": visit.text("address") or None,
    }
    _save_rig(visit, settings)
    return Reply(go=visit.url("/rig"), said="The display and the tracker are saved.")


def _test(command: str, then: str) -> Callable[[Visit], Reply]:
    def start(visit: Visit) -> Reply:
        visit.desk.study()
        return visit.start(command, {}, then and address("/" if visit.text("back_to_run") else then))

    return start


def confirm_codes(visit: Visit) -> Reply:
    finding = judge_codes(visit.whole_numbers("seen"))
    keep_findings(visit.desk.folder, visit.desk.study().rig, [finding])
    return Reply(go=visit.url("/rig"))


PAGES: Pages = {"/rig": steps}
ACTIONS: Actions = {
    **{each.__name__: each for each in (save_room, save_devices, confirm_codes)},
    **{command: _test(command, "/rig") for command in ("check_devices", "test_clicks")},
    **{command: _test(command, "") for command in ("detect_display", "send_codes")},
}
