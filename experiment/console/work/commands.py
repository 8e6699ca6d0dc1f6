"""What a job can do. Each calls a public function, and returns plain data for a page.

Each imports what it needs when it is called, so that a session starts as fast as from a terminal.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from gazeforage import experiment
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.files.saving import erase

EARLIER = "-earlier"
"""Ends the name of the pilot that a fresh one has replaced."""
_OF_A_FINDING = ("label", "counts", "is_main", "fault", "notes", "sentences", "out_of_range")


class Place(NamedTuple):
    study: Path
    out: Path
    """The job's own folder, for what is to be downloaded."""


def run(place: Place, **options: Any) -> None:
    """Where the session stands is read from its journal, however it was started."""
    experiment.run_session(place.study, **options)


def note(place: Place, folder: str, text: str, key: str) -> None:
    """Wait until the session has let go of its files, which may be after the tracker's has been fetched."""
    from gazeforage.experiment.lab.session.amending import add_note, is_open
    from gazeforage.experiment.records.journal.entries import Note

    while is_open(place.study, Path(folder)):
        time.sleep(0.5)
    add_note(place.study, Path(folder), Note(text, key=key))


def simulate(place: Place, agent: str, n: int, afresh: bool) -> None:
    from gazeforage.experiment.simulation.pilot import out_of_range

    study = experiment.load_study(place.study)
    folder = place.study / "pilots" / agent
    if afresh and folder.exists():
        out_of_range(study, agent)  # an agent that cannot play must not cost the pilot that there is
        earlier = folder.with_name(agent + EARLIER)
        erase(earlier)
        patiently(lambda: folder.rename(earlier))
    experiment.simulate(study, agent, n, jobs=0)


def power(place: Place, measure: str, **options: Any) -> dict[str, Any]:
    curve = experiment.power(place.study, measure, jobs=0, **options)
    return {
        "summary": curve.summary,
        "verdict": curve.verdict,
        "warnings": curve.warnings,
        "rows": curve.table.to_dict("records"),
        "image": curve.image(),
    }


def analyse(place: Place, runs: str, exclude: list[str]) -> dict[str, Any]:
    from gazeforage.experiment.analysis.effects.drawing import chart_of
    from gazeforage.experiment.analysis.figures.charts import chart_style

    analysis = experiment.analyse(runs, place.out / "analysis", exclude=exclude)
    findings = []
    for finding in analysis.findings:
        drawn = None
        if finding.is_main and finding.crossing.factors and finding.n:
            with chart_style():
                chart = chart_of(finding)
                drawn = {"title": chart.title, "caption": chart.caption, "image": chart.image()}
        slopes = [each.sentence for each in finding.slopes]
        findings.append(
            {name: getattr(finding, name) for name in _OF_A_FINDING} | {"slopes": slopes, "chart": drawn}
        )
    names = ("people", "plan_status", "notes", "left_out", "out_of_range")
    return {name: getattr(analysis, name) for name in names} | {"findings": findings}


def export(place: Place, runs: str, **options: Any) -> None:
    experiment.export(runs, place.out / "export", **options)


def report(place: Place, runs: str, **options: Any) -> None:
    experiment.write_report(runs, place.out / "report.html", **options)


def pack(place: Place, with_data: bool) -> None:
    experiment.pack(place.study, place.out / "study.zip", with_data=with_data)


def preview(place: Place) -> None:
    experiment.write_preview(place.study, place.out / "preview.html")


def fetch_edf(place: Place, participant: str) -> dict[str, str]:
    names = ", ".join(path.name for path in experiment.fetch_edf(place.study, participant))
    return {"said": f"Fetched: {names}." if names else "No file was missing."}


def fill_from_edf(place: Place, participant: str) -> dict[str, str]:
    trials = ", ".join(map(str, experiment.fill_from_edf(place.study, participant)))
    return {"said": f"Filled in: trial {trials}." if trials else "No trial needs filling in."}


def check_devices(place: Place) -> None:
    from gazeforage.experiment.checking.readiness import keep_findings
    from gazeforage.experiment.lab.session.preflight import check_rig

    study = experiment.load_study(place.study)
    keep_findings(study.folder, study.rig, check_rig(study))


def detect_display(place: Place) -> dict[str, Any]:
    from gazeforage.experiment.checking.rig_tests import read_display

    facts = read_display(experiment.load_study(place.study))
    said = "These are the display's own figures. Save them to keep them."
    if facts.refresh_hz is None:
        said = "This is the display's size. It keeps no steady refresh rate, so that is left as it was."
    return {"fill": {name: round(value) for name, value in facts._asdict().items() if value}, "said": said}


def test_clicks(place: Place) -> None:
    from gazeforage.experiment.checking.readiness import keep_findings
    from gazeforage.experiment.checking.rig_tests import click_test

    study = experiment.load_study(place.study)
    keep_findings(study.folder, study.rig, [click_test(study)])


def send_codes(place: Place) -> dict[str, str]:
    from gazeforage.experiment.checking.rig_tests import send_test_codes

    send_test_codes(experiment.load_study(place.study).rig)
    return {"said": "The codes have gone out. Now type those that the amplifier showed."}


COMMANDS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        *(run, note, simulate, power, analyse, export, report, pack, preview, fetch_edf, fill_from_edf),
        *(check_devices, detect_display, test_clicks, send_codes),
    )
}
