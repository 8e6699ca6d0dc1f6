import pytest

from gazeforage.experiment.analysis import measures
from gazeforage.experiment.analysis.tasks.search.mixed import model_trials
from gazeforage.stimuli.errors import GazeforageError

pytestmark = pytest.mark.slow

# lme4 1.1.31 on the same trials: lmer(log_radius ~ budget * found + (1 | participant) + (1 | scene)).
LME4 = {
    "estimate": [3.430446, -0.141225, -0.866503, 0.130229],
    "t": [30.64117, -6.46366, -28.96389, 4.33158],
    "low": [3.2087519, -0.1840920, -0.9265564, 0.0713311],
    "high": [3.6522493, -0.0984176, -0.8066955, 0.1892102],
    "aic": 11794.6424,
    "r2": 0.5130143,
}


@pytest.fixture(scope="module")
def trials(searchers):
    return model_trials(searchers)


def test_a_crossed_model_agrees_with_lme4(trials):
    model = measures.mixed_model(trials, "log_radius ~ budget * found", profile=True)
    for column in ("estimate", "t", "low", "high"):
        assert model.effects[column].tolist() == pytest.approx(LME4[column], rel=1e-4)
    assert (model.aic, model.conditional_r2) == pytest.approx((LME4["aic"], LME4["r2"]), rel=1e-4)


def test_finding_the_target_shrinks_the_error_and_the_circle(searchers):
    models = measures.published_models(searchers)
    assert {model.n for model in models.values()} == {4575}
    for name in ("click_error", "click_to_gaze", "radius_by_found"):
        assert models[name].effects.loc["found", "t"] < -20


@pytest.mark.parametrize(
    ("rows", "formula", "message"),
    [
        ("participant == '01'", "log_radius ~ budget", "5 different values of participant; found 1"),
        ("found", "log_radius ~ found", "2 different values of found; found 1"),
        ("trial > 0", "log_radius ~ budgte", "The closest is budget"),
        ("trial > 0", "log_radius ~ budget + max_saccades", "cannot be fitted"),
    ],
    ids=["one-participant", "constant", "misspelt", "collinear"],
)
def test_a_model_that_cannot_be_fitted_says_why(trials, rows, formula, message):
    with pytest.raises(GazeforageError, match=message):
        measures.mixed_model(trials.query(rows, engine="python"), formula)
