"""The files of foraging: its pictures and its table of conditions."""

from pathlib import Path

from gazeforage.protocols.design import cells_of_task
from gazeforage.protocols.foraging.condition_table import read_conditions
from gazeforage.protocols.foraging.conditions import PUBLISHED_CONDITIONS
from gazeforage.protocols.locating import path_named
from gazeforage.protocols.schema import Protocol
from gazeforage.protocols.settings import SettingError
from gazeforage.stimuli.gallery import Stimuli
from gazeforage.stimuli.pool import builtin_pool, folder_pool


def with_condition_table(folder: Path, protocol: Protocol) -> Protocol:
    foraging = protocol.foraging
    if foraging.condition_table is None:
        return protocol
    table = read_conditions(path_named(folder, foraging.condition_table, "foraging", "condition_table"))
    for name in table.keys() & foraging.conditions.keys():
        if foraging.conditions[name] not in (table[name], PUBLISHED_CONDITIONS.get(name)):
            place = ("foraging", "conditions", name)
            raise SettingError("the condition table defines it too. Keep one.", place=place)
    foraging = foraging.model_copy(update={"conditions": foraging.conditions | table})
    return protocol.model_copy(update={"foraging": foraging})


def load_pool(folder: Path, protocol: Protocol) -> Stimuli:
    """A study's own pictures are read at the largest size at which they are shown."""
    if protocol.foraging.pictures is None:
        pool = builtin_pool()
        return Stimuli(items=pool.items, sources=pool.sources)
    place = ("foraging", "pictures")
    pictures = path_named(folder, protocol.foraging.pictures, *place)
    side_px = max(cell.settings.foraging.cell_px for cell in cells_of_task(protocol, "foraging"))
    pool = folder_pool(pictures, side_px=side_px)
    if not pool.items:
        raise SettingError(f"{pictures} holds no pictures.", place=place)
    return Stimuli(items=pool.items, sources=pool.sources)
