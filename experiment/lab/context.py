"""What the parts of a launch share."""

from typing import NamedTuple

from gazeforage.experiment.lab.clock import Clock
from gazeforage.experiment.lab.display.base import Display
from gazeforage.experiment.lab.recorder import Recorder
from gazeforage.experiment.study.loading import Study


class LabContext(NamedTuple):
    study: Study
    clock: Clock
    display: Display
    recorder: Recorder
