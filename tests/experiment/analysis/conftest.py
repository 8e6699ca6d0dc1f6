import pytest
from PIL import Image

from gazeforage.experiment.analysis.tasks.foraging.read_wang import read_foraging_clicks
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions


@pytest.fixture(scope="session")
def searchers(shared):
    """The Interiors participants, with the scanpaths as published."""
    return read_visions(shared / "interiors")


@pytest.fixture(scope="session")
def foragers(shared):
    return read_foraging_clicks(shared / "foraging-human")


@pytest.fixture(scope="session")
def two_kinds_of_scene(make_study, tmp_path_factory):
    """A search study of four tidy scenes and four cluttered ones."""
    folder = tmp_path_factory.mktemp("scenes")
    lines = ["image,target_left_px,target_top_px,target_width_px,target_height_px,condition"]
    for index, kind in enumerate(["tidy", "cluttered"] * 4):
        Image.new("L", (800, 500), 20 * index).save(folder / f"{index}.png")
        lines.append(f"{index}.png,{40 * index},50,90,60,{kind}")
    (folder / "scenes.csv").write_text("\n".join(lines))
    return make_study(blocks=[{"task": "search"}], search={"scenes": str(folder / "scenes.csv")})
