"""Every kind of screen that a participant will meet, in order, on one web page."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from gazeforage.agents.playing.player import Player
from gazeforage.agents.registry import load_agent
from gazeforage.experiment.analysis.figures.parts import data_uri
from gazeforage.experiment.simulation.lockstep import play_session
from gazeforage.experiment.study.display_fit import check_fit
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.protocols.planning.design import described, groups_of
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving
from gazeforage.stimuli.progress import progress_bar
from gazeforage.stimuli.prompts import Circle, Click, Dwell, GoOn, Rating
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Screen, Text

MAX_SCREENS = 300
_WIDTH_PX = 1280
_PAGES = ("instructions", "message")
_OTHERS = "Other screens that can appear"


class Still(NamedTuple):
    section: str
    screen: Screen
    ends: str


def write_preview(study: str | Path | Study, out: str | Path) -> Path:
    """Write one HTML file that shows each kind of screen of a study once, and return its path.

    Parameters
    ----------
    study
        A study's folder. The screens are those of the first participant of each group, on the rig's display.
    out
        An `.html` file.

    Raises
    ------
    GazeforageError
        If the study has a fault.
    """
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise GazeforageError(f"A preview is a web page, so its name must end in .html; found {out}.")
    study = load_study(study)
    check_fit(study)
    stills = _stills(study)
    renderer = Renderer(study.gallery)
    sections: dict[str, list[dict[str, str]]] = {}
    with progress_bar("Drawing the screens", len(stills[:MAX_SCREENS])) as advance:
        for section, screen, ends in stills[:MAX_SCREENS]:
            words = " ".join([*(each.text for each in screen.elements if type(each) is Text), screen.hint])
            card = {"name": screen.phase.replace("_", " "), "ends": ends, "words": words.strip()}
            sections.setdefault(section, []).append(card | {"image": _picture(renderer, screen, study)})
            advance(1)
    template = jinja2.Template(Path(__file__).with_name("preview.html").read_text("utf-8"), autoescape=True)
    page = template.render(
        study=study.folder.resolve().name,
        sections=sections,
        rig=study.rig,
        n_left_out=len(stills[MAX_SCREENS:]),
    )
    with saving(out) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
    return out


def _picture(renderer: Renderer, screen: Screen, study: Study) -> str:
    middle_px = (screen.size_px[0] / 2, screen.size_px[1] / 2)
    image = renderer.render(screen.at(0.0, middle_px), study.rig.size_px)
    image.thumbnail((_WIDTH_PX, _WIDTH_PX))
    content = io.BytesIO()
    image.save(content, "JPEG", quality=85)
    return data_uri("jpeg", content)


def _kind(screen: Screen) -> tuple[str, ...]:
    """Pages differ by their words, but not by the numbers in them. A task's own screens differ by name."""
    words = " ".join(element.text for element in screen.elements if type(element) is Text)
    is_a_page = screen.phase in _PAGES or isinstance(screen.prompt, GoOn | Rating)
    return screen.phase, re.sub(r"[-\d]+", "", words) if is_a_page else ""


def _stills(study: Study) -> list[Still]:
    stills: dict[tuple[Any, ...], Still] = {}
    for group in groups_of(study.protocol):
        for key, still in _played(study, group):
            stills.setdefault(key, still)
    met = {_kind(still.screen) for still in stills.values()}
    others = {_kind(shown.screen): shown.screen for shown in screens_of_study(study)}
    return [
        *stills.values(),
        *(Still(_OTHERS, s, _ending(s)) for kind, s in others.items() if kind not in met),
    ]


def _played(study: Study, group: dict[str, str]) -> Iterator[tuple[tuple[Any, ...], Still]]:
    """Let the agent that needs no pictures play a session. A screen comes again only under other settings."""
    session = Session(Plan(study.protocol, study.catalogue, 1, group), all_visits=True)
    agent = load_agent("random-target", study.protocol, study.gallery, "cpu", scenes=study.catalogue.scenes)
    seen = []

    class Onlooker(Player):
        def see(self, screen: Screen, screen_id: int, t_s: float) -> None:
            if screen.elements and session.block is not None:
                entry = session.block.design.entry
                levels = session.trial.trial.record.levels if session.trial else {}
                about = [
                    entry.task,
                    entry.condition,
                    "practice" if entry.practice else "",
                    described(session.block.design.levels),
                ]
                section = f"Block {session.block.number}: {', '.join(filter(None, about))}"
                own = (id(session.settings), *levels.items()) if session.trial else ()
                seen.append(((*_kind(screen), *own), Still(section, screen, _ending(screen))))
            super().see(screen, screen_id, t_s)

    for player in play_session(session, Onlooker(agent, session, seed=0, number=1), bytearray()):
        Player.decide([player])
    return iter(seen)


def _ending(screen: Screen) -> str:
    prompt = screen.prompt
    if screen.spot is not None:
        return f"Waits for gaze on the dot, for {screen.spot.dwell_s:g} s."
    if isinstance(prompt, Circle):
        return "Waits for the circle to be confirmed."
    wants = []
    if isinstance(prompt, Click | Rating | Dwell):
        wants.append("gaze on an item" if isinstance(prompt, Dwell) else "a click")
    if prompt is not None and prompt.keys:
        wants.append(f"the key {' or '.join(prompt.keys)}")
    ending = f"Takes {', or '.join(wants)}." if wants else "Goes by itself."
    if screen.drifts:
        ending += " The items drift."
    if screen.follows_gaze:
        ending += " The window follows gaze."
    return ending
