"""A packed study has its trial tables, sounds, pictures of kinds and plan of analysis."""

import wave
import zipfile

import pytest
from PIL import Image

from gazeforage.experiment import load_study, pack
from gazeforage.protocols.planning.digest import design_digest

PICTURE = "search.array.kinds.target.picture"


def write_stimuli(folder):
    folder.mkdir(parents=True)
    for name in ("red", "blue", "green", "black"):
        Image.new("RGB", (40, 40), name).save(folder / f"{name}.png")
    with wave.open(str(folder / "ping.wav"), "wb") as sound:
        sound.setparams((1, 2, 44100, 0, "NONE", ""))
        sound.writeframes(b"\0\x10\0\xf0" * 2000)


@pytest.mark.parametrize("where", ["media", "../media"])
def test_a_packed_study_is_the_same_with_its_files_gone(make_study, tmp_path, where):
    folder = tmp_path / "lab" / "study"
    write_stimuli((folder / where).resolve())
    others = {"picture": {"any_of": [f"{where}/green.png", f"{where}/black.png"]}}
    make_study(
        folder=folder,
        blocks=[{"task": "search", "table": "trials.csv"}],
        search={
            "array": {"size": 4, "kinds": {"target": {"picture": f"{where}/red.png"}, "other": others}},
            "answer_keys": {"f": "present", "j": "absent"},
        },
        sounds={"right": f"{where}/ping.wav"},
    )
    (folder / "trials.csv").write_text(
        f"hue,{PICTURE}\nred,{where}/red.png\nblue,{where}/blue.png\n", "utf-8"
    )
    (folder / "analysis.yaml").write_text("version: 1\n", "utf-8")
    before = load_study(folder)
    with zipfile.ZipFile(pack(folder, tmp_path / "study.zip")) as archive:
        archive.extractall(tmp_path / "unpacked")
    (tmp_path / "lab").rename(tmp_path / "gone")
    after = load_study(tmp_path / "unpacked")
    assert design_digest(after.protocol, after.catalogue) == design_digest(before.protocol, before.catalogue)
    assert (len(after.catalogue.pictures), len(after.catalogue.sounds)) == (4, 1)
    assert (tmp_path / "unpacked" / "analysis.yaml").is_file()
