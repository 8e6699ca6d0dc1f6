"""Effects and slopes, against SciPy, R and real people."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from needs import need
from scipy import stats

from gazeforage.experiment import analyse, read_hughes_foraging
from gazeforage.experiment.analysis.effects.drawing import chart_of
from gazeforage.experiment.analysis.figures.charts import chart_style
from gazeforage.stimuli import GazeforageError

NUMBERS = ["f", "df1", "df2", "p", "eta_p2", "estimate", "ci_low", "ci_high"]
ODD_LEVELS = ['a"); stop("run', "=1+1", "NA", "稀 \\n `x` 😀"]
DESIGNS = {
    "within": ([{}] * 9, {"view": ["a", "b", "c"], "if": ["x", "y"]}),
    "mixed": (
        [
            {"age": age, "hand": hand}
            for age, hand in zip("ooooyyyyyyymmmmm", "llrrllrrrrrlllrr", strict=True)
        ],
        {"vué": ODD_LEVELS, "mean": ["x", "y"]},
    ),
    "slope": (
        [{"dose": dose} for dose in (0, 0, 0, 5, 5, 5, 5, 20, 20)],
        {"set_size": [4, 8, 24], "target_present": [False, True]},
    ),
}


def analysed(answers, plan, design, out=None):
    groups, within = DESIGNS[design]
    text = f"measures: answer_time_s\nfactors: {json.dumps([*groups[0], *within], ensure_ascii=False)}"
    return analyse(answers(groups, within), out, plan=plan(text))


def means_of(tables, *by):
    return tables.trials.groupby(["participant", *by])["answer_time_s"].mean()


def test_two_levels_within_people_are_a_paired_t_test(answers, plan):
    tables = answers([{}] * 8, {"view": ["far", "near"]})
    (effect,) = analyse(tables, plan=plan("{measures: answer_time_s, factors: view}")).effects.itertuples()
    means = means_of(tables, "view").unstack()
    t = stats.ttest_rel(means["near"], means["far"])
    assert (effect.f, effect.df1, effect.df2, effect.p) == pytest.approx((t.statistic**2, 1, 7, t.pvalue))
    assert (effect.ci_low, effect.ci_high) == pytest.approx(t.confidence_interval())
    assert effect.difference == "view near minus far"
    assert f"F(1, 7) = {t.statistic**2:.2f}" in effect.sentence


def test_unequal_groups_are_a_one_way_anova(answers, plan):
    tables = answers([{"age": age} for age in "aaabbbbbbcccc"], {"view": ["one"]})
    (effect,) = analyse(tables, plan=plan("{measures: answer_time_s, factors: age}")).effects.itertuples()
    expected = stats.f_oneway(*(own for _, own in means_of(tables, "age").groupby("age")))
    assert (effect.f, effect.p, effect.df1, effect.df2) == pytest.approx((*expected, 2, 10))
    assert np.isnan(effect.estimate)


def test_a_slope_is_the_mean_of_each_persons_line(answers, plan):
    tables = answers([{}] * 7, DESIGNS["slope"][1])
    slopes = analyse(
        tables, plan=plan("{measures: answer_time_s, factors: [set_size, target_present]}")
    ).slopes
    assert list(slopes)[:7] == [
        "measure",
        "factor",
        "target_present",
        "slope",
        "intercept",
        "ci_low",
        "ci_high",
    ]
    means = means_of(tables, "target_present", "set_size").unstack()
    for row, is_present in zip(slopes.itertuples(), (False, True), strict=True):
        own, intercepts = np.polyfit([4, 8, 24], means.xs(is_present, level=1).T, 1)
        assert (row.slope, row.intercept) == pytest.approx((own.mean(), intercepts.mean()))
        assert (row.ci_low, row.ci_high) == pytest.approx(stats.ttest_1samp(own, 0).confidence_interval())


def test_a_figures_bars_are_within_people(answers, plan):
    """With two levels, Morey's interval is that of the paired difference over √2, however people differ."""
    tables = answers([{}] * 8, {"view": ["far", "near"]})
    offsets = 10 * tables.trials["participant"].str[1].astype(int)
    tables = replace(
        tables, trials=tables.trials.assign(answer_time_s=tables.trials["answer_time_s"] + offsets)
    )
    (finding,) = analyse(tables, plan=plan("{measures: answer_time_s, factors: view}")).findings
    with chart_style():
        (ax,) = chart_of(finding).figure.axes
    (low, high), _ = (segment[:, 1] for segment in ax.containers[0].lines[2][0].get_segments())
    (effect,) = finding.effects
    assert high - low == pytest.approx((effect.ci_high - effect.ci_low) / np.sqrt(2))
    assert (low + high) / 2 == pytest.approx(means_of(tables, "view").unstack()["far"].mean())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("View", "Answer time (s)")


