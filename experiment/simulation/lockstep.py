"""Simulated participants, each on its own clock, advanced together so that one model call serves all."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from gazeforage.agents.base import Agent
from gazeforage.agents.playing.player import Player
from gazeforage.agents.registry import load_agent
from gazeforage.agents.threads import one_thread
from gazeforage.experiment.records.journal.entries import Entry, Header
from gazeforage.experiment.records.journal.headers import agent_fields, make_header
from gazeforage.experiment.records.journal.segments import encode, segment_path
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import group_and_slot, number_of
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.play.events import Abort, Begin, Event, Shown, Tick
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

BATCH = 64
_REPORT_EVERY_S = 0.02


@dataclass(frozen=True)
class Pilot:
    """All that a worker needs to play any participant of a pilot."""

    study: Study
    folder: Path
    agent: str
    seed: int
    device: str
    options: dict[str, Any]
    skips: Callable[[TrialSpec], bool] | None = None
    """Which trials to skip, as an operator would."""

    def session_folder(self, number: int) -> Path:
        return self.folder / f"sim{number:04d}"

    def is_done(self, number: int) -> bool:
        return segment_path(self.session_folder(number), 1).exists()

    def load_agent(self) -> Agent:
        study = self.study
        return load_agent(
            self.agent,
            study.protocol,
            study.gallery,
            self.device,
            self.options,
            scenes=study.catalogue.scenes,
            distance_px=study.rig.distance_px,
        )

    def plan(self, number: int) -> Plan:
        """Participants are numbered from 1, and dealt to the groups in turn."""
        group, slot = group_and_slot(self.study.protocol, number)
        return Plan(self.study.protocol, self.study.catalogue, slot, group)

    def header(self, agent: Agent, plan: Plan) -> Header:
        folder = self.session_folder(number_of(plan.protocol, plan.group, plan.slot))
        who = agent_fields(self.agent, agent)
        return make_header(
            self.study, plan, folder, participant=folder.name, seed=self.seed, all_visits=True, **who
        )


def play_session(
    session: Session, player: Player, journal: bytearray, skips: Callable[[TrialSpec], bool] | None = None
) -> Iterator[Player]:
    """Drive one session with no display, where a screen appears at once. Yields when the model is needed."""
    now_s, shown = 0.0, None
    entries: list[Entry] = []
    event: Event
    while not session.finished:
        deadline_s = math.inf if session.deadline_s is None else session.deadline_s
        if skips and session.trial and skips(session.trial.trial):
            player.count_skipped_trial()
            event = Abort(now_s, "skipped", "not needed")
        elif session.screen_id != shown:
            shown = session.screen_id
            player.see(session.screen, shown, now_s)
            event = Shown(now_s, shown, areas=session.screen.areas)
        elif session.upcoming is not None:
            journal += encode(entries)
            entries.clear()
            event = Begin(now_s)
        elif deadline_s < math.inf and deadline_s <= player.next_s:
            event = Tick(deadline_s)
        elif player.waiting:
            yield player
            continue
        elif player.has_actions:
            event = player.pop()
        else:
            raise GazeforageError(
                f"The screen {session.screen.phase} waits for ever: it has no prompt, no dot and no deadline."
            )
        now_s = event.t_s
        entries.append(event)
        entries += session.feed(event)
    journal += encode(entries)


def _participant(pilot: Pilot, agent: Agent, number: int) -> Iterator[Player]:
    """Play one participant. Its journal appears whole or not at all, so a killed run leaves no half."""
    plan = pilot.plan(number)
    session = Session(plan, all_visits=True)
    journal = bytearray()
    yield from play_session(
        session, Player(agent, session, seed=pilot.seed, number=number), journal, pilot.skips
    )
    with saving(segment_path(pilot.session_folder(number), 1)) as draft:
        draft.write_bytes(encode([pilot.header(agent, plan)]) + journal)


def play_in_lockstep(pilot: Pilot, agent: Agent, numbers: Iterable[int]) -> Generator[float, None, None]:
    """Play the participants, a batch at a time. Yields the progress since it last did, in participants.

    Nobody joins a batch that has begun, so a participant costs the same in a cohort of any size.
    """
    queue = (_participant(pilot, agent, number) for number in numbers)
    with one_thread():
        while batch := list(islice(queue, BATCH)):
            yield from _play_batch(batch)


def _play_batch(playing: list[Iterator[Player]]) -> Iterator[float]:
    left = float(len(playing))
    reported_s = time.monotonic()
    while playing:
        waiting = {}
        for participant in playing:
            player = next(participant, None)
            if player is not None:
                waiting[participant] = player
        if waiting:
            Player.decide(waiting.values())
        playing = list(waiting)
        if not playing or time.monotonic() - reported_s > _REPORT_EVERY_S:
            now_left = sum(player.share_left for player in waiting.values())
            yield left - now_left
            left = now_left
            reported_s = time.monotonic()
