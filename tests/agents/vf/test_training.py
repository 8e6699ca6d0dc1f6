import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from small_recipes import TINY, small

from gazeforage.agents.vf import weights
from gazeforage.agents.vf.learning import training
from gazeforage.agents.vf.learning.methods import Learner, advantages
from gazeforage.agents.vf.networks import build_network, load_network
from gazeforage.agents.vf.observation import Observation
from gazeforage.agents.vf.recipe import built_in_recipes, load_recipe
from gazeforage.experiment import read_tables, simulate, train_vf
from gazeforage.experiment.cli.main import main
from gazeforage.protocols.schema.overlays import leaves
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.items.pool import builtin_pool

pytestmark = pytest.mark.slow
FIXTURES = Path(__file__).parents[2] / "fixtures" / "vf-v1"
FORAGING = [{"task": "foraging", "condition": "USetSize", "trials": 1}]


@pytest.fixture
def few_arrays(monkeypatch):
    monkeypatch.setattr(training, "_N_ARRAYS", 32)


def test_advantages_equal_the_sum_that_defines_them():
    reward, value = torch.rand(6, 1), torch.rand(7, 1)
    ended = torch.tensor([False, False, False, True, False, False])[:, None]
    errors = (reward + 0.9 * value[1:] * ~ended - value[:-1])[:, 0].tolist()
    expected = [sum(0.45**k * e for k, e in enumerate(errors[t : 4 if t < 4 else 6])) for t in range(6)]
    np.testing.assert_allclose(advantages(reward, value, ended, 0.9, 0.5)[:, 0], expected, atol=1e-6)


def test_a_short_run_learns_to_forage_far_above_chance(tmp_path, make_study):
    stage = {
        "steps": 3072,
        "horizon": 4,
        "minibatch": 32,
        "updates": 4,
        "learning_rate": 0.01,
        "anneal": False,
    }
    foraging = {"rows": 8, "columns": 8, "conditions": {"few": {"values": [2, 4, 8, 16], "items": 40}}}
    recipe = small("vf", tmp_path, stage=stage, foraging=foraging, conditions=["few"])
    out = train_vf(tmp_path / "w.safetensors", recipe=recipe, device="cpu")
    study = make_study(blocks=[{"task": "foraging", "condition": "UTargets", "trials": 2}])
    assert (
        read_tables(simulate(study, "vf", 4, options={"weights": str(out)})).trials["norm_score"].mean() > 0.4
    )


def test_the_published_network_has_the_published_size():
    network = build_network(load_recipe("vf-paper").network)
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(3.30e6, abs=0.01e6)


def test_the_compact_network_ignores_the_order_of_targets_and_unused_slots():
    network = load_network(weights.SHIPPED / "vf.safetensors", "cpu")
    maps, values, cells = torch.rand(1, 4, 30), torch.tensor([[4.0, 16, 2, 0]]), torch.rand(2, 1, 30)
    first = network(Observation.plain(maps, values, *cells))[0]
    maps[:, 3] = 9
    second = network(Observation.plain(maps.flip(1), 3 * values.flip(1), *cells))[0]
    torch.testing.assert_close(tuple(first), tuple(second), atol=1e-3, rtol=1e-4)


@pytest.mark.usefixtures("few_arrays")
def test_stage_two_trains_only_norms_positions_tokens_and_the_critic(tmp_path, monkeypatch, make_study):
    seen, iterate = [], Learner.iterate

    def watched(learner, done_share):
        scores = iterate(learner, done_share)
        seen.append({name: tensor.clone() for name, tensor in learner.network.state_dict().items()})
        return scores

    monkeypatch.setattr(Learner, "iterate", watched)
    out = train_vf(tmp_path / "w.safetensors", recipe=small("vf-paper", tmp_path), device="cpu")
    assert not any(torch.equal(seen[0][name], seen[2][name]) for name in seen[0] if name.endswith("weight"))
    frozen = {name for name in seen[2] if torch.equal(seen[2][name], seen[5][name])}
    assert frozen == {
        n for n in seen[2] if not any(w in n for w in ("norms", "positions", "tokens", "critic"))
    }
    assert weights.read(out)[1].steps == [48, 48]
    tables = read_tables(simulate(make_study(), "vf-paper", options={"weights": str(out)}))
    assert set(tables.trials["status"]) == {"complete"}
    with pytest.raises(GazeforageError, match="its arrays are 16 × 16, not 12 × 16"):
        simulate(make_study(foraging={"rows": 12}), "vf-paper", options={"weights": str(out)})


@pytest.mark.parametrize(("name", "stop"), [("vf", 2), ("vf-fitted", 1), ("vf-paper", 3), ("vf-paper", 4)])
@pytest.mark.usefixtures("few_arrays")
def test_a_stopped_run_resumes_to_the_same_bytes(tmp_path, monkeypatch, name, stop):
    recipe, calls, iterate = small(name, tmp_path), [], Learner.iterate

    def stopping(learner, done_share):
        calls.append(done_share)
        if len(calls) == stop + 1:
            raise KeyboardInterrupt
        return iterate(learner, done_share)

    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    whole = train_vf(tmp_path / "whole", recipe=recipe, device="cpu")
    monkeypatch.setattr(Learner, "iterate", stopping)
    with pytest.raises(KeyboardInterrupt):
        train_vf(tmp_path / "cut", recipe=recipe, device="cpu")
    with pytest.raises(GazeforageError, match="another recipe"):
        train_vf(tmp_path / "cut", recipe=name, device="cpu")
    assert train_vf(tmp_path / "cut", recipe=recipe, device="cpu").read_bytes() == whole.read_bytes()
    assert len(calls) == 3 * len(load_recipe(name).stages) + 1
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_stage_stops_when_its_score_stops_rising():
    stage = load_recipe("vf").stages[0].model_copy(update={"trials": 1, "horizon": 1, "plateau_steps": 2})
    scores = [(2, total) for total in (0.2, 0.6, 1.0, 1.4, 1.3, 1.0)]
    assert [training.on_plateau(stage, scores[:count]) for count in range(7)] == [False] * 6 + [True]


