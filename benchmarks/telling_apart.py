"""Classifiers that try to tell simulated searchers from people. An AUC of 0.5 means that they cannot."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from search_effects import KEYS, Searches, scene_ease, search_effects, steps
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

OF_THE_SCENE = ["agreement", "click_agreement"]
"""The features that only knowledge of each scene can match."""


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


def _scores(classifier: object, real: pd.DataFrame, simulated: pd.DataFrame) -> pd.DataFrame:
    """Return each row's score from a classifier that has met neither that person nor their stand-ins."""
    both = pd.concat([real, simulated]).astype(float)
    who = both.index.get_level_values(0)
    is_real = np.arange(len(both)) < len(real)
    folds = {"groups": who.str.split().str[0], "cv": GroupKFold(5)}
    scores = cross_val_predict(classifier, both, is_real, method="predict_proba", **folds)
    return pd.DataFrame({"is_real": is_real, "score": scores[:, 1]}, who)


def by_searches(people: Searches, agents: Searches, others: Searches) -> tuple[float, float]:
    """Return the AUC of gradient boosting for one search, and for the mean of a participant's scores."""
    one_each = agents.of([name for name in agents.trials["participant"].unique() if name.endswith("0001")])
    classifier = HistGradientBoostingClassifier(random_state=0)
    scores = _scores(classifier, features(people, others), features(one_each, others))
    pooled = scores.groupby(level=0).mean()
    return roc_auc_score(scores["is_real"], scores["score"]), roc_auc_score(
        pooled["is_real"], pooled["score"]
    )


def portraits(searches: Searches, others: Searches) -> dict[str, pd.DataFrame]:
    """Return three descriptions of each participant, by their names."""
    own = features(searches, others).astype(float).groupby(level=0)
    effects = search_effects(searches, scene_ease(others, searches.trials, without_own=False))
    return {
        "their 19 means": own.mean(),
        "their 22 effects": effects,
        "all those, and 19 SDs": pd.concat([own.mean(), own.std().add_prefix("SD of "), effects], axis=1),
    }


def by_portraits(real: pd.DataFrame, simulated: pd.DataFrame) -> list[float]:
    """Return the AUCs of a logistic regression and of a random forest, for a whole participant."""
    usual = pd.concat([real, simulated]).mean()
    classifiers = (
        make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=500)),
        RandomForestClassifier(200, class_weight="balanced", random_state=0),
    )
    scores = (_scores(each, real.fillna(usual), simulated.fillna(usual)) for each in classifiers)
    return [roc_auc_score(each["is_real"], each["score"]) for each in scores]
