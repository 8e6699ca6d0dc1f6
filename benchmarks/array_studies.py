"""Four published studies of search in arrays, as protocols. A README in the data describes each."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageOps

from gazeforage import experiment
from gazeforage.experiment import Study

BY_KEYS = {"cue": "none", "start": "centre", "budgets": None, "stop_on_target": False, "reports": []}
RING_RADII_DEG = (4.1, 7.5, 14)
"""The inner ring had 3.9°, where the squares around two triangles could touch."""
USUAL_PLACE = 3
_RIG = {"version": 1, "size_px": [1920, 1200], "width_cm": 53, "distance_cm": 50}
_COLOURS = {"orange": [255, 87, 0], "pink": [220, 72, 129], "purple": [175, 0, 194]}
_SHAPES = {
    "circle": {"shape": "disc"},
    "diamond": {"shape": "diamond", "size_deg": 1.44},
    "triangle": {"shape": "triangle", "size_deg": 1.44},
}


class Design(NamedTuple):
    """The sessions of one group of people. wolfe2010 has a group for each of its tasks."""

    study: str
    protocol: dict[str, Any]


def write_array_study(folder: Path, protocol: dict[str, Any]) -> Study:
    folder.mkdir(parents=True, exist_ok=True)
    look = {"background": "black", "ink": "white"}
    for name, content in (("protocol.yaml", {"version": 3, "look": look, **protocol}), ("rig.yaml", _RIG)):
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    two = Image.new("RGBA", (270, 270))
    corners = [(70, 10), (200, 10), (200, 135), (70, 135), (70, 260), (200, 260)]
    ImageDraw.Draw(two).line(corners, "white", 20, joint="curve")
    two.save(folder / "two.png")
    ImageOps.mirror(two).save(folder / "five.png")
    return experiment.load_study(folder)


def with_kinds(kinds: dict[str, Any], **array: Any) -> dict[str, Any]:
    return {"search": {"array": {"kinds": kinds, **array}}}


def answering(answer: str, **target: Any) -> dict[str, Any]:
    return {"search": {"correct_answer": answer, "array": {"kinds": {"target": target}}}}


def by_trial(levels: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"varies": "trials", "levels": levels, **more}


def _wolfe(kinds: dict[str, Any], item_deg: float) -> Design:
    array = {"rows": 5, "columns": 5, "area_deg": [22.5, 22.5], "item_deg": item_deg, "jitter_deg": 0.45}
    keys = {"answer_keys": {"f": "present", "j": "absent"}, "absent_share": 0.5, "feedback": True}
    protocol = {
        "factors": {"set_size": {"varies": "trials", "sets": "search.array.size", "levels": [3, 6, 12, 18]}},
        "blocks": [{"task": "search", "trials": 400, "times": 10, "cross": ["set_size"]}],
        "search": BY_KEYS | keys | {"array": array | {"kinds": kinds}},
    }
    return Design("wolfe2010", protocol)


def _hughes() -> Design:
    either_way = {"shape": "semicircle", "rotation": {"any_of": [90, 270]}}
    in_colour = {name: either_way | {"colour": colour} for name, colour in _COLOURS.items()}
    in_colour |= {
        f"{name} {shape}": look | {"colour": colour}
        for name, colour in _COLOURS.items()
        for shape, look in _SHAPES.items()
    }

    def displays(others: dict[str, Any], n_alone: int) -> dict[str, Any]:
        levels = {
            f"{name} {size}": with_kinds({"other": other}, size=size)
            for name, other in others.items()
            for size in (2, 5, 10, 20, 32)
        }
        weights = dict.fromkeys(levels, 1) | {"none 1": n_alone}
        return by_trial(
            levels | {"none 1": with_kinds({"other": {"shape": "disc", "count": 0}}, size=1)}, weights=weights
        )

    coloured = {
        "task": "search",
        "trials": 320,
        "cross": ["coloured", "side"],
        "set": with_kinds({"target": {"colour": "red"}}),
    }
    array = {
        "placement": "ring",
        "radius_deg": RING_RADII_DEG,
        "ring_places": 12,
        "item_deg": 1.15,
    }
    keys = {"answer_keys": {"left": "left", "right": "right"}, "time_limit_s": 5}
    protocol = {
        "factors": {
            "coloured": displays(in_colour, 4),
            "white": displays(_SHAPES, 1),
            "side": by_trial(
                {"left": answering("left", rotation=270), "right": answering("right", rotation=90)}
            ),
        },
        "blocks": [
            coloured,
            coloured,
            {"task": "search", "trials": 320, "cross": ["white", "side"]},
            coloured,
            coloured,
        ],
        "block_order": "fixed",
        "search": BY_KEYS | keys | {"array": array | {"kinds": {"target": {"shape": "semicircle"}}}},
    }
    return Design("hughes2024tcs", protocol)


def _zhang() -> Design:
    line = {"shape": "bar", "colour": "grey", "size_deg": 1.5, "width_deg": 0.3}
    other = {"outline": True, "inside": line | {"rotation": {"any_of": [0, 90]}}}
    circle, diamond = {"shape": "disc", "size_deg": 2}, {"shape": "diamond", "size_deg": 2.5}
    red, green = {"colour": [196, 0, 0]}, {"colour": [0, 196, 0]}
    usual = {"places": [USUAL_PLACE]}
    elsewhere = {"places": [place for place in range(1, 9) if place != USUAL_PLACE]}
    places = {
        "usual": (52, {"odd": usual, "target": elsewhere}),
        "rare": (22, {"odd": elsewhere, "target": elsewhere}),
        "rare with target at usual": (6, {"odd": elsewhere, "target": usual}),
        "none": (31, {"odd": {"count": 0}, "target": elsewhere}),
        "none with target at usual": (9, {"odd": {"count": 0}, "target": usual}),
    }
    factors = {
        "singleton": by_trial(
            {name: with_kinds(kinds) for name, (_, kinds) in places.items()},
            weights={name: weight for name, (weight, _) in places.items()},
        ),
        "odd_shape": by_trial(
            {
                "circle": with_kinds({"target": circle, "other": diamond, "odd": diamond}),
                "diamond": with_kinds({"target": diamond, "other": circle, "odd": circle}),
            }
        ),
        "ink": by_trial(
            {
                "red": with_kinds({"target": red, "other": red, "odd": green}),
                "green": with_kinds({"target": green, "other": green, "odd": red}),
            }
        ),
        "line": by_trial(
            {"upright": answering("upright"), "level": answering("level", inside={"rotation": 90})}
        ),
    }
    kinds = {"target": {"outline": True, "inside": line}, "other": other, "odd": other | {"count": 1}}
    array = {
        "size": 8,
        "placement": "ring",
        "radius_deg": 4,
        "item_deg": 2,
        "places_turn": True,
        "kinds": kinds,
    }
    protocol = {
        "factors": factors,
        "blocks": [{"task": "search", "trials": 1500, "times": 2, "cross": list(factors)}],
        "search": BY_KEYS | {"answer_keys": {"up": "upright", "left": "level"}, "array": array},
    }
    return Design("zhang2019", protocol)


def _ng() -> Design:
    def recurring(name: str, keep: str) -> dict[str, Any]:
        return {"search": {"array": {"recurs": {"name": name, "arrays": 12, "keep": keep}}}}

    letter = {"colour": "red", "width_deg": 0.1}
    kinds = {
        "target": letter | {"shape": "T"},
        "other": letter | {"shape": "L", "rotation": {"any_of": [0, 90, 180, 270]}},
    }
    array = {
        "rows": 6,
        "columns": 6,
        "area_deg": [29.2, 22],
        "item_deg": 0.67,
        "jitter_deg": 0.67,
        "kinds": kinds,
    }
    factors = {
        "context": by_trial({"old": recurring("old", "layout"), "new": recurring("new", "target_place")}),
        "set_size": {"varies": "trials", "sets": "search.array.size", "levels": [4, 8]},
        "side": by_trial({"left": answering("left", rotation=90), "right": answering("right", rotation=270)}),
    }
    protocol = {
        "factors": factors,
        "blocks": [{"task": "search", "trials": 24, "times": 25, "cross": list(factors)}],
        "search": BY_KEYS
        | {"answer_keys": {"left": "left", "right": "right"}, "time_limit_s": 5, "array": array},
    }
    return Design("ng2019", protocol)


def _bar(colour: str, rotation: int = 0) -> dict[str, Any]:
    return {"shape": "bar", "colour": colour, "width_deg": 1, "rotation": rotation}


DESIGNS = {
    "feature": _wolfe({"target": _bar("red"), "green": _bar("lime")}, 3.5),
    "conjunction": _wolfe({"target": _bar("red"), "green": _bar("lime"), "level": _bar("red", 90)}, 3.5),
    "2v5": _wolfe({"target": {"picture": "two.png"}, "five": {"picture": "five.png"}}, 2.7),
    "hughes2024tcs": _hughes(),
    "zhang2019": _zhang(),
    "ng2019": _ng(),
}
STUDIES = tuple(dict.fromkeys(design.study for design in DESIGNS.values()))
