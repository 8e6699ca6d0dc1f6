"""Whether a participant can see all of a study, and read it, on the rig's display."""

from gazeforage.experiment.study.loading import RIG_FILE, Study
from gazeforage.experiment.study.readability import unreadable_texts
from gazeforage.experiment.study.screens import buttons_without_room, unknown_screens
from gazeforage.protocols.planning.checks import cells_as_played
from gazeforage.protocols.planning.design import distinct_blocks
from gazeforage.protocols.planning.task import Extent, task_named
from gazeforage.stimuli.errors import Faults, GazeforageError


def extents(study: Study) -> list[Extent]:
    """Return all that must be seen whole."""
    kinds = {
        (block.entry.task, repr(cell.overlay)): cell.settings
        for block in distinct_blocks(study.protocol)
        for cell in cells_as_played(study.protocol, block, study.catalogue)
    }
    found = []
    for (task, _), settings in kinds.items():
        found.append(Extent("a page of text", settings.look.page_px, "look.page_px"))
        found += task_named(task).extents(settings, study.catalogue)
    return list(dict.fromkeys(found))


def check_fit(study: Study) -> None:
    """Refuse anything that a participant could not see whole or read, and a trigger code for no screen."""
    display = study.rig.size_px
    faults = Faults()
    for what, (width, height), setting in extents(study):
        if width > display[0] or height > display[1]:
            faults.add(
                f"{study.folder / RIG_FILE}: the display is {display[0]} × {display[1]} px, but {what} needs "
                f"{width} × {height}. Lower {setting} in the protocol."
            )
    faults.messages += unknown_screens(study)
    faults.messages += buttons_without_room(study)
    faults.raise_any()
    if messages := unreadable_texts(study):
        raise GazeforageError(*messages)