def rscript(*arguments):
    need(shutil.which("Rscript"), "R is not installed")
    done = subprocess.run(
        ["Rscript", *map(str, arguments)], capture_output=True, encoding="utf-8", errors="replace"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def from_r(answers, tmp_path_factory):
    """Each design's analysis, and its folder once R has run the script and afex. R is slow to start."""
    root = tmp_path_factory.mktemp("in R")

    def plan(text):
        (root / "plan.yaml").write_text(text, "utf-8")
        return root / "plan.yaml"

    found = {design: analysed(answers, plan, design, root / design) for design in DESIGNS}
    (root / "all.R").write_text(
        """
        commandArgs <- function(...) character()
        for (folder in base::commandArgs(TRUE)) {
          source(file.path(folder, "analysis.R"), chdir = TRUE, local = own <- new.env())
          table <- if (requireNamespace("afex")) own$with_afex(own$first)$anova_table
          if (!is.null(table)) write.csv(table, file.path(folder, "afex.csv"))
        }
        """
    )
    rscript(root / "all.R", *(root / design for design in DESIGNS))
    return {design: (found[design], root / design) for design in DESIGNS}


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_the_r_script_gives_the_same_numbers(from_r, design):
    _, out = from_r[design]
    ours = pd.concat(pd.read_csv(out / f"{name}.csv") for name in ("effects", "slope_effects")).set_index(
        "term"
    )
    theirs = pd.read_csv(out / "effects_r.csv").set_index("term")
    assert sorted(ours.index) == sorted(theirs.index)
    np.testing.assert_allclose(ours[NUMBERS].astype(float), theirs.loc[ours.index, NUMBERS], rtol=1e-8)
    if design == "slope":
        columns = ["slope", "intercept", "ci_low", "ci_high"]
        ours, theirs = (pd.read_csv(out / name)[columns] for name in ("slopes.csv", "slopes_r.csv"))
        np.testing.assert_allclose(ours, theirs, rtol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_effects_agree_with_afex(from_r, design):
    analysis, out = from_r[design]
    need((out / "afex.csv").exists(), "afex is not installed")
    names = analysis.findings[0].crossing.names
    theirs = pd.read_csv(out / "afex.csv", index_col=0)
    theirs.index = [
        ":".join(names[int(each[1:]) - 1] for each in sorted(term.split(":"))) for term in theirs.index
    ]
    ours = analysis.effects.set_index("term")
    assert len(ours) == len(theirs) == 2 ** len(names) - 1
    assert ours["epsilon"].min() < 0.9
    expected = theirs.loc[ours.index, ["F", "num Df", "den Df", "Pr(>F)", "pes"]]
    np.testing.assert_allclose(ours[NUMBERS[:5]], expected, rtol=1e-6)


def test_names_stay_text_and_a_factor_keeps_its_name(answers, plan, tmp_path):
    analysed(answers, plan, "mixed", tmp_path / "out")
    assert (tmp_path / "out" / "analysis.R").read_bytes().isascii()
    cells = pd.read_csv(tmp_path / "out" / "cells.csv", keep_default_na=False)
    assert set(cells["vué"]) == {ODD_LEVELS[0], "'=1+1", *ODD_LEVELS[2:]}
    assert set(cells["mean"]) == {"x", "y"}
    assert cells["gazeforage_mean"].between(1, 4).all()


def test_a_script_that_was_edited_is_not_written_over(answers, plan, tmp_path):
    for _ in range(2):
        analysed(answers, plan, "within", tmp_path / "out")
    with (tmp_path / "out" / "analysis.R").open("a") as script:
        script.write("plot(1)\n")
    with pytest.raises(GazeforageError, match="would be lost"):
        analysed(answers, plan, "within", tmp_path / "out")


@pytest.mark.parametrize(
    ("groups", "is_wrong", "message"),
    [
        ("aabb", "age == 'b' and view == 'near'", "The cell age = b, view = near is empty"),
        ("aaab", "trial < 0", "The group age = b has 1 participant, and a test needs 2"),
        ("aabb", "participant == 'p3' and view == 'far'", "p3 (no trial counts at view = far)"),
        ("aa", "trial < 0", "A test needs 3 participants; found 2"),
    ],
    ids=["empty-cell", "small-group", "small-once-one-is-left-out", "too-few"],
)
def test_an_empty_cell_or_too_few_people_gets_a_message_and_no_number(
    answers, plan, groups, is_wrong, message
):
    tables = answers([{"age": age} for age in groups], {"view": ["far", "near"]})
    tables.trials.loc[tables.trials.eval(is_wrong, engine="python"), "correct"] = False
    analysis = analyse(tables, plan=plan("{measures: answer_time_s, factors: [age, view]}"))
    assert analysis.effects.empty
    assert message in str(analysis)


def test_one_who_lacks_a_cell_is_named_and_the_rest_are_tested(answers, plan):
    tables = answers([{}] * 6, {"view": ["far", "near"]})
    tables.trials.loc[
        tables.trials.eval("participant == 'p2' and view == 'far'", engine="python"), "correct"
    ] = False
    analysis = analyse(tables, plan=plan("{measures: answer_time_s, factors: view}"))
    assert analysis.effects["df2"].tolist() == [4]
    assert "p2 (no trial counts at view = far)" in str(analysis)
    assert analysis.excluded.query("rule == 'empty_cell'")["participant"].tolist() == ["p2"]


def test_a_difference_that_is_the_same_in_everyone_has_no_test(answers, plan):
    trials = answers([{}] * 5, {"size": [1, 2, 3]}).trials
    tables = replace(answers([{}] * 5, {}), trials=trials.assign(answer_time_s=0.1 * trials["size"] + 0.7))
    analysis = analyse(tables, plan=plan("{measures: answer_time_s, factors: size}"))
    assert analysis.effects.empty
    assert "same for everyone" in str(analysis)


def cell_means(analysis, measure, factor):
    return analysis.cells.query("measure == @measure").groupby(factor)["mean"].mean()


@pytest.mark.slow
def test_the_real_foragers_have_their_published_scores(foragers):
    analysis = analyse(foragers)
    scores = cell_means(analysis, "norm_score", "condition")[["UnValEqPre", "UnValUnPre", "EqValUnPre"]]
    assert scores.tolist() == pytest.approx([0.874, 0.841, 0.931], abs=0.0005)
    assert analysis.effects.loc[0, "p"] < 0.05


@pytest.mark.slow
def test_the_real_searchers_find_more_and_are_surer_with_more_saccades(searchers):
    analysis = analyse(searchers)
    found = cell_means(analysis, "found", "max_saccades")[["2", "4", "8", "12"]]
    assert found.tolist() == pytest.approx([0.092, 0.334, 0.600, 0.670], abs=0.002)
    slopes = analysis.slopes.set_index("measure")
    assert slopes.loc["found", "ci_low"] > 0 > slopes.loc[["click_error_px", "log_radius"], "ci_high"].max()


@pytest.mark.slow
def test_real_foragers_switch_less_and_at_a_cost_in_conjunctions(shared, plan):
    even_only = plan("leave_out: {trials: {column: scarce, equals: [A, B]}}")
    analysis = analyse(read_hughes_foraging(shared / "hughes2024"), plan=even_only)
    known = pd.read_csv(shared / "hughes2024" / "effects.csv").set_index(["measure", "cell"])["mean"]
    rates = cell_means(analysis, "switch_rate", "condition")
    assert rates.to_dict() == pytest.approx(known["switch_rate"][rates.index].to_dict(), abs=0.005)
    effects = analysis.effects.set_index("measure")
    assert effects.loc["switch_rate", "ci_low"] > 0 > effects.loc["switch_cost_s", "ci_high"]
