"""A pytest plugin for `.ci/lowest` and `.ci/wine`: a test that needs what they leave out is skipped."""

import pytest

_LEFT_OUT = ("torch", "timm", "pymovements", "EntropyHub", "playwright", "submitit")
_SIGNS = (
    *(f"No module named '{name}'" for name in _LEFT_OUT),
    "could not be downloaded (OfflineModeIsEnabled)",
)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _skipped_if_absent((yield), collector.path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _skipped_if_absent((yield), item.path)


def _skipped_if_absent(report, path):
    if report.failed and any(sign in report.longreprtext for sign in _SIGNS):
        report.outcome = "skipped"
        report.longrepr = (str(path), 0, "it needs a package or a network that was left out")
    return report
