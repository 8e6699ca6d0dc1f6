"""macOS: Cocoa's times, and putting back a pointer that strays."""

from typing import Any

from pyglet.libs.darwin import cocoapy

from gazeforage.experiment.lab.display.base import System

_INSIDE_PX = 2


class MacOS(System):
    def __init__(self, window: Any) -> None:
        self._window = window
        self._application = cocoapy.ObjCClass("NSApplication").sharedApplication()
        self._process = cocoapy.ObjCClass("NSProcessInfo").processInfo()
        self._confines = False
        window.push_handlers(on_mouse_leave=self._put_back, on_mouse_drag=self._put_back)

    def age_s(self) -> float | None:
        event = self._application.currentEvent()
        return max(0.0, float(self._process.systemUptime() - event.timestamp())) if event else None

    def has_keyboard(self) -> bool:
        return bool(self._window._nswindow.isKeyWindow())

    def take_keyboard(self) -> None:
        self._window.activate()

    def confine_pointer(self) -> None:
        self._confines = True
        if not self._window._mouse_in_content_rect():
            self.centre_pointer()

    def centre_pointer(self) -> None:
        """pyglet's own way misses on a second display."""
        self._move_to(self._window.width // 2, self._window.height // 2)

    def free_pointer(self) -> None:
        self._confines = False

    def _put_back(self, x: int, y: int, *_: int) -> None:
        """macOS cannot fence the pointer in."""
        across = min(max(x, _INSIDE_PX), self._window.width - _INSIDE_PX)
        up = min(max(y, _INSIDE_PX), self._window.height - _INSIDE_PX)
        if self._confines and (across, up) != (x, y):
            self._move_to(across, up)

    def _move_to(self, x: int, y: int) -> None:
        """pyglet counts up from the bottom, and Quartz down."""
        place = cocoapy.NSPoint(x, self._window.height - y)
        cocoapy.quartz.CGDisplayMoveCursorToPoint(self._window.screen._cg_display_id, place)
        cocoapy.quartz.CGAssociateMouseAndMouseCursorPosition(True)  # or it would freeze for a moment
