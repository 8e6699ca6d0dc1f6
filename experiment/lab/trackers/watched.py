"""An agent in the chair, at the pace of a person."""

from collections.abc import Sequence

from gazeforage.agents.base import Agent
from gazeforage.agents.playing.player import Player
from gazeforage.experiment.lab.clock import Clock
from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.trackers.gaze import Gaze, GazeSource
from gazeforage.protocols.planning.design import number_of
from gazeforage.protocols.play.events import Dwelt, Event, Press, Saccade
from gazeforage.protocols.session.running import Session

_TRAIL = 10


class WatchedAgent(GazeSource):
    """The session clock stops while the model computes, so a slow computer costs it no points."""

    is_person = False
    is_rehearsal = True
    explanation = "An agent is playing. Pink marks its gaze, and green its clicks."

    def __init__(self, agent: Agent, session: Session, clock: Clock, seed: int) -> None:
        self._session, self._clock = session, clock
        plan = session.plan
        self._player = Player(
            agent, session, seed=seed, number=number_of(plan.protocol, plan.group, plan.slot)
        )
        self._seen: OnDisplay | None = None

    def shown(self, on_display: OnDisplay) -> None:
        before, screen = self._seen, on_display.screen
        if before is None or (before.screen.timed, before.screen.layout) != (screen.timed, screen.layout):
            self.trail_px = self.clicks_px = ()
        self._seen = on_display
        self._player.see(on_display.screen, on_display.screen_id, on_display.t_s)

    def newest(self) -> Gaze | None:
        gaze_px = self._player.gaze_px
        return None if gaze_px is None else Gaze(self._clock.now_s(), gaze_px)

    def poll(self) -> Sequence[Event]:
        """Return one action at most, and none until the agent has seen what its last one did."""
        player, seen, now_s = self._player, self._seen, self._clock.now_s()
        if seen is None or seen.screen_id != self._session.screen_id:
            return ()
        if player.waiting and player.next_s <= now_s:
            with self._clock.stopped():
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
