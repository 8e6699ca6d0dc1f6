import hashlib
import struct
import unicodedata
import zlib
from pathlib import Path, PureWindowsPath

import numpy as np
import profiles
import pytest
from PIL import Image, ImageCms, ImageDraw

from gazeforage.stimuli import GazeforageError
from gazeforage.stimuli.files import paths as files
from gazeforage.stimuli.files.images import picture_file
from gazeforage.stimuli.files.paths import find_path
from gazeforage.stimuli.items.pool import builtin_pool, folder_pool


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


GREEN = (40, 170, 90)


@pytest.mark.parametrize(
    ("suffix", "mode", "stored", "profile", "shown"),
    [
        *(
            (suffix, "RGB", profiles.in_adobe_rgb(GREEN), profiles.adobe_rgb(), GREEN)
            for suffix in ("png", "jpg", "tif", "webp")
        ),
        ("png", "RGBA", (*profiles.in_adobe_rgb(GREEN), 255), profiles.adobe_rgb(), GREEN),
        ("png", "RGBA", (*profiles.in_adobe_rgb(GREEN), 0), profiles.adobe_rgb(), (255, 255, 255)),
        ("png", "P", profiles.in_adobe_rgb(GREEN), profiles.adobe_rgb(), GREEN),
        *((suffix, "CMYK", (255, 0, 255, 0), profiles.inks(GREEN), GREEN) for suffix in ("jpg", "tif")),
        ("png", "L", 128, profiles.linear_grey(), (188, 188, 188)),  # half of the light, in sRGB
        ("png", "I;16", 128 * 257, profiles.linear_grey(), (188, 188, 188)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_colour_profile_says_what_the_levels_mean(tmp_path, suffix, mode, stored, profile, shown):
    Image.new(mode, (16, 16), stored).save(tmp_path / f"a.{suffix}", icc_profile=profile, lossless=True)
    assert picture_file(tmp_path / f"a.{suffix}").rgb().getpixel((8, 8)) == pytest.approx(shown, abs=4)


@pytest.mark.parametrize(
    "profile",
    [None, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), profiles.inks(GREEN)],
    ids=["none", "srgb", "of-another-mode"],
)
def test_a_picture_that_needs_no_conversion_keeps_its_levels_and_its_digest(tmp_path, profile):
    Image.new("RGB", (4, 4), GREEN).save(tmp_path / "a.png", icc_profile=profile)
    file = picture_file(tmp_path / "a.png")
    assert file.rgb().getpixel((0, 0)) == GREEN
    assert file.digest == hashlib.sha256((tmp_path / "a.png").read_bytes() + b"\0").hexdigest()[:16]


def test_a_damaged_colour_profile_is_named(tmp_path):
    Image.new("RGB", (4, 4), GREEN).save(tmp_path / "a.png", icc_profile=profiles.adobe_rgb()[:100])
    with pytest.raises(GazeforageError, match=r"a\.png has a damaged colour profile"):
        picture_file(tmp_path / "a.png")


def save_with_16_bits(path, levels):
    """Write one pixel. Pillow cannot write colours of 16 bits."""
    pixel = struct.pack(f">{len(levels)}H", *levels)
    if path.suffix == ".ppm":
        path.write_bytes(b"P6 1 1 65535 " + pixel)
        return
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[len(levels)]
    header = struct.pack(">IIBBBBB", 1, 1, 16, colour_type, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(b"\0" + pixel), b"IEND")
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def test_twelve_bits_in_a_file_of_sixteen_are_named(tmp_path, caplog):
    dark = {
        "grey.png": [4000],
        "grey-alpha.png": [4000, 65535],
        "rgb.png": [4000, 2000, 1000],
        "rgb.ppm": [4000, 2000, 1000],
        "rgba.png": [4000, 2000, 1000, 65535],
    }
    for name, levels in (dark | {"bright.png": [40000, 2000, 1000]}).items():
        save_with_16_bits(tmp_path / name, levels)
    Image.new("RGB", (1, 1), (15, 7, 3)).save(tmp_path / "night.png")
    assert len(folder_pool(tmp_path, side_px=64).items) == 7
    assert [record.args[0].name for record in caplog.records] == sorted(dark)


def test_a_picture_that_cannot_be_seen_is_never_in_the_pool(tmp_path):
    Image.new("RGB", (9, 9), "white").save(tmp_path / "white.jpg")
    Image.new("RGBA", (9, 9)).save(tmp_path / "clear.png")
    drawing = Image.new("L", (64, 64), "white")
    ImageDraw.Draw(drawing).line((0, 30, 63, 30), 225)
    drawing.save(tmp_path / "pencil.jpg", quality=95)
    with pytest.raises(GazeforageError) as refused:
        folder_pool(tmp_path, side_px=64)
    named = [Path(message.partition(" is all white")[0]).name for message in refused.value.args]
    assert named == ["clear.png", "white.jpg"]


def test_a_path_typed_on_windows_is_found(tmp_path):
    (tmp_path / "Fotos").mkdir()
    (stored := tmp_path / "Fotos" / unicodedata.normalize("NFD", "Baño.JPG")).touch()
    assert find_path(tmp_path, "fotos\\baño.jpg").samefile(stored)
    with pytest.raises(GazeforageError, match=r"The closest is Fotos\."):
        find_path(tmp_path, "foto/baño.jpg")


def test_a_full_path_on_windows_starts_from_its_drive(tmp_path, monkeypatch):
    drive = Path(tmp_path.anchor) if tmp_path.drive else tmp_path / "C:\\"
    (folder := drive / tmp_path.relative_to(tmp_path.anchor) / "lab").mkdir(parents=True)
    monkeypatch.setattr(files, "PurePath", PureWindowsPath)
    assert find_path(tmp_path, str(PureWindowsPath(drive.name or drive, folder.relative_to(drive)))) == folder


def test_the_built_in_pictures_all_differ():
    items = builtin_pool().items
    assert 550 <= len(items) == len({item.digest for item in items}) == len({item.name for item in items})


def test_a_file_has_its_own_spelling_on_a_disk_that_ignores_letter_case(tmp_path, monkeypatch):
    (tmp_path / "Fotos").mkdir()
    (tmp_path / "Fotos" / "Sala.JPG").touch()
    with monkeypatch.context() as patch:
        patch.setattr("os.path.exists", lambda path: True)  # as Windows and macOS answer for these names
        found = find_path(tmp_path, "fotos/sala.jpg")
    assert found.parts[-2:] == ("Fotos", "Sala.JPG")
