"""Which setting makes one of a study's screens, or one of its items, unreadable."""

import re
import unicodedata
from collections.abc import Iterator

from gazeforage.experiment.study.block_screens import StudyScreen
from gazeforage.experiment.study.loading import PROTOCOL_FILE, Study
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.protocols.planning.design import distinct_blocks
from gazeforage.protocols.schema.paths import path_to
from gazeforage.protocols.schema.settings import Place, parts_of
from gazeforage.protocols.tasks.items.checks import faults_on_rig
from gazeforage.protocols.tasks.items.kinds import Looks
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
    for place, message in _faults_of_items(study, renderer):
        messages.append(f"{study.folder / PROTOCOL_FILE}, {path_to(place)}: {message}")
    return list(dict.fromkeys(messages))


def _faults_of_items(study: Study, renderer: Renderer) -> Iterator[tuple[Place, str]]:
    """Screens hold only the items that one trial drew. So each kind and change is asked, in any task."""
    font = renderer.font(study.protocol.look.text_px)
    for block in distinct_blocks(study.protocol):
        for cell in block.cells:
            section = cell.settings.of(block.entry.task)
            for place, part in parts_of(section, (block.entry.task,)):
                is_unplayed = place[1:2] == ("conditions",) and place[2] != getattr(
                    section, "condition", None
                )
                if isinstance(part, Looks) and not is_unplayed:
                    for keys, message in faults_on_rig(
                        part, font, cell.settings.look.background, study.rig.gamma
                    ):
                        yield cell.place_of(*place, *keys), message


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
