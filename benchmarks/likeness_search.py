"""`nnelm-fitted`, fitted on half of the 38 people, beside the other half."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from effect_rows import effect_rows
from human_foraging import write_study
from interiors import on_its_rig
from memory_scenes import found_within_8, memory_study, people_found_within_8
from msgspec import structs
from search_effects import (
    FITTED,
    KEYS,
    Searches,
    real_searches,
    scene_ease,
    search_effects,
    simulated_searches,
)
from table import Row, above, at_least, at_most, between
from telling_apart import OF_THE_SCENE, by_portraits, by_searches, features, portraits

from gazeforage import experiment
from gazeforage.agents.nnelm.fitted.parameters import SearchParameters
from gazeforage.agents.parameters import read_parameters, write_parameters
from gazeforage.experiment import Study, Tables

AGENTS_A_PERSON = 4
FEW = 5
NO_MAPS, MAPS = "no scene maps", "the first half's scene maps"


class Halves(NamedTuple):
    """The fits see only people of the `first`."""

    study: Study
    paths: Tables
    first: Searches
    second: Searches

    def fit(self, names: Sequence[str], out: Path) -> Path:
        is_theirs = self.paths.trials["participant"].str.lstrip("0").isin(names)
        return experiment.fit(
            self.study, out, scanpaths=replace(self.paths, trials=self.paths.trials[is_theirs])
        )

    def effects(self, searches: Searches) -> pd.DataFrame:
        return search_effects(searches, scene_ease(self.first, searches.trials, without_own=False))


def halves(data_dir: Path, scratch: Path) -> Halves:
    folder = data_dir / "interiors"
    search: dict[str, Any] = {"scenes": str(folder), "saliency": str(folder / "deepgaze")}
    study = write_study(scratch / "interiors", blocks=[{"task": "search", "order": "table"}], search=search)
    everyone = real_searches(folder)
    names = sorted(everyone.trials["participant"].unique(), key=int)
    paths = experiment.read_visions(folder / "human_scanpaths_corrected")
    return Halves(on_its_rig(study.folder), paths, everyone.of(names[::2]), everyone.of(names[1::2]))


def cohort(study: Study, people: Searches, parameters: Path, n_each: int) -> Searches:
    """Each agent gets one person's scenes, in their order, with their budgets and from their first fixations.

    A third of the people's records begin far from the start dot, so a first saccade from there is not theirs.
    """
    starts = people.fixations[people.fixations["position"] == 0].set_index(KEYS)[["x_px", "y_px"]]
    starts = starts.clip(0, pd.Series({"x_px": 1023, "y_px": 767}), axis=1)
    parts = []
    for number, (person, own) in enumerate(people.trials.sort_values("trial").groupby("participant")):
        scenes = tuple(
            structs.replace(
                study.catalogue.scene_named(name),
                max_saccades=int(budget),
                start_px=tuple(starts.loc[person, name].tolist()),
            )
            for name, budget in zip(own["scene"], own["max_saccades"], strict=True)
        )
        theirs = replace(study, catalogue=structs.replace(study.catalogue, scenes=scenes))
        out = parameters.with_name(f"{parameters.stem}-{person}")
        options = {"parameters": str(parameters)}
        experiment.simulate(theirs, "nnelm-fitted", n_each, seed=number, out=out, options=options, jobs=1)
        played = simulated_searches(experiment.read_tables(out))
        parts.append([rows.assign(participant=f"{person} " + rows["participant"]) for rows in played])
    return Searches(*(pd.concat(rows, ignore_index=True) for rows in zip(*parts, strict=True)))


def _by_scene(searches: Searches) -> pd.DataFrame:
    return searches.trials.groupby("scene")[["found", "error", "radius"]].mean()


def held_out_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    people = halves(data_dir, scratch)
    first, second = people.first, people.second
    files = {NO_MAPS: scratch / "plain.json", MAPS: scratch / "maps.json"}
    people.fit(list(first.trials["participant"].unique()), files[MAPS])
    plain = read_parameters(files[MAPS], "search", SearchParameters)[0]
    write_parameters(files[NO_MAPS], {"search": plain}, fitted_to="the first half")
    cohorts = {label: cohort(people.study, second, file, AGENTS_A_PERSON) for label, file in files.items()}
    theirs = people.effects(second)
    evidence = {name: "fitted on others" if name.startswith(FITTED) else "predicted" for name in theirs}
    for label, agents in cohorts.items():
        *effects, inside, _ = effect_rows(theirs, people.effects(agents), evidence, least_inside=18)
        yield from effects if label == NO_MAPS else ()
        yield replace(inside, measure=f"{inside.measure}, with {label}")
    seen = search_effects(first, scene_ease(second, first.trials, without_own=False))
    *_, inside, _ = effect_rows(theirs, seen, evidence, least_inside=0)
    yield replace(inside, measure="… of the first half's own people", criterion=None)
    for label, agents in cohorts.items():
        among_people, ours = (_by_scene(second).corrwith(_by_scene(each)) for each in (first, agents))
        criterion = at_least([0.68, 0.70, 0.60]) if label == MAPS else None
        yield Row(
            f"Correlation over scenes in found / error / radius, with {label}", among_people, ours, criterion
        )
        yield from _classifier_rows(people, agents, label)
    yield from _few_people_rows(people, scratch)


def _classifier_rows(people: Halves, agents: Searches, label: str) -> Iterator[Row]:
    one_search, pooled = by_searches(people.second, agents, people.first)
    yield Row(f"AUC for one search, by gradient boosting, with {label}", None, one_search, at_most(0.78))
    yield Row("… for the mean of a participant's scores", None, pooled, at_most(0.8))
    real, simulated = (portraits(each, people.first) for each in (people.second, agents))
    for name in real:
        measure = f"AUC for a whole participant, by {name}: logistic / forest"
        yield Row(measure, None, by_portraits(real[name], simulated[name]), at_most(0.8))
    if label == NO_MAPS:
        means = (next(iter(each.values())).drop(columns=OF_THE_SCENE) for each in (real, simulated))
        yield Row(
            "… by the 17 means that need no knowledge of a scene", None, by_portraits(*means), at_most(0.8)
        )


def _few_people_rows(people: Halves, scratch: Path) -> Iterator[Row]:
    """Three fits, each to five of the first half. "People" is those five, taken as the forecast."""
    names = sorted(people.first.trials["participant"].unique(), key=int)
    theirs = people.effects(people.second)
    own = features(people.second, people.first).astype(float).groupby(level=0).mean()
    kept = ["found", "mean_duration", "mean_size", "click_time", "radius"]
    results = []
    for start in range(3):
        few = names[start::3][:FEW]
        agents = cohort(people.study, people.second, people.fit(few, scratch / f"few-{start}.json"), 2)
        for forecast in (people.first.of(few), agents):
            means = features(forecast, people.first).astype(float)[kept].mean()
            misses = (people.effects(forecast).mean() - theirs.mean()).abs() / theirs.std()
            by_scene = _by_scene(people.second)["found"].corr(_by_scene(forecast)["found"])
            results.append([*(abs(means - own[kept].mean()) / own[kept].std()), misses.median(), by_scene])
    few_people, ours = np.reshape(results, (3, 2, -1)).mean(0)
    levels = "found / fixation duration / saccade size / click time / radius"
    yield Row(
        f"After a fit to {FEW}: miss of the others' mean {levels}, in their SDs", few_people[:5], ours[:5]
    )
    yield Row("… median miss in the 22 effects, in their SDs", few_people[5], ours[5])
    yield Row("… correlation over scenes in found", few_people[6], ours[6])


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
