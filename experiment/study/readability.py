"""Which setting makes one of a study's screens unreadable."""

import re
import unicodedata

from gazeforage.experiment.study.block_screens import StudyScreen
from gazeforage.experiment.study.loading import PROTOCOL_FILE, Study
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.stimuli.legibility import Fault, faults_of
from gazeforage.stimuli.render import Renderer


def unreadable_texts(study: Study) -> list[str]:
    """Return a message for each thing that a participant could not read on the rig's display."""
    renderer = Renderer(study.gallery)
    rig = study.rig
    messages = []
    for shown in {each.screen: each for each in screens_of_study(study)}.values():
        for fault in faults_of(shown.screen, rig.size_px, renderer, distance_px=rig.distance_px):
            messages.append(f"{study.folder / PROTOCOL_FILE}, {_settings_of(fault, shown)}: {fault.message}")
    return list(dict.fromkeys(messages))


def _settings_of(fault: Fault, shown: StudyScreen) -> str:
    """Name the texts that make up the element at fault. A page joins several by an empty line."""
    if fault.text is None:
        return "look"
    whole = f"\n\n{fault.text.text}\n\n"
    texts = {name: text for name, text in shown.settings.texts if text and re.search(_pattern(text), whole)}
    part = unicodedata.normalize("NFC", fault.part)
    guilty = [name for name, text in texts.items() if part in unicodedata.normalize("NFC", text)]
    has_words_of_its_own = re.sub("|".join(map(_pattern, texts.values())), "", whole).strip()
    if has_words_of_its_own and shown.source is not None and not (guilty and part):
        return f"block {shown.source + 1}"
    return " and ".join(f"texts.{name}" for name in guilty or texts) or "texts"


def _pattern(text: str) -> str:
    """Return a pattern for a text as whole paragraphs, with any numbers for its placeholders."""
    pieces = map(re.escape, re.split(r"\{\w+\}", text))
    return rf"(?<=\n\n){'[-0-9./e+]+'.join(pieces)}(?=\n\n)"
