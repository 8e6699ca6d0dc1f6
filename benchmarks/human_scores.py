"""The two studies' human data through our readers and measures, beside the published values."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from foraging_runs import foraging_study, play
from interiors import interiors_study
from references import entropyhub_entropies, ripser_bars
from table import Criterion, Row, at_most, main, within

from gazeforage import experiment
from gazeforage.experiment import Study, Tables, measures
from gazeforage.experiment.analysis.decision_maps import load_player
from gazeforage.experiment.analysis.tasks.foraging import published as foraging_paper
from gazeforage.experiment.analysis.tasks.foraging.read_wang import read_saccade_sizes_deg
from gazeforage.experiment.analysis.tasks.search import published as search_paper
from gazeforage.experiment.analysis.tasks.search.finding import DISTANCES
from gazeforage.experiment.analysis.tasks.search.multimatch import MULTIMATCH
from gazeforage.experiment.analysis.tasks.search.paths import follow

CONDITIONS = list(foraging_paper.FORAGING_CONDITIONS)
NOT_IN_CLICK_COUNTS = ["6", "11"]
CHANCE_REWARD = (2.75, 0.98, 0.84)
# The paper's rules applied to the 38 searchers whom we have, by the notes that come with the data.
CLASS_COUNTS, RADIUS_RHO, FOUND = (2260, 274, 963, 1352), (0.588, 0.463), (0.092, 0.334, 0.600, 0.670)
MAPS_CHECKED = 20


def rows(data_dir: Path) -> Iterator[Row]:
    yield from _foraging(data_dir / "foraging-human")
    searchers = experiment.read_visions(data_dir / "interiors")
    yield from _search(searchers)
    with tempfile.TemporaryDirectory() as scratch:
        study = interiors_study(data_dir, Path(scratch))
        yield from _against_libraries(study, searchers)
        yield from _mixed_models(study, searchers, data_dir / "interiors" / "center_bias_24x32.csv")


def _foraging(folder: Path) -> Iterator[Row]:
    people = experiment.read_foraging_clicks(folder)
    scores = measures.norm_scores(people).set_index("condition").loc[CONDITIONS, "norm_score"]
    known = [100 * foraging_paper.NORM_SCORE[name] for name in CONDITIONS]
    yield Row(f"Norm.Score, {' / '.join(CONDITIONS)}, %", known, 100 * scores, within(0.05), 1)
    eleven = replace(people, trials=people.trials[~people.trials["participant"].isin(NOT_IN_CLICK_COUNTS)])
    ratios = measures.click_bias_ratios(eleven).set_index("condition")["click_bias_ratio"]
    for name in CONDITIONS:
        label = f"Click bias ratio, {name}, T1 to T4 (the published 11 people)"
        yield Row(label, foraging_paper.CLICK_BIAS[name], ratios[name], within(0.02))
    slope_s = measures.trial_time_fits(people).set_index("condition").loc["all", "slope_s"]
    yield Row("Seconds per click", foraging_paper.SECONDS_PER_CLICK, slope_s, within(0.0005), 3)
    mean_deg = read_saccade_sizes_deg(folder).mean()
    yield Row(
        "Mean of the released saccade sizes, degrees",
        foraging_paper.SACCADE_MEAN_DEG,
        mean_deg,
        within(0.005),
    )
    with foraging_study() as study:
        chance = play(study, "chance", 60, layouts=True)
    reward = measures.reward_near_fixation(chance).set_index("condition").loc[CONDITIONS, "reward"]
    yield Row("Reward within 1.5°, of `chance` (people's fixations were not released)", CHANCE_REWARD, reward)


def _search(people: Tables) -> Iterator[Row]:
    found = measures.found_by_budget(people)["found"]
    yield Row("Found at 2 / 4 / 8 / 12 saccades (known for these 38)", FOUND, found, within(0.0005), 3)
    counts = measures.trial_classes(people)["n"]
    yield Row("Trials in the four classes (known for these 38)", CLASS_COUNTS, counts, within(0), 0)
    rho = measures.radius_correlations(people).set_index("trial_class")[list(DISTANCES)]
    label = "Spearman of the radius with the click's distance to the target / to the last fixation"
    yield Row(f"{label} (known for these 38)", RADIUS_RHO, rho.loc["all"], within(0.0005), 3)
    for name, known in search_paper.RADIUS_RHO.items():
        yield Row(f"… against the paper's 57, {name}", known, rho.loc[name])
    scores = measures.multimatch_scores(people)[list(MULTIMATCH)].mean()
    yield Row(
        f"MultiMatch among people, {' / '.join(MULTIMATCH)}", search_paper.MULTIMATCH, scores, within(0.01), 3
    )


def _against_libraries(study: Study, people: Tables) -> Iterator[Row]:
    followed = follow(study, people, load_player("nnelm", study, "search", "cpu", None))
    entropy_gaps, bar_gaps = [], []
    for trial in islice(followed, MAPS_CHECKED):
        last = trial.maps[-1]
        ours, theirs = measures.entropies(last), entropyhub_entropies(last)
        entropy_gaps += [abs(ours[name] / value - 1) for name, value in theirs.items()]
        bars, known = measures.persistence_bars(last), ripser_bars(last)
        bar_gaps.append(np.abs(bars / known - 1).max() if len(bars) == len(known) else math.inf)
    for label, gaps in (
        ("Five entropies against EntropyHub and SciPy", entropy_gaps),
        ("Persistence bars against ripser", bar_gaps),
    ):
        label = f"{label}, {MAPS_CHECKED} decision maps: largest relative difference, per million"
        yield Row(label, None, 1e6 * np.max(gaps), at_most(0.001), 6)


def _mixed_models(study: Study, people: Tables, baseline: Path) -> Iterator[Row]:
    models = measures.published_models(
        people,
        features=measures.map_features(study, people),
        predictions=experiment.evaluate(study, "nnelm", people, baseline=baseline).scores,
    )
    for effect in search_paper.EFFECTS:
        criterion = Criterion(
            {1: "t > 1.96", -1: "t < -1.96", 0: "not significant"}[effect.verdict],
            lambda ours, _, effect=effect: effect.reproduced_by(float(ours)),
            "reproduced",
        )
        t = models[effect.model].effects.loc[effect.term, "t"]
        yield Row(f"t, {effect.label}", None if math.isnan(effect.t) else effect.t, t, criterion)


if __name__ == "__main__":
    main(rows)
