from contextlib import ExitStack
from functools import cache

import pytest
from needs import need
from virtual_lab import EYELINK, VirtualLab
from xserver import AVAILABLE, DISPLAY_PX, x_server

QUICK = {
    "foraging": {"max_clicks": 6, "shuffle_period_s": 1.0, "summary_s": 0.5},
    "search": {"cue_s": 0.3, "budgets": {2: 1, 4: 1}},
    "goodbye_s": 0.1,
}


@pytest.fixture
def make_lab(make_study, monkeypatch):
    """Return a function that sets up a virtual lab. By default: two foraging trials, then four searches."""

    def make(*, host=None, rig=None, eyelink=None, **settings):
        for key, quick in QUICK.items():
            settings[key] = quick | settings.get(key, {}) if isinstance(quick, dict) else quick
        rig = {"eyelink": EYELINK["eyelink"] | (eyelink or {}), **(rig or {})}
        return VirtualLab(make_study(rig=rig, **settings), monkeypatch.setattr, **(host or {}))

    return make


@pytest.fixture(scope="session")
def x_of_size():
    """Return a function that gives the virtual X display of a size. All tests share it."""
    need(AVAILABLE, "Xvfb, xdotool, setxkbmap and xmessage are not all installed")
    with ExitStack() as servers:
        yield cache(lambda size_px: servers.enter_context(x_server(size_px)))


@pytest.fixture
def x(x_of_size):
    server = x_of_size(DISPLAY_PX)
    yield server
    server.reset()
