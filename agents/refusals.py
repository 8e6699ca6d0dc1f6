"""Finding, before a pilot starts, the parts of a design that its agents cannot play."""

from collections.abc import Mapping, Sequence

from gazeforage.agents.out_of_range import Casting
from gazeforage.agents.playing.tasks import part_for
from gazeforage.protocols.planning.design import every_block
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError

_SHOWN = 10


class CannotPlay(GazeforageError):
    """A design has trials that an agent refuses."""


def refuse_what_cannot_be_played(
    protocol: Protocol, scenes: Sequence[Scene], cast: Mapping[str, Casting], asked_for: str
) -> None:
    """`cast` is by role, and `asked_for` is the name that the user gave."""
    refusals: dict[tuple[str, str], str] = {}
    blocks = every_block(protocol)
    for block in blocks:
        task = block.entry.task
        part = part_for(task)
        for cell in block.cells:
            name, agent = cast[part.role(task, cell.settings)]
            reason = agent.refusal(task, cell.settings) or part.refusal(agent, cell, protocol, blocks)
            unusual = [] if agent.plays_any_settings else part.beyond_the_published(cell.settings, scenes)
            unknown = [each for each in unusual if each not in agent.also_plays]
            if unknown:
                reason = f"it does not know {listed(unknown, 'or')}"
            if reason is not None:
                refusals.setdefault((name, reason), cell.in_words)
    if refusals:
        lines = [
            f"The agent {name} cannot play {where}, because {why}." for (name, why), where in refusals.items()
        ]
        is_human_like = asked_for == "human-like"
        others = "chance and random-target" if is_human_like else "human-like, chance and random-target"
        raise CannotPlay(*lines[:_SHOWN], f"The agents {others} play more.", field="agent")


def refuse_what_cannot_be_followed(protocol: Protocol, scenes: Sequence[Scene]) -> None:
    """Whichever the agent, it is led along recorded fixations only in trials like the published ones."""
    for block in every_block(protocol):
        for cell in block.cells:
            unusual = part_for(block.entry.task).beyond_following(cell.settings, scenes)
            if unusual:
                raise CannotPlay(
                    f"No agent can be led along block {block.source + 1}, which has {listed(unusual)}."
                )
