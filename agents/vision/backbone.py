"""A frozen image network, cut into stages by stride."""

import threading
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import timm
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn

from gazeforage.agents.threads import hold_torch
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions, timm_config
from gazeforage.stimuli.errors import GazeforageError

STRIDES = (4, 8, 16, 32)

_LOADING = threading.RLock()


class Backbone(BackboneFile):
    """The network is loaded only when features are first computed. Threads may share one."""

    def __init__(self, options: BackboneOptions, device: str) -> None:
        super().__init__(options)
        hold_torch()
        self.device = device
        if device == "cuda":  # cuDNN would otherwise round to TF32, and maps would differ from the CPU's
            torch.backends.cudnn.allow_tf32 = False
            torch.backends.cudnn.deterministic = True
        self._may_round = options.precision == "auto" and device == "cpu"

    def loaded(self) -> Self:
        """Load the network, once, however many threads ask."""
        with _LOADING:
            _ = self._stages
        return self

    def quick_features(self, images: Sequence[Image.Image], strides: Sequence[int]) -> dict[int, Tensor]:
        """As `features`, but computed in bf16 where that is faster. They are returned in fp32."""
        self.loaded()
        in_bf16 = self._may_round and torch.cpu._is_avx512_bf16_supported()
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
            return {stride: each.float() for stride, each in self.features(images, strides).items()}

    def pixels(self, images: Sequence[Image.Image]) -> Tensor:
        """Return pictures of one size as the network's input: pictures × 3 × height × width."""
        rgb = torch.from_numpy(np.stack([np.asarray(image.convert("RGB")) for image in images]))
        trained_on = self._model.pretrained_cfg
        mean, sd = torch.tensor([trained_on["mean"], trained_on["std"]], device=self.device)
        return rgb.to(self.device).float().div_(255).sub_(mean).div_(sd).permute(0, 3, 1, 2)

    def stage(self, stride: int, before: Tensor) -> Tensor:
        """Return the output at one of `STRIDES`, given the one before it or, for the first, `pixels`."""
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
        timm_config(self.name)  # refuses an unknown name
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            model = timm.create_model(self.name).eval()
        if self.path:
            try:
                timm.models.load_checkpoint(model, str(self.path))
            except (RuntimeError, SafetensorError) as error:
                raise GazeforageError(
                    f"{self.path} is damaged, or does not hold weights for {self.name} ({str(error)[:160]}). "
                    "Copy or download it again, or name the backbone that it belongs to."
                ) from error
        if self.is_default:
            _fold_norms(model)
        return model.requires_grad_(False).to(self.device, memory_format=torch.channels_last)

    @cached_property
    def _stages(self) -> dict[int, nn.Module]:
        model = self._model
        try:
            stages = _cut_into_stages(model)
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


def _fold_norms(resnet: nn.Module) -> None:
    """Let each convolution do the work of the batch norm after it, which saves 8 % of each scene's time."""
    for part in list(resnet.modules()):
        for (first, before), (second, after) in pairwise(list(part.named_children())):
            if isinstance(before, nn.Conv2d) and isinstance(after, nn.BatchNorm2d):
                setattr(part, first, nn.utils.fuse_conv_bn_eval(before, after))
                setattr(part, second, nn.Identity())


def _cut_into_stages(model: Any) -> dict[int, nn.Module]:
    """timm runs a network from end to end, and foveation must blur between its stages."""
    last_at = {info["reduction"]: index for index, info in enumerate(model.feature_info)}
    is_nested = any("." in info["module"] for info in model.feature_info)
    wanted = tuple(last_at[stride] for stride in STRIDES)
    flat = timm.models.FeatureListNet(model, wanted, flatten_sequential=is_nested)
    layers = list(flat.values())
    ends = [list(flat).index(name) + 1 for name in flat.return_layers]
    spans = zip(STRIDES, pairwise([0, *ends]), strict=True)
    return {stride: nn.Sequential(*layers[start:end]) for stride, (start, end) in spans}
