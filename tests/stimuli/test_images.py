import struct
import unicodedata
import zlib

import numpy as np
import pytest
from PIL import Image

from gazeforage.stimuli import GazeforageError
from gazeforage.stimuli.files import find_path
from gazeforage.stimuli.images import picture_file
from gazeforage.stimuli.pool import builtin_pool, folder_pool


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_photograph_taken_sideways_stands_upright(tmp_path, suffix):
    stored = Image.new("RGB", (60, 40), "black")
    stored.paste("white", (0, 0, 30, 40))
    exif = Image.Exif()
    exif[0x0112] = 6  # the stored left edge is the top
    stored.save(tmp_path / f"a.{suffix}", exif=exif)
    file = picture_file(tmp_path / f"a.{suffix}")
    pixels = np.asarray(file.rgb())
    assert file.size_px == (40, 60)
    assert pixels.shape == (60, 40, 3)
    assert pixels[:25].min() > 240
    assert pixels[35:].max() < 15


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bit_grey_keeps_its_tones(tmp_path, suffix):
    Image.fromarray(np.array([[0, 257 * 100, 65535]], np.uint16)).save(tmp_path / f"a.{suffix}")
    assert np.asarray(picture_file(tmp_path / f"a.{suffix}").rgb())[0, :, 0].tolist() == [0, 100, 255]


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_becomes_white(tmp_path, mode):
    image = Image.new("RGBA", (2, 1), (0, 0, 0, 0))
    image.putpixel((1, 0), (0, 0, 0, 255))
    image.convert(mode).save(tmp_path / "a.png")
    assert np.asarray(picture_file(tmp_path / "a.png").rgb())[0].tolist() == [[255] * 3, [0] * 3]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_cut_off_file_is_found_at_once(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(GazeforageError, match=rf"a\.{suffix} is damaged"):
        picture_file(path)


def test_an_enormous_picture_is_refused_from_its_header(tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 60_000, 60_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(GazeforageError, match="more than 80 megapixels"):
        picture_file(tmp_path / "a.png")


def test_a_picture_that_changes_after_loading_is_never_shown(tmp_path):
    Image.new("L", (4, 4), 1).save(tmp_path / "a.png")
    file = picture_file(tmp_path / "a.png")
    Image.new("L", (4, 4), 2).save(tmp_path / "a.png")
    with pytest.raises(GazeforageError, match="has changed"):
        file.rgb()


def test_a_messy_folder_gives_its_pictures_once_each(tmp_path, caplog):
    (tmp_path / "toys").mkdir()
    Image.new("RGB", (100, 50), "red").save(tmp_path / unicodedata.normalize("NFD", "piña.PNG"))
    Image.new("CMYK", (30, 30), (255, 0, 0, 0)).save(tmp_path / "toys" / "ball.JPG")
    (tmp_path / "zz copy.jpg").write_bytes((tmp_path / "toys" / "ball.JPG").read_bytes())
    for stray in ("Thumbs.db", ".DS_Store", "._piña.PNG", "desktop.ini", "phone.HEIC"):
        (tmp_path / stray).write_bytes(b"x")
    pool = folder_pool(tmp_path, side_px=64)
    assert [item.name for item in pool.items] == ["piña.PNG", "toys/ball.JPG"]
    wide = pool.sources["item/piña.PNG"].load()
    assert [wide.getpixel((32, y)) for y in (10, 32, 54)] == [(255, 255, 255), (255, 0, 0), (255, 255, 255)]
    assert "is a copy of toys/ball.JPG" in caplog.text
    assert "phone.HEIC is left out" in caplog.text


def test_a_path_typed_on_windows_is_found(tmp_path):
    (tmp_path / "Fotos").mkdir()
    (stored := tmp_path / "Fotos" / unicodedata.normalize("NFD", "Baño.JPG")).touch()
    assert find_path(tmp_path, "fotos\\baño.jpg").samefile(stored)
    with pytest.raises(GazeforageError, match=r"The closest is Fotos\."):
        find_path(tmp_path, "foto/baño.jpg")


def test_the_built_in_pictures_all_differ():
    items = builtin_pool().items
    assert 550 <= len(items) == len({item.digest for item in items}) == len({item.name for item in items})
