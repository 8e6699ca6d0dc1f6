import json

from gazeforage.agents.vf.recipe import load_recipe

TINY = {"steps": 48, "trials": 4, "horizon": 4, "minibatch": 8}


def small(name, folder, network=None, stage=TINY, **changes):
    """Write a built-in recipe at a small size, with the optics whose fit is shipped."""
    recipe = load_recipe(name).model_dump(mode="json") | changes
    recipe["network"] |= network or {"blocks": 1, "width": 8, "heads": 1}
    recipe["stages"] = [each | stage | {"beta": 1, "fovea_px": 256} for each in recipe["stages"]]
    (folder / "recipe.yaml").write_text(json.dumps(recipe), encoding="utf-8")
    return folder / "recipe.yaml"
