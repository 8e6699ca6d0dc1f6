"""`run`: one launch of a session in the window, from the checks before it to the files after it."""

import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from gazeforage.experiment.lab.display.opening import open_display
from gazeforage.experiment.lab.display.timing import Clock, Frames
from gazeforage.experiment.lab.locks import holding_session
from gazeforage.experiment.lab.operator.channel import Seat, publishing
from gazeforage.experiment.lab.operator.controls import OperatorControls
from gazeforage.experiment.lab.operator.status import Status
from gazeforage.experiment.lab.operator.terminal import Terminal
from gazeforage.experiment.lab.ports import Port
from gazeforage.experiment.lab.recorder import Recorder
from gazeforage.experiment.lab.session.admission import (
    Admitted,
    admit,
    admit_again,
    choose_id,
    folder_of,
    refuse_if_taken,
)
from gazeforage.experiment.lab.session.intake import Ask
from gazeforage.experiment.lab.session.loop import FrameLoop
from gazeforage.experiment.lab.session.preflight import check_disk, fit_display, trigger_port
from gazeforage.experiment.lab.session.resuming import SessionEnd, command_to_type, end_of, rig_for_resume
from gazeforage.experiment.lab.session.roster import Roster, holding_roster
from gazeforage.experiment.lab.session.touch import make_room_for_buttons
from gazeforage.experiment.lab.sound import SoundKit, SoundPlayer, sound_kit
from gazeforage.experiment.lab.trackers.base import LabContext, Tracker
from gazeforage.experiment.lab.trackers.registry import tracker_named
from gazeforage.experiment.lab.trackers.watched import WatchedAgent
from gazeforage.experiment.lab.triggers import TriggerSender
from gazeforage.experiment.records.journal.entries import DisplayOpened, Header, LaunchEnded
from gazeforage.experiment.records.journal.headers import make_header
from gazeforage.experiment.records.journal.segments import segment_numbers
from gazeforage.experiment.study.display_fit import check_fit
from gazeforage.experiment.study.loading import Study, load_study, study_folder_of
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.geometry import extent_px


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
        `eyelink`, `iohub`, a plug-in's name or `none` for a person, who is saved in `data`; `mouse` for a
        rehearsal, which is saved in `pilots`. By default, the rig's.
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
    chosen = _choose_tracker(rig, tracker, agent, device, options)
    if slot is not None and not (chosen.is_rehearsal and 1 <= slot <= 1_000_000):
        raise GazeforageError(
            "A slot is from 1 to 1000000, for a rehearsal or an agent. People get the next one.", field="slot"
        )
    if trials is not None and trials < 1:
        raise GazeforageError(f"The number of trials must be 1 or more; found {trials}.", field="trials")
    runs = chosen.runs_folder(study_folder)
    if participant is None:
        participant = choose_id(Roster(runs), ask, resume=resume)
    folder = folder_of(Roster(runs), participant)
    with holding_session(study_folder, folder):
        roster, fields = Roster(runs), fields or {}
        if resume:
            admitted = admit_again(study_folder, rig, roster, participant, fields)
        else:
            admitted = admit(
                load_study(study), roster, participant, fields, ask, accept_changes=accept_changes
            )
        return _Launch(admitted, folder, chosen).run(slot, trials or math.inf)


def _choose_tracker(
    rig: Rig, name: str | None, agent: str | None, device: str, options: Mapping[str, Any] | None
) -> Tracker:
    if agent is not None:
        if name is not None:
            raise GazeforageError(
                "An agent brings its own gaze.", in_terminal="Give --agent or --tracker, not both."
            )
        return WatchedAgent(agent, device, options)
    if options:
        raise GazeforageError(
            "Only an agent has options.",
            in_terminal="--option sets up an agent. For a participant's details, use --field.",
        )
    return tracker_named(rig.tracker if name is None else name, rig)


