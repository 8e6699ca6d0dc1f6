import socket
import time
from functools import partial

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from gazeforage.agents.vision.backbone import STRIDES, Backbone
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.stimuli.errors import GazeforageError

pytestmark = pytest.mark.slow
SMALL = "resnet10t.c3_in1k"
PICTURE = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8))


def backbone(name=SMALL, weights="random"):
    return Backbone(BackboneOptions(backbone=name, backbone_weights=str(weights)), "cpu")


@pytest.mark.parametrize("name", ["resnet18.a1_in1k", "vgg16.tv_in1k", "convnext_atto.d2_in1k"])
def test_stages_equal_timms_own_feature_maps(name, monkeypatch):
    if name.startswith("vgg"):  # its classifier, which is never run, has 120 million weights to draw
        monkeypatch.setattr(timm, "create_model", partial(timm.create_model, mlp_ratio=0.01))
    ours = backbone(name)
    features = ours.features([PICTURE], STRIDES)
    theirs = timm.models.FeatureHookNet(ours._model, range(len(ours._model.feature_info)), no_rewrite=True)
    theirs.forward = lambda x: (ours._model.forward_features(x), theirs.hooks.get_output(x.device))[1]
    by_stride = {64 // each.shape[2]: each for each in theirs(ours.pixels([PICTURE])).values()}
    for stride in STRIDES:
        torch.testing.assert_close(features[stride], by_stride[stride])


def test_the_default_backbone_equals_timms_own_pretrained_network():
    ours = backbone("resnet18.a1_in1k", "pretrained")
    theirs = timm.create_model("resnet18.a1_in1k", checkpoint_path=ours.path).eval()
    *_, to_tensor, normalise = timm.data.create_transform(
        **timm.data.resolve_model_data_config(theirs)
    ).transforms
    expected = theirs.forward_intermediates(normalise(to_tensor(PICTURE))[None], 4, intermediates_only=True)
    assert ours.is_default
    assert not backbone("resnet18", ours.path).is_default
    torch.testing.assert_close(
        ours.features([PICTURE], STRIDES), dict(zip(STRIDES, expected, strict=True)), atol=1e-4, rtol=1e-4
    )


@pytest.fixture(scope="module")
def own_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "own.safetensors"
    save_file(timm.create_model(SMALL).state_dict(), path)
    return path


def test_weights_from_a_file_are_used_and_named_by_content(own_weights):
    own, random = backbone(weights=own_weights), backbone()
    assert own.digest != random.digest
    assert not torch.allclose(own.features([PICTURE], [4])[4], random.features([PICTURE], [4])[4])
    with pytest.raises(GazeforageError, match="does not hold weights for resnet18"):
        backbone("resnet18", own_weights).features([PICTURE], [4])


@pytest.mark.parametrize(
    ("name", "weights", "message"),
    [
        pytest.param("resnet81", "random", "no model named resnet81. The closest is", id="misspelt"),
        pytest.param("hf-hub:a/b", "random", "not a timm name", id="remote-code"),
        pytest.param("resnet18", "weights.pt", "not a .safetensors file", id="pickle"),
        pytest.param("test_vit", "random", "Choose a convolutional network", id="transformer"),
    ],
)
def test_unusable_backbones_are_refused(name, weights, message):
    with pytest.raises(GazeforageError, match=message):
        backbone(name, weights).features([PICTURE], [4])


@pytest.mark.parametrize("tail", [bytes(5000), b""], ids=["zeroed", "missing"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, own_weights, tail):
    (tmp_path / "own.safetensors").write_bytes(own_weights.read_bytes()[:-5000] + tail)
    with pytest.raises(GazeforageError, match=r"own\.safetensors is damaged.*download it again"):
        backbone(weights=tmp_path / "own.safetensors").loaded()


@pytest.fixture
def closed_hub(tmp_path, monkeypatch):
    """Point the hub's client at a loopback port that we hold, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert huggingface_hub.hf_hub_url("timm/a", "b").startswith(address)
        yield


@pytest.mark.usefixtures("closed_hub")
def test_offline_the_message_comes_at_once_and_names_a_place_for_the_weights(
    tmp_path, own_weights, monkeypatch
):
    waits_s = []
    monkeypatch.setattr(time, "sleep", waits_s.append)
    monkeypatch.setenv("GAZEFORAGE_CACHE", str(tmp_path))
    place = tmp_path / "backbones" / "resnet10t.c3_in1k.safetensors"
    with pytest.raises(GazeforageError, match=r"timm/resnet10t\.c3_in1k/resolve/main/model") as raised:
        backbone(weights="pretrained")
    assert waits_s == []
    assert str(place) in str(raised.value)
    place.parent.mkdir()
    place.write_bytes(own_weights.read_bytes())
    assert backbone(weights="pretrained").digest == backbone(weights=place).digest


def test_only_auto_settles_for_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert resolve_device("auto") == "cpu"
    with pytest.raises(GazeforageError, match="no usable GPU"):
        resolve_device("cuda")


@pytest.mark.usefixtures("closed_hub")
def test_of_several_revisions_in_the_hubs_cache_it_takes_the_one_that_the_hub_would(tmp_path):
    repository = tmp_path / "hub" / "models--timm--resnet10t.c3_in1k"
    for revision in ("older", "wanted", "newer"):
        (snapshot := repository / "snapshots" / revision).mkdir(parents=True)
        (snapshot / "model.safetensors").write_text(revision, encoding="utf-8")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("wanted", encoding="utf-8")
    assert backbone(weights="pretrained").path.read_text(encoding="utf-8") == "wanted"


def test_weights_that_are_replaced_get_another_digest(tmp_path):
    (path := tmp_path / "w.safetensors").write_bytes(b"one")
    before = backbone(weights=path).digest
    path.write_bytes(b"another")
    assert backbone(weights=path).digest != before
