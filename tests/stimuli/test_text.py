"""Text as it is drawn. Pillow's layout through raqm and FriBiDi is the independent reference."""

import pytest
from fonts import square_font
from needs import need
from PIL import Image, ImageChops, ImageDraw, ImageFont, features

from gazeforage.protocols.schema.texts import LANGUAGES
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Screen, Text
from gazeforage.stimuli.text.fonts import default_font

WHITE = (255, 255, 255)


def drawn(text, width_px=1200, font=None, size_px=28):
    screen = Screen("message", (1200, 400), (0, 0, 0), (Text(text, 600, 200, size_px, WHITE, width_px),))
    return Renderer(Gallery({}, font)).render(screen).convert("L")


def by_raqm(lines, direction, size_px=28):
    """Draw lines, centred, around the middle of the screen."""
    font = ImageFont.FreeTypeFont(default_font(), size_px, layout_engine=ImageFont.Layout.RAQM)
    height = sum(font.getmetrics())
    pitch = round(1.15 * height)
    top = 200 - (height + pitch * (len(lines) - 1)) // 2
    image = Image.new("L", (1200, 400))
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((600, top + number * pitch), line, 255, font, "ma", direction=direction)
    return image


def assert_same(ours, theirs):
    assert ours.getbbox() is not None
    assert ImageChops.difference(ours, theirs).getextrema()[1] <= 2


@pytest.fixture
def raqm(monkeypatch):
    """Keep raqm for the reference, and hide it from the product, as on a machine without FriBiDi."""
    need(features.check("raqm"), "Pillow has no raqm here; install FriBiDi")
    basic = ImageFont.Layout.BASIC
    monkeypatch.setattr(
        ImageFont, "truetype", lambda *font: ImageFont.FreeTypeFont(*font, layout_engine=basic)
    )


@pytest.mark.usefixtures("raqm")
@pytest.mark.parametrize(
    ("text", "direction"),
    [
        pytest.param("AVATAR office, Tôi đã: well-known (-1)", "ltr", id="latin"),
        pytest.param("Нажмите пробел, Πατήστε", "ltr", id="cyrillic-and-greek"),
        pytest.param("לחצו על (כל) התמונות [20 נקודות]!", "rtl", id="hebrew-brackets"),
        pytest.param("שָׁלוֹם", "rtl", id="hebrew-points"),
        pytest.param("לחצו Enter now להמשך \u200e-1.", "rtl", id="latin-in-hebrew"),
        pytest.param("Press רווח עכשיו, then 3.", "ltr", id="hebrew-in-latin"),
        pytest.param("اضغط على المسافة (Space) لديك 20 نقرة.", "rtl", id="arabic"),
        pytest.param("السَّلَامُ لا", "rtl", id="arabic-marks"),
        pytest.param("می\u200cخواهم ۱۲۳ بار", "rtl", id="persian"),  # noqa: RUF001
    ],
)
def test_a_line_is_drawn_as_raqm_draws_it(text, direction):
    assert_same(drawn(text), by_raqm([text], direction))


@pytest.mark.slow
@pytest.mark.usefixtures("raqm")
@pytest.mark.parametrize("size_px", [18, 28])
def test_the_built_in_texts_are_drawn_as_raqm_draws_them(size_px):
    for texts in LANGUAGES.values():
        for text in (text for text in texts.values() if len(text) < 60):
            assert_same(drawn(text, size_px=size_px), by_raqm(text.split("\n"), "ltr", size_px))


@pytest.mark.usefixtures("raqm")
def test_latin_breaks_only_at_spaces():
    assert_same(drawn("a  well-known/old word", 150), by_raqm(["a", "well-known/old", "word"], "ltr"))


@pytest.mark.usefixtures("raqm")
def test_a_line_keeps_the_direction_of_its_paragraph():
    assert_same(drawn("לחצו על המקש Enter עכשיו.", 200), by_raqm(["לחצו על המקש", "Enter עכשיו."], "rtl"))


def test_a_pair_of_brackets_stays_with_the_latin_words_that_it_follows():
    assert_same(drawn("א ab (cd) ב"), drawn("א \u2066ab (cd)\u2069 ב"))


@pytest.mark.parametrize(
    ("text", "width_in_characters", "lines"),
    [
        pytest.param("请尽可能多地收集", 3, "请尽可\n能多地\n收集", id="chinese"),
        pytest.param("请按键。继续", 3, "请按\n键。继\n续", id="no-stop-begins-a-line"),
        pytest.param("あい「う」え", 3, "あい\n「う」\nえ", id="no-bracket-ends-a-line"),
        pytest.param("𠮷𠮷𠮷", 2, "𠮷𠮷\n𠮷", id="beyond-16-bits"),
        pytest.param("ภาษาไทย", 5, "ภาษา\nไทย", id="thai-between-words"),
        pytest.param("a b\u00a0c", 3, "a\nb\u00a0c", id="no-break-space"),
    ],
)
def test_where_lines_break(text, width_in_characters, lines, tmp_path):
    font = square_font(tmp_path / "squares.ttf", text.replace("\u00a0", ""))
    assert_same(drawn(text, 28 * width_in_characters, font), drawn(lines, font=font))


def test_half_a_character_is_drawn_as_the_replacement_mark():
    assert_same(drawn("caf\udce9"), drawn("caf\ufffd"))


def test_a_web_font_is_drawn_like_the_font_that_it_packs(tmp_path):
    packed = square_font(tmp_path / "a.woff", "a", "woff")
    assert_same(drawn("aa", font=packed), drawn("aa", font=square_font(tmp_path / "a.ttf", "a")))


@pytest.mark.parametrize("text", ["", " \n\n", "\u200f"], ids=ascii)
def test_a_text_with_no_ink_draws_nothing(text):
    assert drawn(text).getbbox() is None
