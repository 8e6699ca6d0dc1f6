"""The search study's mixed models, refitted, and how well an agent's maps account for the searches."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gazeforage.experiment.analysis.evaluate import Evaluation, evaluate
from gazeforage.experiment.analysis.figures import charts
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.parts import (
    TARGET_COLOURS,
    Chart,
    Notice,
    Table,
    TableCell,
    number,
)
from gazeforage.experiment.analysis.own_people import names_in_study
from gazeforage.experiment.analysis.selection import across_participants, rows_of
from gazeforage.experiment.analysis.tasks.search import published
from gazeforage.experiment.analysis.tasks.search.finding import CLASSES, SLIP, search_trials
from gazeforage.experiment.analysis.tasks.search.maps import map_features
from gazeforage.experiment.analysis.tasks.search.mixed import MIN_LEVELS, mixed_model, model_jobs
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.stimuli.errors import GazeforageError

MOST_FITTED = 100
_POSITIONS = 6


def model_parts(
    cohorts: Sequence[Cohort], agent: str | None, *, is_theirs: bool
) -> Iterator[Chart | Table | Notice]:
    """With an `agent`, the first cohort's searches are also followed by it."""
    columns, faults = [], {}
    for cohort in cohorts:
        tables, features, predictions = cohort.first(MOST_FITTED), None, None
        if agent is not None and cohort is cohorts[0]:
            study = study_as_run(cohort.setups[0].session)
            for setup in cohort.setups[1:]:  # they too must have seen these very scenes
                own = tables.trials["participant"].isin(setup.participants)
                names_in_study(setup.session, study, tables.trials.loc[own, "scene"].dropna())
            evaluation = evaluate(study, agent, tables)
            features, predictions = map_features(study, tables, agent), evaluation.scores
            yield _predictions(cohort, evaluation)
        fits, jobs = {}, model_jobs(tables, features, predictions)
        if cohort.measured(search_trials)[["participant", "scene"]].nunique().min() < MIN_LEVELS:
            faults[cohort.label], jobs = f"They need {MIN_LEVELS} participants and {MIN_LEVELS} scenes.", {}
        for name, (rows, formula) in jobs.items():
            try:
                fits[name] = mixed_model(rows, formula).effects["t"]
            except GazeforageError as error:
                faults.setdefault(cohort.label, str(error))
        columns.append(fits)
    if any(columns):
        yield _effects(cohorts, columns, is_theirs)
    for label, fault in faults.items():
        yield Notice(f"{label}: not all of the mixed models could be fitted. {fault}")


def _effects(cohorts: Sequence[Cohort], columns: Sequence[dict[str, pd.Series]], is_theirs: bool) -> Table:
    rows = []
    for effect in published.EFFECTS:
        if any(effect.model in fits for fits in columns):
            refits = [fits[effect.model][effect.term] if effect.model in fits else None for fits in columns]
            cells = [
                number(t, 2)
                if t is None or not is_theirs or effect.reproduced_by(t)
                else TableCell(f"≠ {number(t, 2)}", "warn")
                for t in refits
            ]
            unprinted = "significant" if effect.sign else "not significant"
            rows.append([effect.label, *cells, unprinted if pd.isna(effect.t) else number(effect.t, 2)])
    caption = (
        f"t values, with crossed intercepts for participant and scene, for up to {MOST_FITTED} participants."
    )
    header = ["Effect", *(cohort.label for cohort in cohorts)]
    if is_theirs:
        header.append(charts.PUBLISHED)
        caption += " ≠ marks a verdict at |t| > 1.96 that is not the paper's; t grows with the sample, "
        caption += "and the paper had 57."
    return Table("Mixed models", caption, header, [row[: len(header)] for row in rows])


def _predictions(cohort: Cohort, evaluation: Evaluation) -> Chart:
    axes = charts.panels(3, wide=True, share_y=False)
    steps = rows_of(evaluation.scores, cohort.measured(search_trials), "trial_class")
    steps = steps[steps["before_click"] <= _POSITIONS]
    for ax, score in zip(axes, ("auc", "nss", "ll"), strict=True):
        summary = across_participants(steps, ["trial_class", "before_click"], score)
        for name, colour in zip(CLASSES, TARGET_COLOURS, strict=True):
            own = summary[summary["trial_class"] == name]
            if name != SLIP and len(own):
                errors = own["ci95"].where(own["n_participants"] > 2)
                ax.errorbar(-own["before_click"], own[score], errors, fmt="o-", color=colour, label=name)
        ax.set_xticks(range(-_POSITIONS, 1), [*map(number, range(-_POSITIONS, 0)), "click"])
        ax.set_title(score.upper())
    informed = ", which is oracle-informed," if evaluation.oracle_informed else ""
    caption = (
        f"{evaluation.agent}{informed} followed each search and was scored on where gaze or the click went "
        "next."
    )
    title = f"{cohort.label}: how well the model predicts each step"
    return charts.finish(axes, title, caption, x="Fixations before the click")
