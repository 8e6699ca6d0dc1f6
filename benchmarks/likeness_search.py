"""`nnelm-fitted`, fitted on half of the 38 people, beside the other half."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from effect_rows import effect_rows
from human_foraging import write_study
from memory_scenes import found_within_8, memory_study, people_found_within_8
from msgspec import structs
from scipy.ndimage import gaussian_filter
from search_effects import (
    FITTED,
    KEYS,
    Searches,
    real_searches,
    scene_ease,
    search_effects,
    simulated_searches,
    steps,
)
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from table import Row, above, at_least, at_most, between

from gazeforage import experiment
from gazeforage.experiment import Study

AGENTS_A_PERSON = 4


def cohort(study: Study, people: Searches, parameters: Path) -> Searches:
    """Each agent gets one person's scenes, in their order and with their budgets."""
    parts = []
    for number, (person, own) in enumerate(people.trials.sort_values("trial").groupby("participant")):
        scenes = tuple(
            structs.replace(study.catalogue.scene_named(name), max_saccades=int(budget))
            for name, budget in zip(own["scene"], own["max_saccades"], strict=True)
        )
        theirs = replace(study, catalogue=structs.replace(study.catalogue, scenes=scenes))
        out = parameters.with_name(f"{parameters.stem}-{person}")
        options = {"parameters": str(parameters)}
        experiment.simulate(
            theirs, "nnelm-fitted", AGENTS_A_PERSON, seed=number, out=out, options=options, jobs=1
        )
        played = simulated_searches(experiment.read_tables(out))
        parts.append([rows.assign(participant=f"{person} " + rows["participant"]) for rows in played])
    return Searches(*(pd.concat(rows, ignore_index=True) for rows in zip(*parts, strict=True)))


def _density(rows: pd.DataFrame, x: str, y: str) -> dict[str, np.ndarray]:
    def of_one(own: pd.DataFrame) -> np.ndarray:
        counts = np.histogram2d(own[y], own[x], (24, 32), ((0, 768), (0, 1024)))[0]
        return np.log(gaussian_filter(counts / max(counts.mean(), 1e-9), 1) + 0.15)

    return {scene: of_one(own) for scene, own in rows.groupby("scene")}


