"""Running, recording and analysing studies. The stub beside this file lists the public names."""

from typing import Any

import lazy_loader

_public_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("gazeforage")
    return _public_name(name)
