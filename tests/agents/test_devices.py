"""Every use of a model on `cuda`: on a real GPU if there is one, and on a pretend one if not."""

import subprocess
import sys
from contextlib import nullcontext

import gpu
import numpy as np
import pytest
import torch
from PIL import Image
from pretend_cuda import DeviceFault, pretend_cuda
from small_recipes import TINY, small

from gazeforage.agents import agent_names
from gazeforage.agents.nnelm import scene_features
from gazeforage.agents.refusals import CannotPlay
from gazeforage.agents.registry import TEAMS, load_agent
from gazeforage.agents.vf import networks, weights
from gazeforage.agents.vf.learning import calibration, practice, training
from gazeforage.agents.vision import backbone, crowding, cue_matching
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.experiment import evaluate, fit, load_study, read_tables, simulate, train_vf
from gazeforage.experiment.fitting import guided
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.simulation import lockstep
from gazeforage.stimuli import GazeforageError
from gazeforage.stimuli.files import cache
from gazeforage.stimuli.items.pool import builtin_cutouts

pytestmark = pytest.mark.slow
HAS_GPU = torch.cuda.is_available()
AGENTS = [name for name in agent_names() if name not in TEAMS]


@pytest.fixture
def cuda():
    with nullcontext() if HAS_GPU else pretend_cuda():
        yield


@pytest.fixture(autouse=True)
def no_shipped_maps(monkeypatch):
    monkeypatch.setattr(scene_features, "shipped_maps", lambda *digests: None)


