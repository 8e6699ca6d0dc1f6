"""`run`: one launch of a session in the window, from the checks before it to the files after it."""

import logging
import math
import re
import shlex
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gazeforage.agents.base import Agent
from gazeforage.agents.registry import load_agent
from gazeforage.experiment.lab.clock import Clock
from gazeforage.experiment.lab.context import LabContext
from gazeforage.experiment.lab.display.base import Display, open_display
from gazeforage.experiment.lab.display.frames import Frames
from gazeforage.experiment.lab.locks import holding_session
from gazeforage.experiment.lab.operator.alerts import lax_limit_notice
from gazeforage.experiment.lab.operator.channel import Seat, publishing
from gazeforage.experiment.lab.operator.controls import OperatorControls
from gazeforage.experiment.lab.operator.status import Status
from gazeforage.experiment.lab.operator.terminal import Terminal
from gazeforage.experiment.lab.ports import Port, open_port
from gazeforage.experiment.lab.recorder import Recorder
from gazeforage.experiment.lab.session.admission import (
    Admitted,
    admit,
    admit_again,
    choose_id,
    folder_of,
    refuse_if_taken,
)
from gazeforage.experiment.lab.session.ending import SessionEnd
from gazeforage.experiment.lab.session.intake import Ask
from gazeforage.experiment.lab.session.loop import FrameLoop
from gazeforage.experiment.lab.session.preflight import check_disk, check_refresh, check_size
from gazeforage.experiment.lab.session.resuming import rig_for_resume
from gazeforage.experiment.lab.session.roster import Roster, holding_roster
from gazeforage.experiment.lab.trackers.eyelink.files import fetch_edfs, missing_edfs
from gazeforage.experiment.lab.trackers.eyelink.link import Link, connect
from gazeforage.experiment.lab.trackers.eyelink.setting_up import range_notice
from gazeforage.experiment.lab.trackers.eyelink.tracker import EyelinkGaze
from gazeforage.experiment.lab.trackers.gaze import GazeSource
from gazeforage.experiment.lab.trackers.mouse import MouseGaze
from gazeforage.experiment.lab.trackers.none import NoGaze
from gazeforage.experiment.lab.trackers.watched import WatchedAgent
from gazeforage.experiment.lab.triggers import TriggerSender
from gazeforage.experiment.records.journal.accuracy import ACCURACY_FLAGS
from gazeforage.experiment.records.journal.entries import DisplayOpened, LaunchEnded
from gazeforage.experiment.records.journal.headers import agent_fields, make_header
from gazeforage.experiment.records.journal.segments import segment_numbers
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.fit import check_fit, extents
from gazeforage.experiment.study.gaze_needs import refuse_if_gaze_is_needed
from gazeforage.experiment.study.loading import Study, load_study, study_folder_of
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.geometry import extent_px

logger = logging.getLogger(__name__)
_OF_PEOPLE = ("eyelink", "none")
"""The trackers of real participants."""


