"""Holding an agent to the contract."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gazeforage.agents.base import Agent
from gazeforage.agents.refusals import CannotPlay
from gazeforage.agents.registry import TEAMS, agent_class, as_if_installed
from gazeforage.experiment.records.journal.segments import segment_path
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.experiment.testing.trying import scratch_folder, small_study
from gazeforage.stimuli.errors import GazeforageError

_PROTOCOLS: dict[str, dict[str, Any]] = {
    "foraging": {
        "blocks": [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}],
        "foraging": {"max_clicks": 6},
    },
    "search": {"blocks": [{"task": "search"}], "search": {"generated_scenes": 2}},
    "arrays": {
        "blocks": [{"task": "search", "trials": 2}],
        "search": {
            "array": {
                "size": 4,
                "rows": 3,
                "columns": 3,
                "item_px": 48,
                "area_px": [360, 360],
                "kinds": {"target": {"shape": "T"}, "other": {"shape": "L"}},
            },
            "absent_share": 0.5,
            "cue": "none",
            "start": "centre",
            "budgets": {4: 1},
            "stop_on_target": False,
            "answer_keys": {"f": "present", "j": "absent"},
            "reports": [],
        },
    },
}
_COMPANY = (1, 2, 3)
_LONER = 2


def check_agent(
    agent: str | type[Agent], study: str | Path | None = None, *, options: Mapping[str, Any] | None = None
) -> list[str]:
    """Play a few trials with an agent, and raise `GazeforageError` if it breaks the contract.

    It must finish every trial, leave a journal that can be rerun, and play a participant the same alone as
    in company.

    Parameters
    ----------
    agent
        The name of an installed agent, or its class.
    study
        A study's folder. By default, two trials each of foraging, of search in scenes and of search in
        arrays; it must play at least one.
    options
        The agent's options.

    Returns
    -------
    The names of the tasks that it played.
    """
    if not isinstance(agent, str):
        with as_if_installed(agent.__name__, agent):
            return check_agent(agent.__name__, study, options=options)
    if agent not in TEAMS and "+" not in agent and not issubclass(agent_class(agent), Agent):
        raise GazeforageError(f"{agent} must be a subclass of Agent.")
    played: list[str] = []
    refusals: list[str] = []
    with scratch_folder() as scratch:
        for number, each in enumerate(_studies(study, scratch)):
            try:
                _hold_to_the_contract(agent, each, dict(options or {}), scratch / str(number))
            except CannotPlay as refusal:
                refusals += refusal.args
            else:
                played += each.protocol.task_order
    if not played:
        raise GazeforageError(*dict.fromkeys(refusals))
    return list(dict.fromkeys(played))


def _studies(study: str | Path | None, scratch: Path) -> Iterator[Study]:
    if study is not None:
        yield load_study(study)
        return
    for task, protocol in _PROTOCOLS.items():
        yield small_study(scratch / task, protocol)


def _hold_to_the_contract(agent: str, study: Study, options: dict[str, Any], out: Path) -> None:
    journals = []
    for name, numbers in (("company", _COMPANY), ("alone", (_LONER,))):
        pilot = Pilot(study, out / name, agent, study.protocol.seed, "cpu", options)
        model = pilot.load_agent()
        model.prepare()
        list(play_in_lockstep(pilot, model, numbers))
        journals.append(segment_path(pilot.session_folder(_LONER), 1).read_bytes())
    for session in Runs(out / "company"):
        verify(session)
    tables = read_tables(out / "company")
    if set(tables.participants["status"]) != {"complete"} or set(tables.trials["status"]) - {"complete"}:
        raise GazeforageError(f"{agent} did not finish every trial.")
    if journals[0] != journals[1]:
        raise GazeforageError(
            f"{agent} plays a participant differently alone and in company. Draw noise from `view.rng` only, "
            "keep state in `view.memory`, and let no answer depend on the other views."
        )
