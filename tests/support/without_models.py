"""A pytest plugin for `.ci/lowest`: a test that turns out to need torch or pymovements is skipped."""

import pytest

_SIGNS = ("No module named 'torch'", "No module named 'pymovements'", "No module named 'EntropyHub'")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _skipped_if_absent((yield), collector.path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _skipped_if_absent((yield), item.path)


def _skipped_if_absent(report, path):
    if report.failed and any(sign in report.longreprtext for sign in _SIGNS):
        report.outcome = "skipped"
        report.longrepr = (str(path), 0, "it needs a package that was left out")
    return report
