"""An agent in the chair, at the pace of a person."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gazeforage.agents.playing.player import Player
from gazeforage.agents.registry import load_agent
from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.trackers.base import LabContext, Tracker
from gazeforage.experiment.lab.trackers.stream import Gaze
from gazeforage.experiment.records.journal.entries import GazeSource, Header
from gazeforage.experiment.records.journal.headers import agent_fields
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import number_of
from gazeforage.protocols.play.events import Dwelt, Event, Press, Saccade
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import GazeforageError

_TRAIL = 10


class WatchedAgent(Tracker):
    """The session clock stops while the model computes, so a slow computer costs it no points."""

    name = "agent"
    gaze = GazeSource("agent")
    is_person = False
    is_rehearsal = True
    explanation = "An agent is playing. Pink marks its gaze, and green its clicks."

    def __init__(self, agent: str, device: str = "auto", options: Mapping[str, Any] | None = None) -> None:
        self._agent_name = agent
        self._device = device
        self._options = options or {}
        self._seen: OnDisplay | None = None

    @property
    def player(self) -> str:
        return self._agent_name

    def runs_folder(self, study_folder: Path) -> Path:
        return study_folder / "pilots" / ("watched-" + re.sub(r"[^\w+-]", "_", self._agent_name))

    def arguments(self) -> list[tuple[str, str]]:
        options = [("--option", f"{name}={value}") for name, value in self._options.items()]
        return [("--agent", self._agent_name), *options]

    @contextmanager
    def connect(self, study: Study, earlier: Header | None) -> Iterator[None]:
        """The agent is loaded whole, since importing timm after the window can crash the GL driver."""
        self._agent = load_agent(
            self._agent_name,
            study.protocol,
            study.gallery,
            self._device,
            self._options,
            scenes=study.catalogue.scenes,
            distance_px=study.rig.distance_px,
        )
        if earlier is not None:
            fields = self.header_fields()
            for key in ("options", "weights"):
                before = getattr(earlier, key)
                if before != fields[key]:
                    raise GazeforageError(f"The agent's {key} were {before} and are now {fields[key]}.")
        self._agent.prepare()
        yield

    def header_fields(self) -> dict[str, Any]:
        return agent_fields(self._agent_name, self._agent)

    def begin(self, context: LabContext, session: Session, header: Header) -> None:
        super().begin(context, session, header)
        self._session = session
        plan = session.plan
        number = number_of(plan.protocol, plan.group, plan.slot)
        self._player = Player(self._agent, session, seed=plan.protocol.seed, number=number)

    def shown(self, on_display: OnDisplay) -> None:
        before, screen = self._seen, on_display.screen
        if before is None or (before.screen.timed, before.screen.layout) != (screen.timed, screen.layout):
            self.trail_px = self.clicks_px = ()
        self._seen = on_display
        self._player.see(on_display.screen, on_display.screen_id, on_display.t_s)

    def newest(self) -> Gaze | None:
        gaze_px = self._player.gaze_px
        return None if gaze_px is None else Gaze(self._context.clock.now_s(), gaze_px)

    def poll(self) -> Sequence[Event]:
        """Return one action at most, and none until the agent has seen what its last one did."""
        player, seen, now_s = self._player, self._seen, self._context.clock.now_s()
        if seen is None or seen.screen_id != self._session.screen_id:
            return ()
        if player.waiting and player.next_s <= now_s:
            with self._context.clock.stopped():
                Player.decide([player])
        actions = [player.pop()] if not player.waiting and player.next_s <= now_s else []
        for action in actions:
            action.lag_s = round(now_s - action.t_s, 6)
        gaze_px, (left, top) = player.gaze_px, seen.origin_px
        for action in actions:
            if isinstance(action, Saccade) and self.marker_px:
                self.trail_px = (*self.trail_px, self.marker_px)[-_TRAIL:]
            elif isinstance(action, Press | Dwelt):
                self.clicks_px = (*self.clicks_px, (left + action.x_px, top + action.y_px))[-_TRAIL:]
        self.marker_px = gaze_px and (left + gaze_px[0], top + gaze_px[1])
        return actions
