"""The base class of expected faults."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class GazeforageError(Exception):
    """A fault that the user can mend.

    Parameters
    ----------
    messages
        Each says where, what was found and what to do. They name no option and no command, since the
        console shows them too.
    field
        The parameter of the public function that the fault concerns, such as `participant`. The console
        puts the message beside that field, and the command line names its option.
    in_terminal
        What to type instead. The console leaves it out.
    """

    def __init__(self, *messages: str, field: str | None = None, in_terminal: str = "") -> None:
        super().__init__(*messages)
        self.field, self.in_terminal = field, in_terminal

    def __str__(self) -> str:
        return " ".join(filter(None, ["\n".join(self.args), self.in_terminal]))


@contextmanager
def concerning(field: str) -> Iterator[None]:
    """Lay a fault from the body at `field`, unless it names its own."""
    try:
        yield
    except GazeforageError as error:
        error.field = error.field or field
        raise


class Faults:
    """Collects faults, so that one message can list them all."""

    SHOWN = 100

    def __init__(self) -> None:
        self.messages: list[str] = []
        self._in_terminal: list[str] = []

    def add(self, message: str) -> None:
        self.messages.append(message)

    @contextmanager
    def collect(self, where: str = "") -> Iterator[None]:
        """Keep a `GazeforageError` raised in the body, prefixed by `where`, and go on."""
        try:
            yield
        except GazeforageError as error:
            self.messages += [f"{where}: {text}" if where else text for text in error.args]
            self._in_terminal += filter(None, [error.in_terminal])

    def raise_any(self) -> None:
        messages = list(dict.fromkeys(self.messages))
        if len(messages) > self.SHOWN:
            messages[self.SHOWN :] = [f"... and {len(messages) - self.SHOWN} more faults."]
        if messages:
            raise GazeforageError(*messages, in_terminal=" ".join(dict.fromkeys(self._in_terminal)))


def closest(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that names the nearest of `known`; or nothing."""
    from rapidfuzz import fuzz, process  # slow to import, and every command starts here

    match = process.extractOne(
        name, sorted(known), scorer=fuzz.ratio, processor=str.casefold, score_cutoff=60
    )
    return f" The closest is {match[0]}." if match else ""


def some_of(things: Sequence[object], shown: int = 5) -> str:
    """Return the first few of a list that may be long, and how many more there are."""
    first = ", ".join(map(str, things[:shown]))
    return f"{first} and {len(things) - shown} more" if len(things) > shown else first


def missing_extra(extra: str, purpose: str, error: ImportError) -> GazeforageError:
    return GazeforageError(
        f'{purpose} needs the {extra} extra ({error}). Install it with: pip install "gazeforage[{extra}]"'
    )


@contextmanager
def needing_torch(purpose: str) -> Iterator[None]:
    """Tell someone who has no torch what to do, if it turns out to be needed."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("torch", "torchvision", "timm"):
            raise
        raise GazeforageError(
            f"{purpose} needs PyTorch ({error}). Install it with: pip install torch timm. An Intel Mac has "
            "no version that is new enough, so run models on another computer. Sessions with people, export, "
            "reports and the agent chance work without it."
        ) from None
