import numpy as np
import pytest
from PIL import Image
from vf_range import DISCS, clicks_used, study_of

from gazeforage.agents.base import ArrayView
from gazeforage.agents.registry import load_agent
from gazeforage.agents.vf import weights
from gazeforage.agents.vf.weights import SHIPPED
from gazeforage.experiment import load_study, read_tables, simulate
from gazeforage.experiment.analysis import measures
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import remembered_key
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.items.pool import builtin_cutouts

CONDITIONS = {
    "even": {"values": [2, 4, 8, 16], "counts": [8, 8, 8, 8], "held_out": True},
    "skewed": {"values": [2, 4, 8, 16], "counts": [16, 8, 4, 2], "held_out": True},
    "equal": {"values": [4, 4, 4, 4], "counts": [16, 8, 4, 2], "held_out": True},
}


@pytest.fixture(scope="module")
def study(make_study):
    blocks = [{"task": "foraging", "condition": name, "trials": 1} for name in CONDITIONS]
    return load_study(make_study(blocks=blocks, foraging={"conditions": CONDITIONS}))


@pytest.fixture(scope="module")
def vf(study):
    return read_tables(simulate(study, "vf", 16))


def scores(tables):
    return measures.norm_scores(tables).set_index("condition").loc[list(CONDITIONS), "norm_score"].to_numpy()


def top_bias(tables):
    return measures.click_bias_ratios(tables).set_index(["condition", "target"]).loc[("even", 4)].iloc[-1]


def view(agent, seed, rows=16, columns=16, placed=None, values=(2, 4, 8, 16)):
    """`placed` maps cells to pictures, of which the first few are the targets. By default, a full array."""
    rng, keys = np.random.default_rng(seed), agent.gallery.keys("item")[::40]
    placed = placed or dict(enumerate(rng.integers(len(keys), size=rows * columns)))
    cells = tuple(keys[placed[cell]] if cell in placed else None for cell in range(rows * columns))
    return ArrayView(
        rng=rng,
        fixations=[(32 * columns, 32 * rows)],
        time_s=2.0,
        traits=agent.draw_traits(rng),
        wants_map=True,
        grid=Grid(rows, columns, 64, cells),
        targets=tuple(map(remembered_key, keys[: len(values)])),
        values=values,
        clicks_left=20,
    )


@pytest.mark.slow
def test_vf_reaches_its_scores_on_unseen_pictures_and_prefers_the_top_target(vf):
    assert (scores(vf) >= (0.85, 0.80, 0.93)).all()
    assert top_bias(vf) > 0.2


@pytest.mark.slow
def test_vf_beats_max_val_where_values_differ(study, vf):
    assert (scores(vf) > scores(read_tables(simulate(study, "max-val", 8))))[:2].all()


@pytest.mark.slow
def test_foveation_hides_a_far_target_in_a_crowd(study):
    placed = dict.fromkeys(range(0, 256, 3), 5) | dict.fromkeys(range(1, 256, 7), 6) | {17: 0}
    found = {}
    for beta in (0, 4):
        agent = load_agent("vf", study.protocol, study.gallery, "cpu", {"beta": beta})
        moves = agent.forage([view(agent, seed, placed=placed, values=(4,)) for seed in range(16)])
        found[beta] = np.mean([move.decision_map.argmax() == 17 for move in moves])
    assert found[0] > 0.9 > 0.3 > found[4]


@pytest.mark.slow
def test_random_target_never_misses_and_has_no_bias(study):
    tables = read_tables(simulate(study, "random-target", 32))
    assert (tables.clicks["outcome"] == "target").all()
    assert abs(top_bias(tables)) < 0.1


@pytest.mark.parametrize(
    ("name", "cell", "chosen"),
    [
        pytest.param("max-val", 137, 137, id="max-val-takes-the-valuable"),
        pytest.param("avg-val", 137, 137, id="avg-val-takes-the-valuable"),
        pytest.param("feat-only", 0, 135, id="feat-only-takes-the-clear"),
    ],
)
def test_baselines_choose_between_a_cheap_and_a_valuable_target(study, name, cell, chosen):
    agent = load_agent(name, study.protocol, study.gallery, "cpu")
    (move,) = agent.forage([view(agent, 0, placed={135: 0, cell: 1}, values=(2, 16))])
    assert move.decision_map.argmax() == chosen
    assert move.click_after_s is not None


def test_ivsn_sees_a_target_in_the_farthest_corner(study):
    agent = load_agent("ivsn", study.protocol, study.gallery, "cpu")
    (move,) = agent.forage([view(agent, 0, placed={0: 0, 135: 5, 137: 6}, values=(4,))])
    assert move[:2] == (32, 32)


def test_inhibition_of_return_recovers_by_a_fifth_and_a_shuffle_clears_it(study):
    agent = load_agent("vf", study.protocol, study.gallery, "cpu")
    seen = view(agent, 0)
    for cell in range(4):
        seen.fixations.append(seen.grid.box(cell).centre)
        mask = agent.observation([seen]).inhibition[0]
    assert mask[:5].tolist() == pytest.approx([1 - 0.8**2, 1 - 0.8, 0, 1, 1])
    seen.grid = Grid(16, 16, 64, seen.grid.cells, layout=1)
    assert agent.observation([seen]).inhibition.min() == 1


@pytest.mark.parametrize("name", ["vf", "vf-fitted", "feat-only"])
@pytest.mark.parametrize("shape", [(16, 16), (7, 11)], ids=["published", "odd"])
def test_a_move_is_the_same_to_the_bit_in_any_batch(study, name, shape):
    agent = load_agent(name, study.protocol, study.gallery, "cpu")
    together = agent.forage([view(agent, seed, *shape) for seed in range(11)])
    for seed, move in enumerate(together):
        (alone,) = agent.forage([view(agent, seed, *shape)])
        assert alone[:-1] == move[:-1]
        assert np.array_equal(alone.decision_map, move.decision_map)