def _at(maps: dict[str, np.ndarray], rows: pd.DataFrame, x: str, y: str) -> list[float]:
    cells = zip(rows["scene"], (rows[y] // 32).clip(0, 23), (rows[x] // 32).clip(0, 31), strict=True)
    return [maps[scene][int(row), int(column)] for scene, row, column in cells]


def features(searches: Searches, others: Searches) -> pd.DataFrame:
    """Return what describes each search, with its agreement with where `others` looked and clicked."""
    path = steps(searches)
    path = path[path["position"] > 0]
    looked = _density(others.fixations[others.fixations["position"] > 0], "x_px", "y_px")
    path = path.assign(agreement=_at(looked, path, "x_px", "y_px"))
    summary = path.groupby(KEYS).agg(
        n_saccades=("size", "size"),
        first_size=("size", "first"),
        last_size=("size", "last"),
        mean_size=("size", "mean"),
        sd_size=("size", "std"),
        mean_duration=("duration", "mean"),
        sd_duration=("duration", "std"),
        first_duration=("duration", "first"),
        turns_back=("turns_back", lambda turns: turns.astype(float).mean()),
        mean_y=("y_px", "mean"),
        sd_x=("x_px", "std"),
        sd_y=("y_px", "std"),
        agreement=("agreement", "mean"),
    )
    click = ("response_x_px", "response_y_px")
    trials = searches.trials.assign(
        click_agreement=_at(_density(others.trials, *click), searches.trials, *click)
    )
    kept = ["budget", "found", "error", "radius", "click_time", "click_agreement"]
    return trials.set_index(KEYS)[kept].join(summary)


def telling_apart(people: Searches, agents: Searches, others: Searches) -> float:
    """Return the AUC on searches of participants whom the classifier has not met."""
    one_each = agents.of([name for name in agents.trials["participant"].unique() if name.endswith("0001")])
    real, simulated = features(people, others), features(one_each, others)
    both = pd.concat([real, simulated])
    is_real = np.arange(len(both)) < len(real)
    person = both.index.get_level_values("participant").str.split().str[0]
    classifier = HistGradientBoostingClassifier(random_state=0)
    scores = cross_val_predict(
        classifier, both, is_real, groups=person, cv=GroupKFold(5), method="predict_proba"
    )
    return roc_auc_score(is_real, scores[:, 1])


def _by_scene(searches: Searches) -> pd.DataFrame:
    return searches.trials.groupby("scene")[["found", "error", "radius"]].mean()


def held_out_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    folder = data_dir / "interiors"
    search: dict[str, Any] = {"scenes": str(folder), "saliency": str(folder / "deepgaze")}
    study = write_study(scratch / "interiors", blocks=[{"task": "search", "order": "table"}], search=search)
    everyone = real_searches(folder)
    names = sorted(everyone.trials["participant"].unique(), key=int)
    first, second = everyone.of(names[::2]), everyone.of(names[1::2])
    paths = experiment.read_visions(folder / "human_scanpaths_corrected")
    is_first = paths.trials["participant"].str.lstrip("0").isin(names[::2])
    seen = replace(paths, trials=paths.trials[is_first])
    theirs = search_effects(second, scene_ease(first, second.trials, without_own=False))
    cohorts = {}
    for label, scene_maps in (("no scene maps", False), ("the first half's scene maps", True)):
        parameters = experiment.fit(
            study, scratch / f"maps-{scene_maps}.json", scanpaths=seen, scene_maps=scene_maps
        )
        agents = cohorts[label] = cohort(study, second, parameters)
        ours = search_effects(agents, scene_ease(first, agents.trials, without_own=False))
        evidence = {name: "fitted on others" if name.startswith(FITTED) else "predicted" for name in ours}
        *effects, inside, _ = effect_rows(theirs, ours, evidence, least_inside=18)
        yield from () if scene_maps else effects
        yield replace(inside, measure=f"{inside.measure}, with {label}")
    for label, agents in cohorts.items():
        has_maps = label != "no scene maps"
        among_people, ours = (_by_scene(second).corrwith(_by_scene(each)) for each in (first, agents))
        criterion = at_least([0.68, 0.70, 0.60]) if has_maps else None
        yield Row(
            f"Correlation over scenes in found / error / radius, with {label}", among_people, ours, criterion
        )
        auc = telling_apart(second, agents, first)
        yield Row(
            f"AUC of gradient boosting against people, with {label}",
            None,
            auc,
            at_most(0.78) if has_maps else None,
        )


def new_design_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    pilot = experiment.simulate(memory_study(data_dir, scratch / "memory"), "nnelm-fitted", 24)
    found = found_within_8(experiment.read_tables(pilot))
    label = "Found within 8 saccades with 1 / 2 / 4 objects, in stand-ins for HSEM (the fall is fitted)"
    yield Row(label, people_found_within_8(data_dir), found)
    study = experiment.init_study(scratch / "hybrid-search", design="hybrid-search")
    trials = experiment.read_tables(experiment.simulate(study, "nnelm-fitted", 40)).trials
    yield Row(
        "`hybrid-search`: right answers, % (assumed)",
        None,
        100 * trials["correct"].mean(),
        between(65, 99),
        1,
    )
    by_answer, by_memory = (trials.groupby(name)["answer_time_s"].mean() for name in ("answer", "memory"))
    yield Row('… seconds to say "present" / "absent"', None, by_answer[["present", "absent"]])
    yield Row("… the difference", None, by_answer["absent"] - by_answer["present"], above(0))
    yield Row("… seconds with 1 / 2 / 4 objects", None, by_memory[["one", "two", "four"]])
    yield Row("… the difference between 4 and 1", None, by_memory["four"] - by_memory["one"], above(0))
