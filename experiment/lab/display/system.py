"""What a window needs of the operating system, and pyglet does not give."""

from abc import ABC, abstractmethod
from typing import Any


class System(ABC):
    """Each system's own reaches into pyglet's window, whose version PsychoPy pins."""

    _window: Any

    @abstractmethod
    def age_s(self) -> float | None:
        """Return how long ago the key or button that pyglet is handing over went down, if that is known."""

    @abstractmethod
    def has_keyboard(self) -> bool: ...

    @abstractmethod
    def take_keyboard(self) -> None: ...

    @abstractmethod
    def confine_pointer(self) -> None:
        """Keep the pointer in the window. It is called again and again, since other programs can undo it."""

    @abstractmethod
    def free_pointer(self) -> None: ...

    def centre_pointer(self) -> None:
        self._window.set_mouse_position(self._window.width // 2, self._window.height // 2)

    def close(self) -> None:
        self.free_pointer()