class _Launch:
    """The caller holds the session's lock."""

    def __init__(self, admitted: Admitted, folder: Path, tracker: Tracker) -> None:
        self._admitted = admitted
        self._study = admitted.study
        self._earlier = None if admitted.earlier is None else admitted.earlier.header
        self._folder = folder
        self._tracker = tracker
        self._faults = Faults()
        self._port: Port | None = None
        self._sound_kit: SoundKit | None = None

    def run(self, slot: int | None, max_trials: float) -> SessionEnd:
        study, tracker, participant = self._study, self._tracker, self._admitted.participant
        self._refuse_unless_ready()
        with ExitStack() as devices:
            self._sound_kit = devices.enter_context(sound_kit(study))
            self._port = trigger_port(study.rig, is_rehearsal=tracker.is_rehearsal)
            if self._port is not None:
                devices.callback(self._port.close)
            devices.enter_context(tracker.connect(study, self._earlier))
            session = self._run_in_window(slot, max_trials)
            later = command_to_type("fetch-edf", str(study.folder), "--participant", participant)
            with self._faults.collect():
                tracker.fetch_own_file(self._folder, later)
        end = end_of(session, participant, self._folder, self._admitted.visit, self._resume_command())
        try:
            self._faults.raise_any()
        except GazeforageError as error:
            error.in_terminal = f"{error.in_terminal}\n{end}"
            raise
        return end

    def _refuse_unless_ready(self) -> None:
        earlier = self._earlier
        if earlier is not None and earlier.tracker != self._tracker.name:
            raise GazeforageError(
                f"{self._admitted.participant} began with the tracker {earlier.tracker}, which cannot "
                "change.",
                in_terminal=f"Resume it with --tracker {earlier.tracker}.",
            )
        disk = check_disk(self._study, self._folder, self._admitted.progress.next_trial)
        if not disk.ok:
            raise GazeforageError(disk.text)
        self._tracker.check_design(self._study)

    def _run_in_window(self, slot: int | None, max_trials: float) -> Session:
        study, clock = self._study, Clock()
        with closing(open_display(study, clock)) as display:
            refresh_hz = fit_display(study, display, clock, is_rehearsal=self._tracker.is_rehearsal)
            if study.rig.pointer == "touch":
                make_room_for_buttons(display, study.rig)
            session, header, recorder = self._begin(slot, display.scale)
            try:
                recorder.log(DisplayOpened(display.real_px, refresh_hz))
                context = LabContext(study, clock, display, recorder)
                with self._faults.collect():
                    self._tracker.begin(context, session, header)
                    self._play(context, session, refresh_hz, max_trials)
                recorder.log(LaunchEnded(clock.now_s()))
            finally:
                self._faults.messages += recorder.close()
        return session

    def _begin(self, slot: int | None, scale: float) -> tuple[Session, Header, Recorder]:
        """Take a slot and write the header. Until now, a launch that fails leaves nothing behind."""
        study, admitted = self._study, self._admitted
        group = admitted.groups[0]
        with holding_roster(study.folder):
            if self._earlier is not None:
                slot = self._earlier.slot
            else:
                roster = Roster(self._folder.parent)
                refuse_if_taken(roster, admitted.participant)
                if not self._tracker.is_rehearsal:
                    group, slot = roster.next_place(admitted.groups)
            plan = Plan(study.protocol, study.catalogue, slot or 1, group)
            header = make_header(
                study,
                plan,
                self._folder,
                participant=admitted.participant,
                seed=study.protocol.seed,
                visit=admitted.visit,
                progress=admitted.progress,
                fields=admitted.fields,
                started_utc=datetime.now(UTC).isoformat(timespec="seconds"),
                display_scale=scale,
                **self._tracker.header_fields(),
            )
            session = Session(plan, admitted.progress, visit=admitted.visit)
            number = max(segment_numbers(self._folder), default=0) + 1
            return session, header, Recorder(self._folder, number, header)

    def _play(
        self, context: LabContext, session: Session, refresh_hz: float | None, max_trials: float
    ) -> None:
        study, clock, display, recorder = context
        tracker, plan = self._tracker, session.plan
        title = [self._admitted.participant, *plan.group.values(), f"slot {plan.slot}", tracker.player]
        status = Status(", ".join(title), session.n_trials, session.trial_number)
        terminal = Terminal(status)
        frames = Frames(
            display, clock, refresh_hz or study.rig.refresh_hz, recorder.log, synced=bool(refresh_hz)
        )
        triggers = TriggerSender(context, tracker, self._port)
        sounds = SoundPlayer(context, tracker, self._sound_kit)
        controls = OperatorControls(context, tracker, terminal)
        px_per_deg = extent_px(1, distance_px=study.rig.distance_px)
        seat = Seat(self._folder.parent.name, self._folder.name, display.size_px, px_per_deg)
        with terminal.live(), publishing(study.folder, seat, status, controls.commands, clock):
            FrameLoop(context, session, tracker, frames, controls, triggers, sounds, max_trials).run()
        self._faults.messages += filter(None, (tracker.fault, triggers.fault, sounds.fault))

    def _resume_command(self) -> str:
        words = ["run", str(self._study.folder), "--resume", "--participant", self._admitted.participant]
        if self._tracker.name != self._study.rig.tracker:
            words += chain(*self._tracker.arguments())
        return command_to_type(*words)