def test_training_never_shows_a_held_out_picture(tmp_path, monkeypatch):
    sets, deal = [], training.as_tensors
    monkeypatch.setattr(training, "as_tensors", lambda *given: sets.extend(given[3]) or deal(*given))
    train_vf(tmp_path / "w", recipe=small("vf", tmp_path, shape_share=0), device="cpu")
    allowed = {index for index, item in enumerate(builtin_pool().items) if not item.held_out}
    shown = {picture for each in sets for picture in each}
    assert shown <= allowed
    assert len(shown) > len(allowed) / 2


@pytest.mark.parametrize("name", ["vf", "vf-fitted", "dqn", "vf-paper-cloned"])
def test_shipped_weights_name_the_shipped_recipe_and_finished_it(name):
    made = weights.read(weights.SHIPPED / f"{load_recipe(name).agent}.safetensors")[1]
    assert made.recipe == load_recipe(name)
    assert made.steps[0] >= made.recipe.stages[0].steps


def test_version_1_weights_play_and_checkpoints_resume(tmp_path, make_study):
    options = {"weights": str(FIXTURES / "weights.safetensors")}
    assert len(read_tables(simulate(make_study(blocks=FORAGING), "vf", options=options)).clicks) > 0
    (tmp_path / "w.checkpoint").write_bytes((FIXTURES / "weights.safetensors.checkpoint").read_bytes())
    with pytest.raises(GazeforageError, match="is a checkpoint"):
        load_network(tmp_path / "w.checkpoint", "cpu")
    assert weights.read(train_vf(tmp_path / "w", recipe=FIXTURES / "recipe.yaml", device="cpu"))[1].steps == [
        48
    ]


def test_a_version_1_checkpoint_keeps_its_recipe_however_often_it_is_stopped(tmp_path, monkeypatch):
    checkpoint = shutil.copy(FIXTURES / "weights.safetensors.checkpoint", tmp_path / "w.checkpoint")
    begun = weights.read(checkpoint)[1].recipe
    with monkeypatch.context() as patch:
        patch.setattr(training, "TrainingProgress", lambda *_: pytest.fail("stopped"))
        with pytest.raises(pytest.fail.Exception):
            train_vf(tmp_path / "w", recipe="vf", device="cpu")
    assert checkpoint.read_bytes() != (FIXTURES / "weights.safetensors.checkpoint").read_bytes()
    made = weights.read(train_vf(tmp_path / "w", recipe="vf", device="cpu"))[1]
    assert (made.recipe, made.steps, made.keeps_its_recipe) == (begun, [48], False)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"gazeforage-vf": '{"version": 3}'}, "Upgrade to a newer gazeforage"),
        (None, "not written by gazeforage"),
    ],
    ids=["newer", "foreign"],
)
def test_other_weight_files_are_refused(tmp_path, metadata, message):
    save_file({"a": torch.zeros(1)}, tmp_path / "w", metadata)
    with pytest.raises(GazeforageError, match=message):
        weights.read(tmp_path / "w")


@pytest.mark.usefixtures("few_arrays")
def test_the_command_shows_progress_and_never_overwrites(tmp_path, capsys):
    command = ["train", "vf", "--recipe", str(small("vf", tmp_path)), "--out", str(tmp_path / "w")]
    for code, text in ((0, "48 of 48 steps"), (2, "exists already")):
        with pytest.raises(SystemExit) as raised:
            main(command)
        assert raised.value.code == code
        assert text in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"conditions": ["Nope"]}, "no condition Nope"),
        ({"stage": {"minibatch": 9999}}, "stages.0: .*minibatch"),
        ({"stage": {"always_click": True}}, "first stage of the published"),
        ({"rewrd": 1}, "rewrd"),
    ],
)
def test_a_bad_recipe_is_refused_by_key(tmp_path, changes, message):
    with pytest.raises(GazeforageError, match=message):
        load_recipe(small("vf", tmp_path, **changes))


@pytest.mark.usefixtures("few_arrays")
def test_a_run_that_diverges_writes_no_weights(tmp_path):
    with pytest.raises(GazeforageError, match="diverged"):
        train_vf(tmp_path / "w", recipe=small("vf", tmp_path, stage=TINY | {"learning_rate": 1e30}))
    assert not (tmp_path / "w").exists()


def test_all_shipped_weights_stay_under_15_mb():
    assert sum(path.stat().st_size for path in weights.SHIPPED.glob("*.safetensors")) < 15e6


def test_an_ablation_differs_from_its_base_in_one_setting():
    base = dict(leaves(load_recipe("vf-small").model_dump()))
    for name in (name for name in built_in_recipes() if name.startswith("ablation")):
        assert sum(base[key] != value for key, value in leaves(load_recipe(name).model_dump())) == 1, name