@pytest.mark.slow
def test_a_users_pool_on_a_small_array_is_played_on_both_paths(make_study, tmp_path):
    for item, image in builtin_cutouts()[::70]:
        Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).save(
            tmp_path / f"{item.name}.png"
        )
    rules = {"pictures": str(tmp_path), "rows": 4, "columns": 5, "cell_px": 90, "distractor_types": 3}
    rules["conditions"] = {"few": {"values": [1, 5], "counts": [2, 2], "items": 10}}
    study = make_study(blocks=[{"task": "foraging", "condition": "few", "trials": 1}], foraging=rules)
    for vision in ("table", "image"):
        pilot = simulate(study, "vf", 2, out=study / vision, options={"vision": vision})
        assert read_tables(pilot).trials["norm_score"].mean() > 0.7


@pytest.mark.parametrize(("timing", "step_s"), [("human", 0.776), ("as-published", 1.0)])
def test_a_step_with_a_click_takes_the_published_time(make_study, timing, step_s):
    study = make_study(blocks=[{"task": "foraging", "condition": "UValues"}], foraging={"timing": timing})
    clicks = read_tables(simulate(study, "random-target")).clicks
    assert clicks.groupby("trial")["time_s"].diff().dropna().to_numpy() == pytest.approx(step_s)
    assert (clicks["layout"].max() == 0) == (timing == "as-published")


@pytest.mark.slow
def test_vf_finds_targets_in_scenes_far_more_often_than_chance(make_study):
    study = make_study(blocks=[{"task": "search"}])
    vf, chance = (read_tables(simulate(study, name, 8)).trials for name in ("vf", "chance"))
    assert vf["found"].mean() > chance["found"].mean() + 0.3
    found = vf[vf["found"]]
    errors_px = np.hypot(*(found[f"response_{axis}_px"] - found[f"target_{axis}_px"] for axis in "xy"))
    assert errors_px.median() < 32


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("vf-paper", {"weights": str(SHIPPED / "vf.safetensors")}, "weights for the agent vf, not"),
        ("vf", {"weights": "absent.safetensors"}, "is not a file"),
        ("vf", {"beta": "-1"}, "Option beta"),
    ],
)
def test_what_is_missing_or_wrong_is_said(study, name, options, message):
    with pytest.raises(GazeforageError, match=message):
        load_agent(name, study.protocol, study.gallery, "cpu", options)


@pytest.mark.parametrize("name", ["vf", "dqn"])
@pytest.mark.slow
def test_weights_that_lack_a_layer_are_refused(study, name, tmp_path):
    tensors, made = weights.read(SHIPPED / f"{name}.safetensors")
    del tensors["pair.bias"]
    weights.write(tmp_path / "w", tensors, made)
    with pytest.raises(GazeforageError, match="does not hold the network"):
        load_agent(name, study.protocol, study.gallery, "cpu", {"weights": str(tmp_path / "w")})


@pytest.mark.parametrize("vision", ["table", "image"])
@pytest.mark.slow
def test_a_scene_of_odd_size_is_searched_without_returning_to_a_place(make_study, tmp_path, vision):
    rng = np.random.default_rng(0)
    Image.fromarray(rng.integers(256, size=(25, 41), dtype=np.uint8)).resize((409, 251)).save(
        tmp_path / "a.png"
    )
    builtin_cutouts()[0].image.convert("RGB").resize((21, 50)).save(tmp_path / "absent.png")
    columns = (
        "image,target,target_left_px,target_top_px,target_width_px,target_height_px,start_x_px,start_y_px"
    )
    (tmp_path / "s.csv").write_text(f"{columns}\na.png,absent.png,0,0,2,2,400,240\n", encoding="utf-8")
    search = {"scenes": str(tmp_path / "s.csv"), "budgets": {12: 1}, "target_margin_px": 0}
    pilot = simulate(make_study(blocks=[{"task": "search"}], search=search), "vf", options={"vision": vision})
    places = read_tables(pilot).fixations[["x_px", "y_px"]]
    assert len(places.drop_duplicates()) == 13
    assert ((places.to_numpy() >= 0) & (places.to_numpy() < (409, 251))).all()


@pytest.mark.slow
def test_vf_goes_on_to_cheap_targets_when_the_dear_ones_are_gone():
    conditions = {
        "rare": {"values": [2, 16], "counts": [24, 1]},
        "many": {"values": [1, 2] * 4, "counts": [3] * 8},
    }
    with study_of(conditions) as study:
        tables = read_tables(simulate(study, "vf", 4))
    assert clicks_used(tables).min() > 0.9
    assert tables.trials["norm_score"].mean() > 0.85


@pytest.mark.parametrize("name", ["vf", "vf-fitted"])
@pytest.mark.slow
def test_a_coloured_disc_is_not_mistaken_for_an_empty_cell(name):
    with study_of({"discs": DISCS}) as study:
        assert (read_tables(simulate(study, name, 8)).clicks["outcome"] == "blank").mean() < 0.1


@pytest.mark.parametrize(
    ("name", "origin"), [("dqn", "Q-learning"), ("ivsn-nn", "guided"), ("vf-paper", "agent vf")]
)
@pytest.mark.slow
def test_the_papers_other_models_play_well_and_say_how_they_were_made(make_study, name, origin):
    study = make_study(blocks=[{"task": "foraging", "condition": "EqValUnPre", "trials": 1}])
    pilot = simulate(study, name, 2)
    assert read_tables(pilot).trials["norm_score"].mean() > 0.6
    assert origin in next(iter(Runs(pilot))).header.origins[0]
