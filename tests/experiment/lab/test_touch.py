"""`pointer: touch`, and the pointer's path."""

import importlib
import pkgutil
import re

import pytest
from all_rounder import AllRounder
from commands import refusal
from virtual_lab import CTRL
from volunteer import BLINK, Click

from gazeforage import protocols
from gazeforage.experiment import read_tables
from gazeforage.experiment.lab.display.base import Button
from gazeforage.experiment.records.journal.entries import Flips
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.play.events import Press
from gazeforage.protocols.play.touch_wording import for_touch
from gazeforage.protocols.play.wording import Wording
from gazeforage.protocols.schema.texts import LANGUAGES
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.screen import Text

NOT_FOR_FINGERS = re.compile(r"(?i)\bclic|\bkeys?\b|tecla|space|espaci|button|botón|\bpress|\bpulse|wheel")
TOUCH = {"pointer": "touch", "tracker": "none"}


class Finger(AllRounder):
    """It has no keyboard, and finds a button by the words on the display."""

    def __init__(self, lab):
        super().__init__(stay=2)
        self._lab = lab

    def _tap(self, label):
        display = self._lab.display
        (text,) = (each for each in display.extras if isinstance(each, Text) and each.text == label)
        left, top = display.hands.origin
        return Click(text.x_px - left, text.y_px - top)

    def acts(self):
        for act in super().acts():
            if act == "space":
                act = self._tap("Next") if self.screen.timed else Click(3, 3, "right")
            assert act == BLINK or isinstance(act, Click)
            yield act

    def _scene(self, screen):
        yield Click(500, 500)  # which answers nothing
        yield self._tap("Present")

    def _radius(self, screen):
        if "radius_px" not in self.trials[-1]:
            self.trials[-1]["radius_px"] = 101
            yield self._tap("Back")
        else:
            yield from (Click(41, 400), Click(41 + 60, 700 - 81), self._tap("Done"))
        yield from self._while(lambda: self.screen.phase == "radius")

    def _confidence(self, screen):
        yield Click(*map(round, screen.prompt.boxes[3].centre))


@pytest.mark.slow
def test_every_answer_is_a_tap_and_no_screen_speaks_of_keys(make_lab):
    search = {
        "answer_keys": {"f": "present", "j": "absent"},
        "budgets": None,
        "stop_on_target": False,
        "reports": ["location", "circle", "confidence"],
        "generated_scenes": 1,
    }
    blocks = [{"task": "search"}, {"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
    lab = make_lab(
        blocks=blocks, block_order="fixed", rig=TOUCH, search=search, foraging={"leave": {"travel_s": 1}}
    )
    shown, at_the_dot = set(), set()

    def note(display):
        screen = display.screen
        shown.update(
            [screen.pointer, screen.hint], (each.text for each in screen.elements if type(each) is Text)
        )
        if screen.spot:
            at_the_dot.update(each.text for each in display.extras if type(each) is Text)

    lab.on_flip = note
    end = lab.run(volunteer=Finger(lab))
    searched, foraged = read_tables(lab.folder).trials.itertuples()
    assert (searched.answer, searched.location_clicks, searched.confidence) == ("present", 2, 4)
    assert (searched.response_x_px, searched.response_y_px, searched.radius_px) == (41, 700, 101)
    assert (foraged.end_reason, len(read_tables(lab.folder).clicks)) == ("left", 2)
    assert not {"arrow", "dot"} & shown
    assert not [text for text in shown if NOT_FOR_FINGERS.search(text)]
    assert at_the_dot == {"Present", "Absent", "Next"}
    assert verify(open_session(end.folder)) > 10


@pytest.mark.slow
def test_a_finger_that_bounces_passes_one_page_even_in_a_shrunk_rehearsal(make_lab):
    pages = {"task": "pages", "pages": [{"text": "One"}, {"text": "Two"}]}
    blocks = [pages, {"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
    lab = make_lab(blocks=blocks, rig=TOUCH, foraging={"leave": {"travel_s": 1}})
    lab.display_px, seen = (1100, 1090), []

    def tap():
        hands = lab.display.hands
        hands.inputs.append(Button(hands.clock.now_s(), "left", True, (5, 5)))

    lab.when("instructions", 0.5, tap)
    lab.when("instructions", 0.6, tap)
    lab.when("instructions", 1.5, lambda: seen.append(lab.display.screen.elements[0].text))
    lab.when("instructions", 1.6, CTRL["q"] + "y")
    lab.run(tracker="mouse", volunteer=type("Still", (AllRounder,), {"_instructions": lambda *_: ()})())
    assert seen == ["Two\n\nTap the screen to go on."]
    assert lab.display.size_px[0] >= 1920


def test_a_stimulus_that_leaves_no_room_for_buttons_is_refused(make_study):
    blocks = [{"task": "foraging", "condition": "UnValEqPre"}]
    study = make_study(
        blocks=blocks, foraging={"leave": {"travel_s": 1}}, rig=TOUCH | {"size_px": [1100, 1090]}
    )
    assert "the screen array leaves no room for its buttons (Next)" in refusal("check", study)


def wordings_in(value):
    if isinstance(value, Wording):
        yield value
    elif isinstance(value, dict | tuple | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from wordings_in(each)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_built_in_sentence_has_its_twin(language):
    texts = list(LANGUAGES[language].values())
    for module in pkgutil.walk_packages(protocols.__path__, f"{protocols.__name__}."):
        for name, value in vars(importlib.import_module(module.name)).items():
            if "KEY_NAMES" not in name and not name.startswith("__"):
                texts += (getattr(each, language) for each in wordings_in(value))
    settings = TrialSettings(language=language)
    filled = (re.sub(r"\{\w+\}", "20", text.replace("{keys}", "F: Yes. J: No")) for text in texts)
    reworded = [for_touch(text, settings) for text in filled if "{}" not in text]
    assert len(reworded) > 60
    assert [text for text in reworded if NOT_FOR_FINGERS.search(text)] == []


def test_a_studys_own_words_stay_and_so_do_the_sentences_around_ours():
    settings = TrialSettings()
    own = "How often do you click on advertisements? Press any key."
    assert for_touch(own, settings) == own
    ours = "In some trials: answer with a key, as quickly and accurately as you can.\nF: Yes. Enter: No."
    assert for_touch(f"{ours} In some trials: you have 3 seconds.", settings) == (
        "In some trials: tap your answer, as quickly and accurately as you can. "
        "In some trials: you have 3 seconds."
    )


@pytest.mark.slow
def test_the_pointers_place_is_logged_in_every_frame_of_a_trial(make_lab):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}]
    lab = make_lab(blocks=blocks, foraging={"learn": "show"})
    truth = {}

    def note(display):
        if display.screen.timed:
            (x_px, y_px), (left, top) = display.pointer_px, display.hands.origin
            truth[display.hands.clock.now_s()] = x_px - left, y_px - top

    lab.on_flip = note
    entries = list(
        open_session(lab.run(tracker="none", volunteer=AllRounder(pace=3)).folder).segments[0].entries()
    )
    flips = [each for each in entries if isinstance(each, Flips)]
    path = {t_s: (x_px, y_px) for each in flips for t_s, x_px, y_px in each.pointer_path()}
    assert len(truth) > 240
    assert {t_s: path[t_s] for t_s in truth} == truth
    assert {each.trial for each in flips} == {None, 1, 2}
    n_presses = sum(isinstance(each, Press) for each in entries)
    assert sum(len(each.pointer) for each in flips) <= n_presses + len(flips), "only moves are stored"
