"""Fit the prior that nnELM uses for scenes with no saliency map, and write agents/nnelm/prior.json.

python scripts/distil_prior.py SCENES SALIENCY

Both are folders of pictures with the same names. The shipped file comes from the 134 Interiors scenes
and their DeepGaze II maps.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.optimize import minimize
from scipy.special import log_softmax, xlogy

from gazeforage.agents.nnelm.lattice import lattice_of
from gazeforage.agents.nnelm.prior import DISTILLED_FILE, DistilledPrior, prior_inputs
from gazeforage.agents.nnelm.sight import cell_features, scene_features
from gazeforage.agents.parameters import write_parameters
from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.backbone_file import BackboneOptions

RIDGE = 0.05
CREDIT = (
    "DeepGaze II maps (Kümmerer et al., 2017) of the Interiors scenes "
    "(Sclar et al., 2020; Bujia et al., 2022; MIT licence)"
)
Array = NDArray[np.floating]


def distil(inputs: Array, wanted: Array) -> Array:
    """Minimise the cross-entropy. `inputs` is scenes × cells × maps, and `wanted` scenes × cells."""
    scale = inputs.std((0, 1)) + 1e-6
    standard = (inputs - inputs.mean((0, 1))) / scale

    def loss(weights: Array) -> tuple[float, Array]:
        log_q = log_softmax(standard @ weights, axis=1)
        gradient = np.tensordot(np.exp(log_q) - wanted, standard, 2) / len(inputs) + RIDGE * weights
        return -(wanted * log_q).sum() / len(inputs) + RIDGE * weights @ weights / 2, gradient

    return minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x / scale


def divergence_bits(logits: Array, wanted: Array) -> float:
    return (xlogy(wanted, wanted) - wanted * log_softmax(logits, axis=1)).sum(1).mean() / np.log(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("saliency", type=Path)
    given = parser.parse_args()
    backbone = Backbone(BackboneOptions(), "cpu")
    all_inputs, all_wanted = [], []
    for path in sorted(given.scenes.iterdir()):
        image = Image.open(path)
        lattice = lattice_of(image.size)
        maps = prior_inputs(cell_features(scene_features(backbone, image, lattice)))
        saliency = lattice.resample(np.asarray(Image.open(given.saliency / path.name).convert("F")))
        all_inputs.append(maps.reshape(len(maps), -1).T)
        all_wanted.append(saliency.ravel() / saliency.sum())
    inputs, wanted = np.array(all_inputs), np.array(all_wanted)
    held_out = divergence_bits(inputs[1::2] @ distil(inputs[::2], wanted[::2]), wanted[1::2])
    flat = divergence_bits(np.zeros_like(wanted[1::2]), wanted[1::2])
    print(f"Divergence on the half of the scenes left out of a fit: {held_out:.2f} bits (flat: {flat:.2f}).")
    prior = DistilledPrior(backbone.digest, [float(f"{weight:.5g}") for weight in distil(inputs, wanted)])
    write_parameters(DISTILLED_FILE, {"prior": prior}, fitted_to=CREDIT)


if __name__ == "__main__":
    main()
