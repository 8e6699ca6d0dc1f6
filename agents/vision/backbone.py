"""A frozen image network from timm, cut into stages by stride."""

import hashlib
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn

from gazeforage.agents.base import AgentOptions
from gazeforage.agents.vision.cache import cache_folder
from gazeforage.agents.vision.damage import ends_in_zeros
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError, closest

STRIDES = (4, 8, 16, 32)
_HUB_FILE = "model.safetensors"
_DAMAGED_TAIL_BYTES = 4096
"""One block of a disk. A sound file may end in a shorter run of zeros, such as an untrained bias."""


class BackboneOptions(AgentOptions):
    """The settings of any agent that sees through a backbone."""

    backbone: str = "resnet18.a1_in1k"
    """A convolutional timm model, such as vgg16.tv_in1k or resnext101_32x8d.tv_in1k."""
    backbone_weights: str = "pretrained"
    """`pretrained`, `random`, or a safetensors file."""


class Backbone:
    """Making one finds the weights. timm is imported only when features are first computed.

    `name` and `digest` identify it in the journal and in cache keys.
    """

    def __init__(self, options: BackboneOptions, device: torch.device) -> None:
        self.name = options.backbone
        self.device = device
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise GazeforageError(f"backbone: {self.name!r} is not a timm name such as resnet18.a1_in1k.")
        self._file = _weights_file(self.name, options.backbone_weights)
        if self._file and ends_in_zeros(self._file, _DAMAGED_TAIL_BYTES):
            raise GazeforageError(
                f"{self._file.resolve()} is damaged: it ends in zeros, as a copy that was cut short does. "
                "Delete it, and copy or download it again."
            )
        self.digest = _file_digest(self._file) if self._file else f"random-{digest_of(self.name)}"

    def pixels(self, images: Sequence[Image.Image]) -> Tensor:
        """Return pictures of one size as the network's input: pictures × 3 × height × width."""
        rgb = torch.from_numpy(np.stack([np.asarray(image.convert("RGB")) for image in images]))
        mean, sd = (torch.tensor(self._model.pretrained_cfg[k], device=self.device) for k in ("mean", "std"))
        return ((rgb.to(self.device) / 255 - mean) / sd).permute(0, 3, 1, 2)

    def stage(self, stride: int, before: Tensor) -> Tensor:
        """Return the output at one of `STRIDES`, given the one before it or, for the first, `pixels`."""
        # cuDNN would otherwise round to TF32, and maps would differ from the CPU's.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            after: Tensor = self._stages[stride](before)
        return after

    def features(self, images: Sequence[Image.Image], strides: Sequence[int]) -> dict[int, Tensor]:
        """Return pictures × channels × rows × columns at each stride asked for. Later stages do not run."""
        outputs, latest = {}, self.pixels(images)
        for stride in STRIDES[: STRIDES.index(max(strides)) + 1]:
            latest = self.stage(stride, latest)
            if stride in strides:
                outputs[stride] = latest.clone()  # the next stage may work in place
        return outputs

    @cached_property
    def _model(self) -> Any:
        import timm

        _config(self.name)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            model = timm.create_model(self.name)
        if self._file:
            try:
                timm.models.load_checkpoint(model, str(self._file))
            except (RuntimeError, SafetensorError) as error:
                raise GazeforageError(
                    f"{self._file} does not hold weights for {self.name} ({str(error)[:160]}). "
                    "Replace the file, or name the backbone that it belongs to."
                ) from error
        return model.eval().requires_grad_(False).to(self.device, memory_format=torch.channels_last)

    @cached_property
    def _stages(self) -> dict[int, nn.Module]:
        from timm.models import FeatureListNet

        model = self._model
        try:
            last_at = {info["reduction"]: index for index, info in enumerate(model.feature_info)}
            nested = any("." in info["module"] for info in model.feature_info)
            flat = FeatureListNet(model, tuple(last_at[s] for s in STRIDES), flatten_sequential=nested)
            ends = [list(flat).index(name) + 1 for name in flat.return_layers]
            layers = list(flat.values())
            stages: dict[int, nn.Module] = {
                stride: nn.Sequential(*layers[start:end])
                for stride, start, end in zip(STRIDES, [0, *ends], ends, strict=False)
            }
            probe = torch.zeros(1, 3, 64, 96, device=self.device)
            for stride, stage in stages.items():
                probe = stage(probe)
                if probe.shape[2:] != (64 // stride, 96 // stride):
                    raise ValueError(f"its output at stride {stride} has another size")
        except (AssertionError, AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise GazeforageError(
                f"backbone: {self.name} does not give feature maps at strides 4, 8, 16 and 32 for pictures "
                "of any size. Choose a convolutional network, such as a ResNet, VGG or ConvNeXt."
            ) from error
        return stages


def _config(name: str) -> Any:
    import timm

    known = [*timm.list_pretrained(), *timm.list_models()]
    if name not in known:
        raise GazeforageError(f"backbone: timm has no model named {name}.{closest(name, known)}")
    return timm.get_pretrained_cfg(name)


def _weights_file(name: str, choice: str) -> Path | None:
    if choice == "random":
        return None
    if choice != "pretrained":
        if not (choice.endswith(".safetensors") and Path(choice).is_file()):
            raise GazeforageError(
                f"backbone_weights: {choice} is not a .safetensors file. Give one, or pretrained, or random."
            )
        return Path(choice)
    supplied = cache_folder() / "backbones" / f"{name}.safetensors"
    return supplied if supplied.is_file() else _download(name, supplied)


def _download(name: str, supplied: Path) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    if isinstance(earlier := try_to_load_from_cache(f"timm/{name}", _HUB_FILE), str):
        return Path(earlier)
    repository = getattr(_config(name), "hf_hub_id", None)
    if not repository:
        raise GazeforageError(
            f"backbone: timm has no weights for {name}. Give --option backbone_weights=FILE."
        )
    try:
        # This asks once. With no connection, the download alone would go on trying for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, _HUB_FILE))
        return Path(hf_hub_download(repository, _HUB_FILE))
    except Exception as error:  # the hub client lets its transports' own errors through
        raise GazeforageError(
            f"The weights of {name} could not be downloaded ({type(error).__name__}). On a connected "
            f"machine, fetch https://huggingface.co/{repository}/resolve/main/{_HUB_FILE} and save it here "
            f"as {supplied}, or give it as --option backbone_weights=FILE."
        ) from error


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return digest_of(hashlib.file_digest(file, "sha256").digest())