def run_session(
    study: str | Path | Study,
    participant: str | None = None,
    *,
    tracker: str | None = None,
    agent: str | None = None,
    resume: bool = False,
    trials: int | None = None,
    fields: Mapping[str, object] | None = None,
    slot: int | None = None,
    device: str = "auto",
    options: Mapping[str, Any] | None = None,
    ask: Ask | None = None,
    accept_changes: bool = False,
) -> SessionEnd:
    """Run a session in the full-screen window until a visit ends, and return where it stands.

    Parameters
    ----------
    study, participant
        A study's folder, and an id; by default the next in the series.
    tracker
        `eyelink` or `none` for a person, who is saved in `data`; `mouse` for a rehearsal, which is saved
        in `pilots`. By default, the rig's.
    agent, device, options
        A model to watch in place of a person, as for `simulate`.
    resume
        Go on with a session that was stopped, or begin its next visit, under the protocol in its journal.
    trials
        Stop, resumably, after so many more.
    fields
        Participant fields, and the levels of factors that are asked for.
    slot
        Whose plan a rehearsal or an agent plays; by default 1. A person takes the lowest free slot.
    ask
        Called with each question that the arguments leave open. It returns the answer.
    accept_changes
        Start a person although the study has changed since the last one started.

    Raises
    ------
    GazeforageError
        If it cannot start, or is cut short by a fault. All that can be saved is saved first.
    """
    if resume:
        study_folder = study_folder_of(study)
        rig = study.rig if isinstance(study, Study) else rig_for_resume(study_folder)
    else:
        study = load_study(study)
        check_fit(study)
        study_folder, rig = study.folder, study.rig
    source = _source(rig, tracker, agent, slot, options)
    if trials is not None and trials < 1:
        raise GazeforageError(f"--trials must be 1 or more; found {trials}.")
    pilot = "rehearsal" if agent is None else "watched-" + re.sub(r"[^\w+-]", "_", agent)
    parent = study_folder / "data" if source in _OF_PEOPLE else study_folder / "pilots" / pilot
    if participant is None:
        participant = choose_id(Roster(parent), ask, resume=resume)
    folder = folder_of(Roster(parent), participant)
    with ExitStack() as stack:
        stack.enter_context(holding_session(study_folder, folder))
        roster, fields = Roster(parent), fields or {}
        if resume:
            admitted = admit_again(study_folder, rig, roster, participant, fields)
        else:
            admitted = admit(
                load_study(study), roster, participant, fields, ask, accept_changes=accept_changes
            )
        study = admitted.study
        if admitted.earlier is not None and (began_with := admitted.earlier.header.tracker) != source:
            raise GazeforageError(
                f"{admitted.participant} began with the tracker {began_with}, which cannot change. "
                f"Resume it with --tracker {began_with}."
            )
        if not (disk := check_disk(study, folder, admitted.progress.next_trial)).ok:
            raise GazeforageError(disk.text)
        if source == "none":
            refuse_if_gaze_is_needed(study)
        port = _trigger_port(study, is_needed=source in _OF_PEOPLE)
        if port is not None:
            stack.enter_context(closing(port))
        link = stack.enter_context(connect(study)) if source == "eyelink" else None
        if link is not None:
            link.try_settings(study.rig)
            for notice in filter(None, (range_notice(study), lax_limit_notice(study))):
                logger.warning("%s", notice)
        command = _resume_command(study, admitted.participant, source, agent, options)
        launch = _Launch(study, folder, admitted, source, link, port, command)
        if agent is not None:  # whole, before the window: importing timm after it can crash the GL driver
            launch.seat(agent, device, options)
        return launch.run(slot, trials or math.inf)


def _source(
    rig: Rig, tracker: str | None, agent: str | None, slot: int | None, options: Mapping[str, Any] | None
) -> str:
    if tracker not in (None, "mouse", *_OF_PEOPLE):
        raise GazeforageError(f"The tracker must be eyelink, mouse or none; found {tracker}.")
    if tracker is not None and agent is not None:
        raise GazeforageError("An agent brings its own gaze. Give --agent or --tracker, not both.")
    if options and agent is None:
        raise GazeforageError("--option sets up an agent. For a participant's details, use --field.")
    source = "agent" if agent is not None else tracker or rig.tracker
    if slot is not None and (source in _OF_PEOPLE or not 1 <= slot <= 1_000_000):
        raise GazeforageError(
            "--slot takes 1 to 1000000, for a rehearsal or an agent. People get the next one."
        )
    return source


def _trigger_port(study: Study, *, is_needed: bool) -> Port | None:
    """A rehearsal sends triggers if it can, since that is how they are tested."""
    try:
        return None if study.rig.triggers is None else open_port(study.rig.triggers)
    except GazeforageError as error:
        if is_needed:
            raise
        logger.warning("%s This rehearsal sends no triggers.", error)
        return None


