"""The protocol, its plans and the task rules. The stub beside this file lists the public names."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
