"""Small tidy tables, written out in a test."""

from gazeforage.experiment.records.tables.dataframes import Tables, frame

_KEY = {"participant": "a", "trial": 1}
_TRIAL = _KEY | {"status": "complete", "practice": False, "condition": "c"}
FORAGING = _TRIAL | {"task": "foraging", "cell_px": 64, "width_px": 1024, "height_px": 1024}
SEARCH = _TRIAL | {"task": "search", "scene": "room", "width_px": 1024, "height_px": 768, "found": True}
SEARCH |= {"target_x_px": 500, "target_y_px": 400, "target_width_px": 72, "target_height_px": 72}


def tidy(trials, distance_px=2700.0, **rows):
    """Rows belong to trial 1 of participant a unless they say otherwise."""
    people = [{"participant": id_, "distance_px": distance_px} for id_ in {t["participant"] for t in trials}]
    return Tables(
        participants=frame("participants", people),
        trials=frame("trials", trials),
        **{name: frame(name, [_KEY | row for row in table]) for name, table in rows.items()},
    )


def path(points_px, **columns):
    return [
        {"fixation": index, "x_px": x_px, "y_px": y_px, "onset_s": float(index), **columns}
        for index, (x_px, y_px) in enumerate(points_px)
    ]
