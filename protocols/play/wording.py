"""Instructions that follow the settings: each kind of trial says which sentences are true of it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gazeforage.protocols.schema.texts import LANGUAGES, fill
from gazeforage.protocols.schema.trial_settings import TrialSettings

Sentences = dict[str, dict[str, float | str]]
"""Some sentences by name, each with what goes in its placeholders."""


class Wording(NamedTuple):
    """One sentence in each language."""

    en: str
    es: str


_SOMETIMES = Wording("In some trials: {sentence}", "En algunos ensayos: {sentence}")


def has_own_text(settings: TrialSettings, name: str) -> bool:
    """Return whether the protocol has replaced the text `name`."""
    return bool(getattr(settings.texts, name) != LANGUAGES[settings.language][name])


def instructions_from(
    paragraphs: Sequence[Mapping[str, Wording]], kinds: Sequence[Sentences], language: str
) -> str:
    """Return the sentences that hold for any of a block's `kinds` of trial, in the order of `paragraphs`.

    Where a number differs between them, all its values are given.
    """
    written = []
    for paragraph in paragraphs:
        sentences = []
        for name, wording in paragraph.items():
            uses = [kind[name] for kind in kinds if name in kind]
            if not uses:
                continue
            values = {key: sorted({use[key] for use in uses}) for key in uses[0]}
            sentence = fill(getattr(wording, language), **values)
            if len(uses) < len(kinds):
                sentence = sentence[0].lower() + sentence[1:]
                sentence = fill(getattr(_SOMETIMES, language), sentence=sentence)
            sentences.append(sentence)
        written.append(" ".join(sentences))
    return "\n\n".join(filter(None, written))


def hint_text(settings: TrialSettings, name: str) -> str:
    """Return one of the `hint_` texts, or nothing if it is not to be shown.

    A study that has its own `go_on` may be in another language, so it shows only hints of its own.
    """
    is_foreign = has_own_text(settings, "go_on") and not has_own_text(settings, name)
    return "" if is_foreign or not settings.look.hints else str(getattr(settings.texts, name))
