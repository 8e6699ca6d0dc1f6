"""Every kind of screen that a participant will meet, in order, on one web page."""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
from gazeforage.protocols.planning.prose import counted
from gazeforage.protocols.planning.task import BlockPlan
from gazeforage.protocols.play.events import Event, Shown
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.trial import TrialSpec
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


@dataclass
class Still:
    """`cell` names its levels, `follows` the screen before it in a trial, and `then` any blank after it."""

    section: str
    screen: Screen
    ends: str
    cell: str = ""
    follows: str = ""
    then: str = ""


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
        raise GazeforageError(
            f"A preview is a web page, so its name must end in .html; found {out}.", field="out"
        )
    study = load_study(study)
    check_fit(study)
    stills = _stills(study)
    renderer = Renderer(study.gallery)
    sections: dict[str, list[dict[str, str]]] = {}
    with progress_bar("Drawing the screens", len(stills[:MAX_SCREENS])) as advance:
        for still in stills[:MAX_SCREENS]:
            screen = still.screen
            words = " ".join([*(each.text for each in screen.elements if type(each) is Text), screen.hint])
            card = {
                "name": "array" if screen.timed and screen.array else screen.phase.replace("_", " "),
                "cell": still.cell,
                "ends": f"{still.ends} {still.then}".strip(),
                "words": words.strip(),
                "image": _picture(renderer, screen, study),
            }
            sections.setdefault(still.section, []).append(card)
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
        session = _Watched(Plan(study.protocol, study.catalogue, 1, group), stills)
        protocol, scenes = study.protocol, study.catalogue.scenes
        agent = load_agent(
            "random-target", protocol, study.gallery, "cpu", scenes=scenes
        )  # needs no pictures
        for player in play_session(session, Player(agent, session, seed=0, number=1), bytearray()):
            Player.decide([player])
    met = {_kind(still.screen) for still in stills.values()}
    met |= {(still.screen.phase, "") for still in stills.values() if still.screen.phase not in _PAGES}
    others = {_kind(shown.screen): shown.screen for shown in screens_of_study(study)}
    unmet = [
        Still(_OTHERS, screen, _ending(screen, None)) for kind, screen in others.items() if kind not in met
    ]
    return [*_each_once(stills.values()), *unmet]


def _each_once(stills: Iterable[Still]) -> list[Still]:
    """A screen that is the very same at several levels, as a start dot is, needs no level."""
    kept: dict[tuple[Any, ...], Still] = {}
    for still in stills:
        look = (still.screen.phase, still.follows, still.ends, still.then, repr(still.screen.elements))
        first = kept.setdefault(look, still)
        if first.cell != still.cell:
            first.cell = ""
    return list(kept.values())


class _Watched(Session):
    """A session that notes each screen as it first appears at a place in a trial, and at some levels."""

    def __init__(self, plan: Plan, stills: dict[tuple[Any, ...], Still]) -> None:
        self._stills = stills
        self._latest: Still | None = None
        self._trial: TrialSpec | None = None
        self._phases: list[str] = []
        """Of that trial's screens so far."""
        super().__init__(plan, all_visits=True)

    def feed(self, event: Event) -> list[Outcome]:
        screen, screen_id, block, trial = self.screen, self.screen_id, self.block, self.trial
        outcomes = super().feed(event)
        if isinstance(event, Shown) and block is not None:
            has_deadline = self.screen_id == screen_id and self.deadline_s is not None
            stays_s = round(self.deadline_s - event.t_s, 3) if has_deadline and self.deadline_s else None
            if screen.elements:
                self._note(screen, stays_s, block, trial.trial if trial else None)
            elif self._latest is not None and stays_s:
                self._latest.then = self._latest.then or f"Then a blank of {stays_s:g} s."
        return outcomes

    def _note(self, screen: Screen, stays_s: float | None, block: BlockPlan, trial: TrialSpec | None) -> None:
        design = block.design
        if trial is not self._trial:
            self._trial, self._phases = trial, []
        n_before = self._phases.count(screen.phase)
        before = next((phase for phase in reversed(self._phases) if phase != screen.phase), "")
        self._phases.append(screen.phase)

        key: tuple[Any, ...] = _kind(screen)
        if screen.phase not in _PAGES:
            key += (design.source, *design.levels.values())
        about = [design.entry.task, design.entry.condition, "practice" if design.entry.practice else ""]
        section = f"Block {block.number}: {', '.join(filter(None, [*about, described(design.levels)]))}"
        still = Still(section, screen, _ending(screen, stays_s))
        if trial and screen.spot is None:
            derived = [name for name, factor in self.plan.protocol.factors.items() if factor.repeats]
            cell = [
                described({name: level for name, level in trial.record.levels.items() if name not in derived})
            ]
            if screen.timed:
                n_changes = min(n_before, len(getattr(trial.settings.of(design.entry.task), "changes", ())))
                cell.append("no target" if getattr(trial.record, "absent", False) else "")
                cell.append(f"after {counted(n_changes, 'change')}" if n_changes else "")
            else:
                still.follows = before
            still.cell = ", ".join(filter(None, cell))
            key += (still.cell, still.follows)
        self._latest = still if self._stills.setdefault(key, still) is still else None


def _ending(screen: Screen, stays_s: float | None) -> str:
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
    sentences = [f"Takes {', or '.join(wants)}."] if wants else []
    if stays_s and screen.timed:
        sentences.append(f"Stays unchanged for at most {stays_s:g} s.")
    elif stays_s:
        sentences.append(f"Stays for {'at most ' if wants else ''}{stays_s:g} s.")
    if screen.drifts:
        sentences.append("The items drift.")
    if screen.follows_gaze:
        sentences.append("The window follows gaze.")
    return " ".join(sentences)
