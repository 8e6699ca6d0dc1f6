"""Fit the model of crowding for the default backbone, at the optics of the shipped agents, and ship it."""

import json

import torch

from gazeforage.agents.vf.recipe import load_recipe
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.crowding import SHIPPED_FITS, fit_crowding, name_of_fit

if __name__ == "__main__":
    options = BackboneOptions()
    lines = []
    for recipe in ("vf", "vf-fitted", "ivsn-nn"):
        optics = load_recipe(recipe).stages[-1].optics
        weights = fit_crowding(options, torch.device("cpu"), optics).tolist()
        lines.append(f" {json.dumps(name_of_fit(BackboneFile(options), optics))}: {json.dumps(weights)}")
    SHIPPED_FITS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
