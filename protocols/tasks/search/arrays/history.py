"""What a recorded array showed at each moment. Times count from its onset."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.play.areas import AreaShown, Drift
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.tasks.items.changes import Changed, ItemStates
from gazeforage.protocols.tasks.items.describing import item_columns
from gazeforage.protocols.tasks.search.records import DrawnArray, Shuffled
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.items.arrays import Scatter


class Stretch(NamedTuple):
    """From `from_s` on, the items were in these `states`, and stood as `shuffled` put them."""

    from_s: float
    states: ItemStates
    shuffled: Shuffled


def stretches_of(log: TrialLog) -> list[Stretch]:
    array: DrawnArray = log.started.array
    stretches = [Stretch(0.0, array.states, Shuffled(0, 0.0, array.layout))]
    for record in log.records:
        last = stretches[-1]
        if isinstance(record, Shuffled):
            stretch = Stretch(record.onset_s, last.states, record)
        elif isinstance(record, Changed):
            stretch = Stretch(record.time_s, last.states.after(record), last.shuffled)
        else:
            continue
        if stretch.from_s == last.from_s:
            stretches.pop()
        stretches.append(stretch)
    return stretches


def last_frame(log: TrialLog, duration_s: float) -> Scatter:
    """Return the array as it stood when it went, with any hidden target shown."""
    array: DrawnArray = log.started.array
    _, states, shuffled = stretches_of(log)[-1]
    visible = tuple(is_shown or item == array.target for item, is_shown in enumerate(states.visible))
    scatter = array.scatter(states._replace(visible=visible), shuffled.layout, shuffled.number)
    return replace(scatter, since_s=shuffled.onset_s).at(duration_s) if scatter.velocities_px_s else scatter


def item_areas(log: TrialLog) -> Iterator[AreaShown]:
    """Yield an area for each stretch in which an item could be seen at one place, with one size."""
    array: DrawnArray = log.started.array
    half_px = array.side_px / 2
    stretches = stretches_of(log)
    for item, kind in enumerate(array.kinds):
        area = None
        for from_s, states, shuffled in stretches:
            now = None
            if states.visible[item]:
                left, top = shuffled.layout.corners_px[item]
                box = states.appearances[item].box_at(left + half_px, top + half_px)
                drift = _drift(array, shuffled, item)
                if drift is not None:  # it is the square that bounces
                    box = box._replace(left=left, top=top, width=array.side_px, height=array.side_px)
                now = AreaShown(item + 1, kind, box, from_s, math.inf, drift=drift)
            if area is not None and now is not None and (area.box, area.drift) == (now.box, now.drift):
                continue
            if area is not None:
                yield area._replace(to_s=from_s)
            area = now
        if area is not None:
            yield area


def _drift(array: DrawnArray, shuffled: Shuffled, item: int) -> Drift | None:
    if not shuffled.layout.velocities_px_s:
        return None
    room_px = (array.size_px[0] - array.side_px, array.size_px[1] - array.side_px)
    return Drift(shuffled.layout.velocities_px_s[item], shuffled.onset_s, room_px)


def layout_rows(log: TrialLog) -> Iterator[Row]:
    """Yield a row for each item of each layout, as that appeared."""
    array: DrawnArray = log.started.array
    placing = search_of(log.settings).array
    assert placing is not None
    for from_s, states, shuffled in stretches_of(log):
        layout = shuffled.layout
        for item, kind in enumerate(array.kinds) if from_s == shuffled.onset_s else ():
            left, top = layout.corners_px[item]
            row: Row = item_columns(kind, states.appearances[item])._asdict()
            row.update(layout=shuffled.number, onset_s=from_s, area=item + 1, visible=states.visible[item])
            row.update(x_px=left + array.side_px / 2, y_px=top + array.side_px / 2)
            if row["shape"] == "picture":
                row["item"] = row["text"]
            if layout.places:
                row["place"] = layout.places[item]
            if placing.placement == "grid":
                row["row"], row["column"] = divmod(layout.places[item] - 1, placing.columns)
            if layout.velocities_px_s:
                row["velocity_x_px_s"], row["velocity_y_px_s"] = layout.velocities_px_s[item]
            yield row
