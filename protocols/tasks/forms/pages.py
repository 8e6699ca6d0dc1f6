"""`task: pages`: text to read, with or without a picture."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from gazeforage.protocols.planning.design import Cell, cells_of_task
from gazeforage.protocols.planning.task import BlockPlan, Summary
from gazeforage.protocols.play.outcomes import StepPassed
from gazeforage.protocols.play.stage import Script, Stage, page
from gazeforage.protocols.play.steps import go_on
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError, Settings, path_named
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.forms.form import Form, Words
from gazeforage.stimuli.catalogue import Catalogue, Illustration
from gazeforage.stimuli.files.images import picture_file, scaled, shrink_to_fit
from gazeforage.stimuli.gallery import Source, Stimuli, key_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.scenes.finding import PictureSearch
from gazeforage.stimuli.screen import Picture, Screen, Text

_PICTURE_SHARE = 0.55
"""Of a page's height, at most. The text stands below."""
_WORDS_PER_S = 3.0


class Page(Settings):
    """One screen, which the space bar leaves."""

    PATHS = ("picture",)

    text: Words
    """What it says."""
    picture: str | None = None
    """A file to show above the text, shrunk to fit."""


class PagesSettings(Settings):
    """What a block of pages holds."""

    BLOCK_KEYS = ("pages",)

    pages: tuple[Page, ...] = Field((), max_length=100)
    """In order."""


class Pages(Form):
    """Pages of text, such as a welcome or further instructions."""

    name = "pages"
    Settings = PagesSettings

    def check(self, cell: Cell) -> Iterator[SettingError]:
        if not cell.settings.of(self.name).pages:
            yield SettingError("add `pages`: a list, each with its `text`.", place=("blocks", cell.source))

    def load(self, folder: Path, protocol: Protocol) -> Stimuli:
        pictures: dict[str, Illustration] = {}
        sources = {}
        for cell in cells_of_task(protocol, self.name):
            for number, each in enumerate(cell.settings.of(self.name).pages):
                if each.picture is None or each.picture in pictures:
                    continue
                place = cell.place_of(self.name, "pages", number, "picture")
                file = picture_file(path_named(folder, each.picture, *place))
                pictures[each.picture] = Illustration(each.picture, file.digest, file.size_px)
                sources[key_of("picture", each.picture)] = Source(file.digest, file.rgb)
        return Stimuli(pictures=tuple(pictures.values()), sources=sources)

    def load_again(self, protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Stimuli:
        cells = cells_of_task(protocol, self.name)
        names = {each.picture for cell in cells for each in cell.settings.of(self.name).pages}
        pictures = []
        sources = {}
        for picture in catalogue.pictures:
            file = search.picture(picture.name, picture.digest) if picture.name in names else None
            if file is not None:
                pictures.append(picture)
                sources[key_of("picture", picture.name)] = Source(file.digest, file.rgb)
        return Stimuli(pictures=tuple(pictures), sources=sources)

    def describe(self, block: BlockPlan, catalogue: Catalogue) -> Summary:
        pages = block.design.settings.of(self.name).pages
        words = sum(len(each.text.split()) for each in pages)
        return Summary(label=f"{len(pages)} to read", opening_s=words / _WORDS_PER_S)

    def methods(self, settings: TrialSettings, catalogue: Catalogue, distance_px: float) -> list[str]:
        return []

    def open_block(
        self, stage: Stage, block: BlockPlan, first_step: int, catalogue: Catalogue
    ) -> Script[None]:
        pages = stage.settings.of(self.name).pages
        for place in range(first_step, len(pages)):
            yield from go_on(stage, _screen(stage, pages[place], catalogue))
            stage.record(StepPassed(block=block.number, place=place))


def _screen(stage: Stage, content: Page, catalogue: Catalogue) -> Screen:
    settings = stage.settings
    if content.picture is None:
        return page(settings, content.text, waits=True)
    look = settings.look
    width, height = look.page_px
    room_px = round(_PICTURE_SHARE * height)
    size_px = next(each.size_px for each in catalogue.pictures if each.name == content.picture)
    shown_px = scaled(size_px, shrink_to_fit(size_px, (width, room_px)))
    box = Box((width - shown_px[0]) // 2, room_px - shown_px[1], *shown_px)
    text = f"{content.text}\n\n{settings.texts.go_on}"
    words = Text(text, width // 2, (room_px + height) // 2, look.text_px, look.ink, width)
    return stage.make_screen("instructions", Picture(key_of("picture", content.picture), box), words)