@pytest.fixture(scope="module")
def cache_of_the_gpu(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def own_features(cache_of_the_gpu, monkeypatch):
    """The GPU would otherwise take the features that a CPU has cached."""
    shared_path = cache._path
    monkeypatch.setattr(cache, "_path", lambda *key: cache_of_the_gpu / "features" / shared_path(*key).name)


@pytest.fixture(scope="module")
def studies(make_study, tmp_path_factory):
    pictures = tmp_path_factory.mktemp("pictures")
    for item, image in builtin_cutouts()[::35]:
        image.save(pictures / f"{item.name}.png")
    foraging = {"task": "foraging", "condition": "UnValEqPre", "trials": 1}
    return {
        "foraging": load_study(
            make_study(blocks=[foraging], foraging={"max_clicks": 2, "pictures": str(pictures)})
        ),
        "search": load_study(
            make_study(blocks=[{"task": "search"}], search={"generated_scenes": 1, "budgets": {3: 1}})
        ),
    }


@pytest.fixture(scope="module")
def small_studies(make_study, studies, tmp_path_factory):
    """For `vision=image`, which runs the backbone over all that is shown, at every step."""
    scenes = tmp_path_factory.mktemp("scenes")
    gallery = studies["search"].gallery
    gallery.image(gallery.keys("scene")[0]).resize((400, 300), Image.Resampling.BOX).save(scenes / "a.png")
    table = "image,target_left_px,target_top_px,target_width_px,target_height_px\na.png,20,20,48,48"
    (scenes / "scenes.csv").write_text(table, encoding="utf-8")
    few = {"values": [2, 4, 8, 16], "counts": [2, 2, 2, 2], "items": 20}
    array = {"rows": 4, "columns": 8, "max_clicks": 2, "conditions": {"Few": few}}
    search = {"scenes": str(scenes / "scenes.csv"), "min_start_distance_px": 100, "budgets": {3: 1}}
    return {
        "foraging": load_study(
            make_study(blocks=[{"task": "foraging", "condition": "Few", "trials": 1}], foraging=array)
        ),
        "search": load_study(make_study(blocks=[{"task": "search"}], search=search)),
    }


@pytest.mark.usefixtures("cuda", "own_features")
@pytest.mark.parametrize("name", AGENTS)
def test_every_agent_plays(studies, name, tmp_path):
    played = []
    for task, study in studies.items():
        try:
            pilot = simulate(study, name, 2, out=tmp_path / task, device="cuda")
        except CannotPlay:
            continue
        played += [
            trial["status"] for session in Runs(pilot) for trial in SessionLog(session).rows()["trials"]
        ]
    assert set(played) == {"complete"}


@pytest.mark.usefixtures("cuda", "own_features")
@pytest.mark.parametrize(
    ("task", "name", "options"),
    [
        ("foraging", "vf", {}),
        ("foraging", "vf", {"vision": "image"}),
        ("foraging", "vf-fitted", {}),
        ("search", "vf", {"vision": "image"}),
        *(
            ("search", name, {})
            for name in ("vf", "nnelm", "nnelm-final", "nnelm-image-only", "nnelm-fitted")
        ),
    ],
)
def test_both_devices_score_the_same_fixations_alike(studies, small_studies, task, name, options, tmp_path):
    study = (small_studies if options.get("vision") == "image" else studies)[task]
    people = read_tables(simulate(study, "random-target+chance", 1, out=tmp_path), layouts=True)
    options = options | {"precision": "fp32"}
    on_cuda, on_cpu = (
        evaluate(study, name, people, device=device, options=options).scores["ll"].to_numpy(float)
        for device in ("cuda", "cpu")
    )
    assert len(on_cpu) > 0
    np.testing.assert_allclose(on_cuda, on_cpu, atol=0.05, rtol=0.02)


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize("name", ["vf", "vf-paper"])
def test_a_participant_is_the_same_to_the_byte_alone_and_in_company(studies, name, tmp_path, monkeypatch):
    together = simulate(studies["foraging"], name, 3, out=tmp_path / "together", device="cuda")
    monkeypatch.setattr(lockstep, "BATCH", 1)
    alone = simulate(studies["foraging"], name, 3, out=tmp_path / "alone", device="cuda")
    first, second = ([path.read_bytes() for path in sorted(p.glob("*/*.jsonl"))] for p in (together, alone))
    assert len(first) == 3
    assert first == second


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize("name", ["vf", "vf-fitted", "vf-paper", "vf-paper-cloned", "dqn", "ablation-cnn"])
def test_training_runs_and_resumes(name, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_N_ARRAYS", 16)
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    recipe = small(name, tmp_path, stage=TINY | {"steps": 32, "updates": 1})
    with monkeypatch.context() as patch:
        patch.setattr(training, "TrainingProgress", lambda *_: pytest.fail("stopped"))
        with pytest.raises(pytest.fail.Exception):
            train_vf(tmp_path / "w", recipe=recipe, device="cuda")
    tensors, made = weights.read(train_vf(tmp_path / "w", recipe=recipe, device="cuda"))
    assert made.device == "cuda"
    assert all(np.isfinite(tensor).all() for tensor in tensors.values())


def test_fitting_and_cloning_run(make_study, tmp_path, monkeypatch, request):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}, {"task": "search"}]
    study = make_study(blocks=blocks, search={"budgets": {12: 1}})
    people = read_tables(pilot := simulate(study, "guided+chance", 12))
    for module, name, value in (
        (calibration, "ROUNDS", 1),
        (calibration, "_TRIALS_A_ROUND", 4),
        (guided, "ROUNDS", 0),
    ):
        monkeypatch.setattr(module, name, value)
    request.getfixturevalue("cuda")
    assert fit(study, tmp_path / "fit.json", scanpaths=people, clicks=people, device="cuda").exists()
    clone = train_vf(tmp_path / "w", recipe=small("vf", tmp_path), device="cuda", clone=pilot)
    assert weights.read(clone)[1].device == "cuda"


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize(
    ("task", "name", "options", "device"),
    [
        ("foraging", "vf-paper", {}, "cuda"),
        ("foraging", "vf", {"vision": "image"}, "cuda"),
        ("foraging", "vf", {}, "cpu"),
        ("foraging", "guided", {}, "cpu"),
        ("search", "nnelm-fitted", {}, "cpu"),
    ],
)
def test_auto_takes_the_gpu_only_where_a_large_network_makes_each_step(studies, task, name, options, device):
    assert load_agent(name, studies[task].protocol, studies[task].gallery, "auto", options).device == device


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize(
    ("name", "expected"),
    [("human-like", False), ("max-val", False), ("auto", True), ("guided+nnibs", True)],
)
def test_only_models_that_step_on_the_gpu_are_kept_to_one_process(make_study, name, expected):
    study = load_study(make_study())
    assert load_agent(name, study.protocol, study.gallery, "cuda").steps_on_gpu == expected


