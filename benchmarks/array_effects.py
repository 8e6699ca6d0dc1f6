"""Each person's scores in the four studies of search in arrays, named as in the data's `effects.csv`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from array_studies import RING_RADII_DEG, STUDIES
from numpy.typing import NDArray
from scipy import sparse

from gazeforage.experiment import Tables

Array = NDArray[np.float64]
_LIMITS_S = {"feature": 4, "conjunction": 4, "2v5": 8, "hughes2024tcs": 5, "zhang2019": 3, "ng2019": 5}
_QUICKEST_S = 0.2


class Score(NamedTuple):
    """A weighted sum of means over some sets of trials."""

    measure: str
    cell: str
    parts: Sequence[tuple[Any, float]]


def peoples_scores(data_dir: Path) -> pd.DataFrame:
    tables = {study: pd.read_csv(data_dir / "arrays" / study / "effects.csv") for study in STUDIES}
    scores = pd.concat(tables, names=["study"]).reset_index(0).set_index(["study", "measure", "cell"])
    return scores.assign(is_clear=scores["ci_low"] * scores["ci_high"] > 0)


def trials_to_score(design: str, tables: Tables, px_per_deg: float) -> pd.DataFrame:
    """Return the trials, with what each has to do with those before it. zhang2019 needs the layouts."""
    trials = tables.trials.sort_values(["participant", "trial"], ignore_index=True)
    middle = (trials["width_px"] + 1j * trials["height_px"].astype(float)).astype(complex) / 2
    place = trials["target_x_px"].astype(float) + 1j * trials["target_y_px"].astype(float)
    trials["eccentricity_deg"] = abs(place - middle) / px_per_deg

    def repeats(values: pd.Series, earlier: pd.Series | None = None, lag: int = 1) -> pd.Series:
        return values == (values if earlier is None else earlier).groupby(trials["participant"]).shift(lag)

    if "set_size" in trials and design != "ng2019":
        is_present = trials["target_present"].astype(float)
        trials["answer_repeats"] = repeats(is_present)
        trials["lately"] = sum(repeats(is_present, lag=lag).astype(int) for lag in range(2, 8))
    if design == "zhang2019":
        odd = tables.layouts[tables.layouts["kind"] == "odd"]
        odd = trials[["participant", "trial"]].merge(odd, how="left")
        odd_place = odd["x_px"].astype(float) + 1j * odd["y_px"].astype(float)
        at, odd_at = (
            pd.Series(np.angle(each - middle) / (np.pi / 4)).round() % 8 for each in (place, odd_place)
        )
        trials["place_repeats"] = repeats(at)
        trials["at_last_odd"] = repeats(at, odd_at)
        trials["follows_odd"] = odd_at.groupby(trials["participant"]).shift().notna()
        trials["shape_repeats"] = repeats(trials["odd_shape"].astype(object))
        trials["answer_repeats"] = repeats(trials["line"].astype(object))
    return trials


def _cell(measure: str, cell: str, among: Any) -> Score:
    return Score(measure, cell, [(among, 1)])


def _effect(cell: str, slower: Any, quicker: Any) -> Score:
    return Score("effect_ms", cell, [(slower, 1), (quicker, -1)])


def _slope(measure: str, cell: str, cells: Sequence[Any], x: Sequence[float] | Array) -> Score:
    centred = np.array(x) - np.mean(x)
    return Score(measure, cell, list(zip(cells, centred / (centred @ centred), strict=True)))


def _wolfe(task: str, t: pd.DataFrame) -> Iterator[Score]:
    sizes = (3, 6, 12, 18)
    for presence, among in (("present", t["target_present"]), ("absent", ~t["target_present"])):
        cells = [among & (t["n_items"] == size) for size in sizes]
        for size, cell in zip(sizes, cells, strict=True):
            yield _cell("rt_ms", f"{task}/{presence}/{size}", cell)
            yield _cell("error_pct", f"{task}/{presence}/{size}", cell)
        yield _slope("slope_ms_item", f"{task}/{presence}", cells, sizes)
        yield Score("rt_cv", f"{task}/{presence}", [(cell, 1 / len(cells)) for cell in cells])
    yield _effect(f"{task}/practice first - last 1000", t["trial"] <= 1000, t["trial"] > 3000)
    if task == "feature":
        yield _effect("feature/answer switch - repeat", ~t["answer_repeats"], t["answer_repeats"])
        yield _effect("feature/answer rare - common in lags 2-7", t["lately"] < 3, t["lately"] > 3)


def _hughes(t: pd.DataFrame) -> Iterator[Score]:
    sizes = (2, 5, 10, 20, 32)
    kind = t["coloured"].astype(object).fillna(t["white"].astype(object)).str.rsplit(" ", n=1).str[0]
    group = kind.where(~kind.str.contains(" "), "double")
    ring = abs(t["eccentricity_deg"].to_numpy()[:, None] - RING_RADII_DEG).argmin(1)
    for name in sorted(set(kind) - {"none"}):
        cells = [(kind == name) & (t["n_items"] == size) for size in sizes]
        yield _slope("slope_ms_ln_item", name, cells, np.log(sizes))
    for name in sorted(set(group)):
        for size in (1,) if name == "none" else sizes:
            yield _cell("rt_ms", f"{name}/{size}", (group == name) & (t["n_items"] == size))
        yield _cell("error_pct", name, group == name)
        yield _effect(
            f"{name}/outer - inner ring", (group == name) & (ring == 2), (group == name) & (ring == 0)
        )
    yield _effect(
        "practice first - last 400",
        (group == "double") & (t["trial"] <= 400),
        (group == "double") & (t["trial"] > 1200),
    )
    yield _cell("rt_cv", "double", group == "double")


def _zhang(t: pd.DataFrame) -> Iterator[Score]:
    counts = (t["trial"] - 1) % 1500 >= 60
    none, rare, usual = (counts & t["singleton"].str.startswith(name) for name in ("none", "rare", "usual"))
    for session, among in (("s1", t["trial"] <= 1500), ("s2", t["trial"] > 1500)):
        for name, cell in (("none", none), ("rare place", rare), ("usual place", usual)):
            yield _cell("rt_ms", f"{session}/{name}", among & cell)
            yield _cell("error_pct", f"{session}/{name}", among & cell)
    yield _effect("capture, rare place", rare, none)
    yield _effect("capture, usual place", usual, none)
    yield _effect("rare - usual place", rare, usual)
    at_usual = t["singleton"].str.endswith("at usual")
    yield _effect("target at usual distractor place - elsewhere", none & at_usual, none & ~at_usual)
    for name in ("shape", "place", "answer"):
        yield _effect(
            f"{name} switch - repeat", counts & ~t[f"{name}_repeats"], counts & t[f"{name}_repeats"]
        )
    after_odd = none & t["follows_odd"]
    yield _effect(
        "target at last distractor place - elsewhere",
        after_odd & t["at_last_odd"],
        after_odd & ~t["at_last_odd"],
    )
    yield _cell("rt_cv", "all", counts)


def _ng(t: pd.DataFrame) -> Iterator[Score]:
    epoch = (t["trial"] - 1) // 120 + 1
    new, old = t["context"] == "new", t["context"] == "old"
    of_size = {size: t["n_items"] == size for size in (4, 8)}
    for size, among in of_size.items():
        for name, context in (("new", new), ("old", old)):
            for number in range(1, 6):
                yield _cell("rt_ms", f"{size}/{name}/{number}", among & context & (epoch == number))
        yield _cell("error_pct", str(size), among)
        yield _cell("rt_cv", str(size), among)
        yield _effect(f"new - old, epochs 3-5/{size}", among & new & (epoch >= 3), among & old & (epoch >= 3))
    for name, context in (("new", new), ("old", old)):
        yield _slope("slope_ms_item", name, [context & among for among in of_size.values()], list(of_size))
    yield _effect("practice epoch 1 - 5, new", new & (epoch == 1), new & (epoch == 5))


class Scoring:
    """The scores of one design, for any response times that its trials are given."""

    def __init__(self, design: str, trials: pd.DataFrame) -> None:
        own = {"hughes2024tcs": _hughes, "zhang2019": _zhang, "ng2019": _ng}
        scores = list(own[design](trials) if design in own else _wolfe(design, trials))
        self.index = pd.MultiIndex.from_tuples([score[:2] for score in scores], names=["measure", "cell"])
        self._limit_s = _LIMITS_S[design]
        person, names = pd.factorize(trials["participant"])
        self._n_people = len(names)
        parts = [(row, among, weight) for row, score in enumerate(scores) for among, weight in score.parts]
        part, trial = np.nonzero([np.asarray(among, dtype=bool) for _, among, _ in parts])
        shape = (len(parts) * len(names), len(trials))
        self._members = sparse.csr_array(
            (np.ones(len(part)), (part * len(names) + person[trial], trial)), shape
        )
        self._weights = sparse.csr_array(
            ([weight for *_, weight in parts], ([row for row, *_ in parts], range(len(parts))))
        )
        self._measures = np.array([scores[row].measure for row, *_ in parts])[:, None]

    @np.errstate(divide="ignore", invalid="ignore")
    def __call__(
        self, time_s: Array, is_correct: NDArray[np.bool_], variance_s2: Array | float = 0.0
    ) -> Array:
        """Return scores × people. `variance_s2` is that of any noise which was left out of the times."""
        counts = (time_s >= _QUICKEST_S) & (time_s <= self._limit_s)
        is_right = counts & is_correct
        right_s = np.where(is_right, time_s, 0)
        columns = np.column_stack([counts, is_right, right_s, right_s**2 + is_right * variance_s2])
        n_trials, n_right, total_s, squares = (self._members @ columns).T.reshape(4, -1, self._n_people)
        mean_s = total_s / n_right
        by_measure = {
            "error_pct": 100 * (1 - n_right / n_trials),
            "rt_cv": np.sqrt((squares / n_right - mean_s**2).clip(min=0)) / mean_s,
        }
        values = np.select(
            [self._measures == name for name in by_measure], list(by_measure.values()), 1000 * mean_s
        )
        return np.asarray(self._weights @ values)

    def of_trials(self, trials: pd.DataFrame) -> Array:
        return self(
            trials["answer_time_s"].to_numpy(float, na_value=0),
            trials["correct"].to_numpy(bool, na_value=False),
        )
