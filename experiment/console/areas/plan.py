"""Plan: pilots with simulated participants, and power against sample size."""

from functools import lru_cache
from typing import Any, NamedTuple

from starlette.responses import Response

from gazeforage.agents.ranges import bars_a_prediction
from gazeforage.agents.registry import agent_names
from gazeforage.experiment.analysis.effects.offers import Offer, offers
from gazeforage.experiment.console.desk import PEOPLE, Desk
from gazeforage.experiment.console.summaries import stamp_of
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit, address
from gazeforage.experiment.console.work.commands import EARLIER
from gazeforage.experiment.records.sessions.folders import session_folders
from gazeforage.experiment.simulation.pilot import MAX_PARTICIPANTS, changes_since_pilot, out_of_range
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE
from gazeforage.protocols.planning.prose import listed
from gazeforage.stimuli.errors import GazeforageError

USUAL_AGENT = "human-like"


class Pilot(NamedTuple):
    name: str
    n: int
    agent: str | None
    """The one that can play it again. A rehearsal has none."""
    changes: str
    """In what the design has moved on since, if it has."""


def pilots_of(desk: Desk) -> list[Pilot]:
    study, agents = desk.design().study, agent_names()
    pilots = []
    for name, n in desk.pilots().items():
        try:
            changes = changes_since_pilot(desk.runs_folder(name), study) if study else ["protocol"]
        except GazeforageError:  # a journal that cannot be read is named with its participant
            changes = []
        pilots.append(
            Pilot(name, n, name if name in agents else None, listed(changes, "and") if changes else "")
        )
    return sorted(pilots, key=lambda pilot: (pilot.name.endswith(EARLIER), pilot.agent is None))


def overview(visit: Visit) -> Response:
    desk = visit.desk
    design = desk.design()
    curve = next((job for job in desk.jobs.latest("power") if job.state == "done"), None)
    return visit.page(
        "plan",
        design=design,
        agents=agent_names(),
        usual_agent=USUAL_AGENT,
        pilots=pilots_of(desk),
        curve=curve,
    )


def agent_range(visit: Visit) -> Response:
    """Say, before a pilot, how far its agent can be trusted with this design."""
    try:
        outside = out_of_range(visit.desk.study(), visit.choice("agent", agent_names()))
    except GazeforageError as error:
        return visit.part("parts/range", refusal=error.args, outside=[], is_barred=False)
    is_barred = any(bars_a_prediction(outside, task, ()) for task in {each.task for each in outside})
    return visit.part("parts/range", refusal=(), outside=outside, is_barred=is_barred)


def _refuse_during_a_session(desk: Desk) -> None:
    if desk.jobs.a_session_is_running():
        raise GazeforageError("This takes every core, so wait until the session has ended.")


def simulate(visit: Visit) -> Reply:
    desk = visit.desk
    _refuse_during_a_session(desk)
    desk.study()
    agent, n = visit.choice("agent", agent_names()), visit.whole_number("n")
    if not 1 <= n <= MAX_PARTICIPANTS:
        raise GazeforageError(f"A pilot has from 1 to {MAX_PARTICIPANTS:,} participants.", field="n")
    if any(job.about.options["agent"] == agent for job in desk.jobs.running("simulate")):
        raise GazeforageError("This agent's pilot is running. Wait for it, or stop it.", field="agent")
    earlier = next((pilot for pilot in pilots_of(desk) if pilot.name == agent), None)
    afresh = bool(visit.text("afresh") or (earlier and earlier.changes))
    if earlier is not None and earlier.n >= n and not afresh:
        raise GazeforageError(
            f"This agent's pilot has {earlier.n:,} already. Ask for more, or start afresh.", field="n"
        )
    return visit.start("simulate", {"agent": agent, "n": n, "afresh": afresh}, address("/plan"))


@lru_cache(maxsize=4)
def _offers_of(desk: Desk, *_: object) -> list[Offer]:
    return [offer for offer in offers(desk.study()) if offer.terms]


def power_form(visit: Visit) -> Response:
    desk = visit.desk
    try:
        desk.study()
        offered = _offers_of(desk, desk.design().digest, stamp_of([desk.folder / ANALYSIS_FILE]))
    except GazeforageError as error:
        return visit.part("parts/power", offers=[], refusal=error.args)
    return visit.part(
        "parts/power",
        offers=offered,
        refusal=(),
        has_several_tasks=len({offer.task for offer in offered}) > 1,
        pilots=[pilot for pilot in pilots_of(desk) if pilot.agent and not pilot.changes],
        n_people=len(session_folders(desk.folder / PEOPLE)),
    )


def power(visit: Visit) -> Reply:
    desk = visit.desk
    _refuse_during_a_session(desk)
    desk.study()
    task, _, measure = visit.text("measure").rpartition(".")
    options: dict[str, Any] = {"measure": measure, "task": task or None, "term": visit.text("term")}
    options |= {name: visit.number(name) for name in ("effect", "spread") if visit.text(name)}
    options["sizes"] = visit.whole_numbers("sizes") or None
    if runs := visit.text("pilot"):
        options["pilot"] = str(desk.folder if runs == PEOPLE else desk.runs_folder(runs))
    basis = desk.design().digest
    return visit.start("power", options, address("/plan"), basis=basis, holds_data=runs == PEOPLE)


PAGES: Pages = {"/plan": overview, "/api/range": agent_range, "/api/power-form": power_form}
ACTIONS: Actions = {"simulate": simulate, "power": power}
