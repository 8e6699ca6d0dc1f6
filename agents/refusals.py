"""Finding, before a pilot starts, the parts of a design that its agents cannot play."""

from collections.abc import Mapping

from gazeforage.agents.base import Agent
from gazeforage.agents.playing.player import part_for
from gazeforage.protocols.design import described, every_block
from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.errors import GazeforageError

_SHOWN = 10


class CannotPlay(GazeforageError):
    """A design has trials that an agent refuses."""


def refuse_what_cannot_be_played(
    protocol: Protocol, agents: Mapping[str, Agent], names: Mapping[str, str]
) -> None:
    """`agents` and their `names` are by task."""
    refusals: dict[tuple[str, str], str] = {}
    blocks = every_block(protocol)
    for block in blocks:
        task = block.entry.task
        agent = agents[task]
        for cell in block.cells:
            reason = agent.refusal(task, cell.settings) or part_for(task).refusal(
                agent, cell, protocol, blocks
            )
            if reason is not None:
                where = f"block {block.source + 1}" + (f" ({described(cell.levels)})" if cell.levels else "")
                refusals.setdefault((names[task], reason), where)
    if refusals:
        lines = [
            f"The agent {name} cannot play {where}, because {why}." for (name, why), where in refusals.items()
        ]
        raise CannotPlay(*lines[:_SHOWN], "The agents chance and random-target play every design.")
