"""A small pilot of both tasks, from nothing to a report."""

import logging
import shutil
from pathlib import Path

from gazeforage.experiment.analysis.report.page import write_report
from gazeforage.experiment.exports.exporting import export
from gazeforage.experiment.simulation.pilot import simulate
from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

logger = logging.getLogger(__name__)
PARTICIPANTS = 6
_PROTOCOL = """\
# Written by `gazeforage demo`. For a study of your own, use `gazeforage init`.
version: 3
blocks:
  - {task: foraging, condition: UnValEqPre, trials: 3}
  - {task: foraging, condition: UnValUnPre, trials: 3}
  - {task: foraging, condition: EqValUnPre, trials: 3}
  - {task: search}
foraging:
  backing: white
search:
  generated_scenes: 16
"""


def run_demo(out: str | Path = "gazeforage-demo") -> Path:
    """Write a study, `tables/` and `report.html` into a folder, and return the report's path.

    Parameters
    ----------
    out
        The folder. An earlier demo in it is replaced.

    Raises
    ------
    GazeforageError
        If it holds a study that is not the demo's.
    """
    out = Path(out)
    study, pilot = out / "study", out / "study" / "pilots" / "demo"
    protocol = study / PROTOCOL_FILE
    if study.exists() and not (
        protocol.is_file() and protocol.read_bytes().replace(b"\r", b"") == _PROTOCOL.encode()
    ):
        raise GazeforageError(f"{study} is not as the demo left it, so it is kept. Choose another --out.")
    shutil.rmtree(pilot, ignore_errors=True)
    for path, text in ((protocol, _PROTOCOL), (study / RIG_FILE, "version: 1\n")):
        with saving(path) as draft:
            draft.write_text(text, encoding="utf-8")
    logger.info("Simulating %d participants: guided forages, and nnelm-fitted searches.", PARTICIPANTS)
    simulate(study, "human-like", PARTICIPANTS, out=pilot, device="cpu")
    logger.info("Writing the tables to %s, and the report.", out / "tables")
    export(pilot, out / "tables")
    write_report(pilot, out / "report.html")
    return out / "report.html"