def _resume_command(
    study: Study, participant: str, source: str, agent: str | None, options: Mapping[str, Any] | None
) -> str:
    words = ["--resume", "--participant", participant]
    if agent is not None:
        words += ["--agent", agent]
        for name, value in (options or {}).items():
            words += ["--option", f"{name}={value}"]
    elif source != study.rig.tracker:
        words += ["--tracker", source]
    return _to_type("run", str(study.folder), *words)


def _to_type(*words: str) -> str:
    """Return a command of ours that a shell takes as it stands."""
    if sys.platform != "win32":
        return shlex.join(["gazeforage", *words])
    return " ".join(
        ["gazeforage", *(word if re.fullmatch(r"[\w.-]+", word) else f'"{word}"' for word in words)]
    )


def _scale_to_fit(study: Study, real_px: tuple[int, int]) -> float:
    sizes, margin_px = [extent.size_px for extent in extents(study)], 2 * study.protocol.look.line_px
    if all(size[0] <= real_px[0] and size[1] <= real_px[1] for size in sizes):
        return 1.0
    return math.floor(1000 * min(real_px[n] / (size[n] + margin_px) for size in sizes for n in (0, 1))) / 1000


class _Launch:
    def __init__(
        self,
        study: Study,
        folder: Path,
        admitted: Admitted,
        source: str,
        link: Link | None,
        port: Port | None,
        resume_command: str,
    ) -> None:
        self._resume_command = resume_command
        self._study, self._folder, self._admitted, self._link = study, folder, admitted, link
        self._agent: Agent | None = None
        self._who: dict[str, Any] = {"kind": "human", "tracker": source}
        self._source = source
        self._port = port

    def seat(self, name: str, device: str, options: Mapping[str, Any] | None) -> None:
        study = self._study
        self._agent = load_agent(
            name, study.protocol, study.gallery, device, options, scenes=study.catalogue.scenes
        )
        self._who = agent_fields(name, self._agent)
        earlier = self._admitted.earlier
        for key in ("options", "weights"):
            if earlier is not None and (before := getattr(earlier.header, key)) != self._who[key]:
                raise GazeforageError(f"The agent's {key} were {before} and are now {self._who[key]}.")
        self._agent.prepare()

    def run(self, slot: int | None, max_trials: float) -> SessionEnd:
        clock, faults = Clock(), Faults()
        with closing(open_display(self._study, clock)) as display:
            refresh_hz = self._fit(display, clock)
            session, recorder = self._begin(slot, display.scale)
            try:
                recorder.log(DisplayOpened(display.real_px, refresh_hz))
                with faults.collect():
                    self._play(
                        LabContext(self._study, clock, display, recorder), session, refresh_hz, max_trials
                    )
                recorder.log(LaunchEnded(clock.now_s()))
            finally:
                faults.messages += recorder.close()
        if self._link is not None:
            self._fetch_edfs(self._link, faults)
        end = SessionEnd(
            self._admitted.participant,
            self._folder,
            session.trials_done,
            session.n_trials,
            session.total_score,
        )
        owed = session.owed
        end.unseen = tuple(position.trial for position in owed)
        end.next_visit = (
            session.plan.blocks[owed[0].block - 1].design.entry.visit if owed else session.next_visit
        )
        end.visit_is_over = self._admitted.visit != end.next_visit
        end.resume_command = self._resume_command
        if faults.messages:
            raise GazeforageError(*faults.messages, str(end))
        return end

    def _fit(self, display: Display, clock: Clock) -> float | None:
        """Hold a person's display to the rig, or shrink a pilot to what there is. Return the refresh rate."""
        refresh, refresh_hz = check_refresh(self._study, display, clock)
        if self._source in _OF_PEOPLE:
            findings = (check_size(display, self._study.rig), refresh)
            if faults := [finding.text for finding in findings if finding.ok is False]:
                raise GazeforageError(*faults)
        elif (scale := _scale_to_fit(self._study, display.real_px)) < 1:
            logger.warning("The pictures are shrunk to %.0f %% to fit this display.", 100 * scale)
            display.shrink(scale)
        return refresh_hz

    def _begin(self, slot: int | None, scale: float) -> tuple[Session, Recorder]:
        """Take a slot and write the header. Until now, a launch that fails leaves nothing behind."""
        study, participant, fields, groups, earlier, progress, visit = self._admitted
        group = groups[0]
        with holding_roster(study.folder):
            if earlier is not None:
                slot = earlier.header.slot
            else:
                roster = Roster(self._folder.parent)
                refuse_if_taken(roster, participant)
                if self._source in _OF_PEOPLE:
                    group, slot = roster.next_place(groups)
            plan = Plan(study.protocol, study.catalogue, slot or 1, group)
            header = make_header(
                study,
                plan,
                self._folder,
                participant=participant,
                seed=study.protocol.seed,
                visit=visit,
                progress=progress,
                fields=fields,
                started_utc=datetime.now(UTC).isoformat(timespec="seconds"),
                display_scale=scale,
                **self._who,
            )
            number = max(segment_numbers(self._folder), default=0) + 1
            return Session(plan, progress, visit=visit), Recorder(self._folder, number, header)

    def _play(
        self, context: LabContext, session: Session, refresh_hz: float | None, max_trials: float
    ) -> None:
        study, clock, display, recorder = context
        participant, plan = self._admitted.participant, session.plan
        player = self._who["kind"] if self._agent else self._who["tracker"]
        title = ", ".join([participant, *plan.group.values(), f"slot {plan.slot}", player])
        status = Status(title, session.n_trials, session.trial_number)
        terminal, gaze = Terminal(status), self._gaze(context, session)
        frames = Frames(
            display, clock, refresh_hz or study.rig.refresh_hz, recorder.log, synced=bool(refresh_hz)
        )
        triggers = TriggerSender(context, gaze, self._port)
        controls = OperatorControls(context, gaze, terminal)
        px_per_deg = extent_px(1, distance_px=study.rig.distance_px)
        seat = Seat(self._folder.parent.name, self._folder.name, display.size_px, px_per_deg)
        with terminal.live(), publishing(study.folder, seat, status, controls.commands, clock):
            FrameLoop(context, session, gaze, frames, controls, triggers, max_trials).run()
        if faults := [fault for fault in (gaze.fault, triggers.fault) if fault]:
            raise GazeforageError(*faults)

    def _gaze(self, context: LabContext, session: Session) -> GazeSource:
        if self._agent is not None:
            return WatchedAgent(self._agent, session, context.clock, self._study.protocol.seed)
        if self._source == "none":
            return NoGaze(context.clock)
        if self._link is None:
            return MouseGaze(context)
        dominant = str(self._admitted.fields.get("dominant_eye")).lower()
        eye = dominant if dominant in ("left", "right") else self._study.rig.eyelink.eye
        return EyelinkGaze(context, self._link, self._admitted.participant, eye)

    def _fetch_edfs(self, link: Link, faults: Faults) -> None:
        later = _to_type("fetch-edf", str(self._study.folder), "--participant", self._admitted.participant)
        if not link.connected:
            faults.add(f"The EDF is still on the host PC. A resume fetches it, and so does: {later}")
            return
        logger.info("Fetching the EDF from the host PC ...")
        try:
            session = open_session(self._folder)
            fetch_edfs(link, session, missing_edfs(session))
        except (GazeforageError, OSError) as error:
            faults.add(f"{error}\nTry again with: {later}")
            return
        if doubted := SessionLog(open_session(self._folder)).flagged(*ACCURACY_FLAGS):
            logger.warning("Trials flagged for the tracker's accuracy: %d.", len(doubted))
