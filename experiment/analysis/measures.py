"""The measures of foraging and search, computed from the tidy tables, and so the same for people and agents.

`tables` is always a `Tables`, as `read_tables` returns it. Each measure counts the complete trials that were
not practice.
"""

import lazy_loader

# The stub beside this file lists them, by their places in this package.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
