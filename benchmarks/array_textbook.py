"""Effects that the literature agrees on. No fit saw these designs, but the assumed parameters did."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from array_studies import BY_KEYS, answering, by_trial, with_kinds, write_array_study

from gazeforage.agents.guided.parameters import SearchHabits
from gazeforage.experiment.fitting.arrays import TypicalCohort

_GRID = {"rows": 6, "columns": 6, "area_deg": [18, 18], "item_deg": 1.2, "jitter_deg": 0.4, "size": 16}
_RING = {"placement": "ring", "radius_deg": 5, "item_deg": 1.8, "size": 8}
_DETECT = BY_KEYS | {"answer_keys": {"f": "present", "j": "absent"}, "absent_share": 0.5}
_REPORT = BY_KEYS | {"answer_keys": {"left": "left", "right": "right"}}
_LINE = {"shape": "bar", "colour": "grey", "size_deg": 0.9, "rotation": {"any_of": [-45, 45]}}
_LINE_SIDE = by_trial(
    {
        "left": answering("left", inside={"rotation": -45}),
        "right": answering("right", inside={"rotation": 45}),
    }
)
_T_SIDE = by_trial({"left": answering("left", rotation=90), "right": answering("right", rotation=270)})
_T_AMONG_LS = {"target": {"shape": "T"}, "other": {"shape": "L", "rotation": {"any_of": [0, 90, 180, 270]}}}


class Contrast(NamedTuple):
    """`measure` is higher at the level `more` of the factor `contrast` than at `less`."""

    protocol: dict[str, Any]
    measure: Callable[[pd.DataFrame], pd.Series]
    unit: str


def _time_ms(trials: pd.DataFrame) -> pd.Series:
    return 1000 * trials["answer_time_s"].where(trials["correct"] & trials["target_present"])


def _misses_pct(trials: pd.DataFrame) -> pd.Series:
    return 100 * (1 - trials["correct"].astype(float)).where(trials["target_present"])


def _first_looks_pct(trials: pd.DataFrame) -> pd.Series:
    return 100 * (trials["first_saccade_to"] == "odd").astype(float)


def _design(
    less: dict[str, Any],
    more: dict[str, Any],
    search: dict[str, Any],
    array: dict[str, Any],
    *,
    varies: str = "blocks",
    side: dict[str, Any] | None = None,
    weights: tuple[int, int] | None = None,
) -> dict[str, Any]:
    contrast: dict[str, Any] = {"varies": varies, "levels": {"less": less, "more": more}}
    if weights:
        contrast["weights"] = dict(zip(("less", "more"), weights, strict=True))
    factors = {"contrast": contrast} | ({"side": side} if side else {})
    block = {"task": "search", "trials": 80 if varies == "blocks" else 160, "cross": list(factors)}
    return {"factors": factors, "blocks": [block], "search": search | {"array": array}}


def _harder(easy: tuple[Any, Any], hard: tuple[Any, Any]) -> Contrast:
    less, more = (with_kinds({"target": target, "other": other}) for target, other in (easy, hard))
    return Contrast(_design(less, more, _DETECT, _GRID), _time_ms, "ms")


def _bar(*rotations: int) -> dict[str, Any]:
    return {"shape": "bar", "rotation": {"any_of": rotations} if rotations[1:] else rotations[0]}


def _shape(shape: Any, colour: Any = "lime", **more: Any) -> dict[str, Any]:
    return {"shape": shape, "colour": colour, "outline": True, "inside": _LINE, **more}


def _singleton(other: Any, measure: Callable[[pd.DataFrame], pd.Series], unit: str) -> Contrast:
    kinds = {"target": _shape("diamond"), "other": _shape(other), "odd": _shape("disc", count=1)}
    red = with_kinds({"odd": {"colour": "red"}})
    return Contrast(
        _design({}, red, _REPORT, _RING | {"kinds": kinds}, varies="trials", side=_LINE_SIDE), measure, unit
    )


def _searching(**settings: Any) -> dict[str, Any]:
    return {"search": settings}


def _priming() -> Contrast:
    colours = {
        "red": with_kinds({"target": {"colour": "red"}, "other": {"colour": "lime"}}),
        "green": with_kinds({"target": {"colour": "lime"}, "other": {"colour": "red"}}),
    }
    factors = {"ink": by_trial(colours), "contrast": {"repeats": "ink"}, "side": _LINE_SIDE}
    array = _RING | {"kinds": {"target": _shape("disc"), "other": _shape("disc")}}
    block = {"task": "search", "trials": 160, "cross": ["ink", "side"]}
    return Contrast(
        {"factors": factors, "blocks": [block], "search": _REPORT | {"array": array}}, _time_ms, "ms"
    )


def _probability_cueing() -> Contrast:
    rich = [place for place in range(1, 19) if (place - 1) % 6 < 3]
    less, more = (
        with_kinds({"target": {"places": places}}) for places in (rich, sorted({*range(1, 37)} - {*rich}))
    )
    array = _GRID | {"size": 12, "kinds": _T_AMONG_LS}
    return Contrast(
        _design(less, more, _REPORT, array, varies="trials", side=_T_SIDE, weights=(1, 1)), _time_ms, "ms"
    )


def _value() -> Contrast:
    less, more = (
        {"search": {"points": {"right": points}, "array": {"kinds": {"target": {"colour": colour}}}}}
        for colour, points in (("red", 10), ("lime", 1))
    )
    others = {"any_of": ["blue", "cyan", "yellow", "white", "magenta"]}
    array = _RING | {"kinds": {"target": _shape("disc"), "other": _shape("disc", others)}}
    return Contrast(_design(less, more, _REPORT, array, varies="trials", side=_LINE_SIDE), _time_ms, "ms")


def _preview() -> Contrast:
    kinds = {
        "target": {"text": "H", "colour": "blue"},
        "new": {"text": "A", "colour": "blue"},
        "old": {"text": "H", "colour": "green", "count": 8},
    }
    early = with_kinds({"target": {"visible": False}, "new": {"visible": False}})
    early["search"]["changes"] = [
        {"when": {"time_s": 1}, "kinds": ["target", "new"], "set": {"visible": True}}
    ]
    return Contrast(_design(early, {}, _DETECT, _GRID | {"kinds": kinds}), _time_ms, "ms")


_RING_SHAPE = {"shape": "disc", "outline": True, "width_deg": 0.24}
_LETTERS = _GRID | {"kinds": _T_AMONG_LS}
CONTRASTS = {
    "A ring among Cs, against a C among rings": _harder(
        ({"shape": "C"}, _RING_SHAPE), (_RING_SHAPE, {"shape": "C"})
    ),
    "Upright among tilted, against the reverse": _harder((_bar(18), _bar(0)), (_bar(0), _bar(18))),
    "Distractors of a near colour, against a far one": _harder(
        ({"shape": "disc", "colour": "red"}, {"shape": "disc", "colour": "blue"}),
        ({"shape": "disc", "colour": "red"}, {"shape": "disc", "colour": [255, 60, 0]}),
    ),
    "Mixed distractors, against uniform ones": _harder((_bar(0), _bar(20)), (_bar(0), _bar(-20, 20))),
    "A target's colour switches, against repeats": _priming(),
    "A singleton of a fixed colour, against none": _singleton("disc", _time_ms, "ms"),
    "… first saccades to its place": _singleton("disc", _first_looks_pct, "%"),
    "A target outside its usual quadrant, against inside": _probability_cueing(),
    "A target worth 1 point, against 10": _value(),
    "Misses at a prevalence of 5 %, against 50 %": Contrast(
        _design({}, _searching(absent_share=0.95), _DETECT, _LETTERS)
        | {"blocks": [{"task": "search", "trials": 300, "cross": ["contrast"]}]},
        _misses_pct,
        "%",
    ),
    "All items at once, against half of them first": _preview(),
    "Eight pictures in memory, against one": Contrast(
        _design(
            _searching(memory_set=1),
            _searching(memory_set=8),
            _DETECT | {"learn": "show"},
            _GRID | {"size": 8, "item_deg": 2},
        ),
        _time_ms,
        "ms",
    ),
    "Misses after 0.1 s and a mask, against 0.6 s": Contrast(
        _design(
            _searching(show_s=0.6),
            _searching(show_s=0.1),
            _DETECT | {"mask_s": 0.1},
            _RING | {"kinds": _T_AMONG_LS},
        ),
        _misses_pct,
        "%",
    ),
}


def means_of(contrast: Contrast, scratch: Path, habits: SearchHabits, n_people: int) -> tuple[float, float]:
    """Return the measure where it should be less, and where it should be more."""
    trials = TypicalCohort(write_array_study(scratch, contrast.protocol), n_people).play(habits).trials
    level = trials["contrast"].replace({"repeat": "less", "switch": "more"})
    means = contrast.measure(trials).astype(float).groupby(level).mean()
    return means["less"], means["more"]
