"""Sliding a cue's features over a scene's."""

import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.foveation import foveate
from gazeforage.agents.vision.pictures import CELL_PX, STRIDE_PX
from gazeforage.agents.vision.retina import Optics
from gazeforage.stimuli.files.cache import Arrays
from gazeforage.stimuli.geometry import Point

_GREY = (128, 128, 128)


def match(
    backbone: Backbone, image: Image.Image, cue: Image.Image, fixation_px: Point, optics: Optics, side: int
) -> Arrays:
    """Return the highest cosine between centred features in each of side × side cells, and where it is."""
    first_stage = backbone.loaded().features([image], [4])[4]
    features = foveate(backbone, first_stage, fixation_px, optics.beta, optics.fovea_px)
    mean = features.mean((2, 3), keepdim=True)
    features, template = features - mean, _template(backbone, cue) - mean
    padding = (template.shape[2] // 2, template.shape[3] // 2)
    window = torch.ones_like(template[:, :1])
    energy = functional.conv2d(features.square().sum(1, keepdim=True), window, padding=padding)
    cosine = functional.conv2d(features, template, padding=padding) / (energy.sqrt() * template.norm() + 1e-6)
    best, where = functional.adaptive_max_pool2d(cosine, side, return_indices=True)
    places = torch.stack([where % cosine.shape[3], where // cosine.shape[3]], -1).view(-1, 2)
    last_px = torch.tensor(image.size, device=places.device) - 1
    places_px = ((places + 0.5) * STRIDE_PX).minimum(last_px)
    return {"best": best.flatten().cpu().numpy(), "places_px": places_px.cpu().numpy()}


def _template(backbone: Backbone, image: Image.Image) -> Tensor:
    """Return the features of the cue on grey, over an odd number of rows and of columns."""
    width, height = (STRIDE_PX * (side // (2 * STRIDE_PX) * 2 + 1) for side in image.size)
    odd = Image.new("RGB", (width, height), _GREY)
    odd.paste(image, ((width - image.width) // 2, (height - image.height) // 2))
    features = backbone.features([ImageOps.expand(odd, CELL_PX, _GREY)], [STRIDE_PX])[STRIDE_PX]
    border = CELL_PX // STRIDE_PX
    return features[:, :, border:-border, border:-border]
