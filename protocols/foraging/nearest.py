"""The item nearest to each fixation, for when a small error of the tracker puts gaze in the next cell."""

from collections.abc import Sequence

import numpy as np

from gazeforage.protocols.foraging.records import Clicked, LayoutShown
from gazeforage.protocols.outcomes import Fixated
from gazeforage.stimuli.screen import Grid


def nearest_things(
    grid: Grid, layouts: Sequence[LayoutShown], clicks: Sequence[Clicked], fixations: Sequence[Fixated]
) -> list[tuple[int, float] | None]:
    """Return, for each fixation, the nearest thing in the array as it began, and how far its centre was.

    A thing is a position in the trial's `items`.
    """
    if not (layouts and fixations):
        return [None] * len(fixations)
    cells_of = {layout.layout: layout.cells for layout in layouts}
    collected_s = np.full(len(layouts[0].cells), np.inf)
    for click in clicks:
        if click.item is not None:
            collected_s[cells_of[click.layout].index(grid.cell_at(click.x_px, click.y_px))] = click.time_s
    row_of = {number: row for row, number in enumerate(cells_of)}
    cells = np.array(list(cells_of.values()))[[row_of[fixation.layout or 0] for fixation in fixations]]
    x_px, y_px, onset_s = np.array([(f.x_px, f.y_px, f.onset_s) for f in fixations]).T[..., None]
    rows, columns = np.divmod(cells, grid.columns)
    distances_px = np.hypot((columns + 0.5) * grid.cell_px - x_px, (rows + 0.5) * grid.cell_px - y_px)
    distances_px[(cells < 0) | (collected_s < onset_s)] = np.inf
    nearest = zip(distances_px.argmin(1).tolist(), distances_px.min(1).round(2).tolist(), strict=True)
    return [(thing, distance_px) if distance_px < np.inf else None for thing, distance_px in nearest]