@pytest.mark.usefixtures("cuda")
def test_a_gpu_that_torch_sees_but_has_no_code_for_is_not_used(monkeypatch):
    assert resolve_device("auto") == "cuda"

    def no_kernel(*_):
        raise RuntimeError("CUDA error: no kernel image is available\nAdvice on debugging")

    monkeypatch.setattr(torch, "conv2d", no_kernel)
    assert resolve_device("auto") == "cpu"
    with pytest.raises(GazeforageError, match=r"no kernel image is available\).*--device cpu"):
        resolve_device("cuda")


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize(("has_it", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_training_uses_bfloat16_only_on_a_gpu_that_has_it(has_it, expected, tmp_path, monkeypatch):
    used = set()
    linear = torch.nn.Linear.forward

    def noting(layer, given):
        result = linear(layer, given)
        used.add(result.dtype)
        return result

    monkeypatch.setattr(training, "_N_ARRAYS", 16)
    monkeypatch.setattr(torch.nn.Linear, "forward", noting)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: has_it or including_emulation
    )
    train_vf(tmp_path / "w", recipe=small("vf-small", tmp_path, stage=TINY | {"steps": 32, "updates": 1}))
    assert expected in used
    assert has_it or used == {torch.float32}


def _forgetting_the_device(function):
    return lambda *given, **named: function(*given, **named).cpu()


PLANTED = {
    "a batch is left on the CPU": ("foraging", "vf", networks.NetworkInTorch, "sent"),
    "maps are standardised on the CPU": ("foraging", "ivsn-nn", networks, "standardised"),
    "pixels are not sent over": ("search", "nnelm", backbone.Backbone, "pixels"),
    "a cue stays behind": ("search", "vf", cue_matching, "_template"),
}


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize("mistake", PLANTED)
def test_a_planted_mistake_is_caught(studies, mistake, tmp_path, monkeypatch):
    task, agent, owner, name = PLANTED[mistake]
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(owner, name, _forgetting_the_device(getattr(owner, name)))
    with pytest.raises(RuntimeError if HAS_GPU else DeviceFault):
        simulate(studies[task], agent, out=tmp_path / "pilot", device="cuda")


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize("name", ["eccentricities", "inhibition"])
def test_a_mistake_planted_in_training_is_caught(name, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_N_ARRAYS", 16)
    monkeypatch.setattr(practice, name, _forgetting_the_device(getattr(practice, name)))
    with pytest.raises(RuntimeError if HAS_GPU else DeviceFault):
        train_vf(tmp_path / "w", recipe=small("vf", tmp_path), device="cuda")


@pytest.mark.usefixtures("cuda")
def test_numpy_and_a_generator_of_the_wrong_device_are_caught():
    with pytest.raises((TypeError, DeviceFault)):
        crowding.eccentricities(torch.tensor([0], device="cuda"), 2, 2).numpy()
    with pytest.raises(RuntimeError):
        torch.rand(2, device="cuda", generator=torch.Generator("cpu"))


@pytest.mark.usefixtures("cuda")
def test_the_gpu_script_does_all_its_parts_and_goes_on_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_N_ARRAYS", 16)
    monkeypatch.setattr(gpu.Parts, "tests", lambda _: "these")
    with monkeypatch.context() as patch:
        patch.setattr(gpu, "RUN_S", -1)
        assert "again" in gpu.run(tmp_path, is_rehearsal=True)
    assert gpu.run(tmp_path, is_rehearsal=True) == "All parts are done."
    assert "| met |" in (tmp_path / "agreement-foraging.md").read_text(encoding="utf-8")
    assert weights.read(tmp_path / "vf-paper.safetensors")[1].steps == [32, 32]


def test_the_gpu_script_needs_no_display_and_no_large_wheel(tmp_path):
    """A machine with a GPU often has only the usual scientific packages, and no network."""
    absent = ["psychopy", "pyglet", "pylink", "icu4py", "imageio_ffmpeg", "mixedlm", "soundfile", "starlette"]
    code = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({absent}));"
        f"sys.argv[1:] = ['--rehearse', '--out', {str(tmp_path)!r}];"
        "runpy.run_path('gpu.py', run_name='__main__')"
    )
    (tmp_path / "tests.md").write_text("on a pretend GPU\n", encoding="utf-8")
    done = subprocess.run([sys.executable, "-c", code], cwd=gpu.ROOT / "benchmarks", capture_output=True)
    assert done.stdout.endswith(b"All parts are done.\n"), done.stderr.decode()
