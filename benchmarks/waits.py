"""What a user waits for, beside a peer or a limit. Run it on an idle machine.

Each command runs in a process of its own, with a cache of its own, and is timed from its start to its end.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median

import pyarrow.csv
from table import Row, at_most, data_dir, markdown

from gazeforage import experiment
from gazeforage.stimuli.items.pool import builtin_cutouts

ROOT = Path(__file__).resolve().parents[1]
_PACKAGES = ("agents", "experiment", "protocols", "stimuli")
_MAIN = "from gazeforage.experiment.cli.main import main; main()"
_BARE_IMPORT = "import numpy, pandas, scipy.stats"
_MOST_IMPORTS_FOR_A_PILOT = 20
_BARE_BACKBONE = """
import time, timm, torch
net = timm.create_model("resnet18", features_only=True).eval().to(memory_format=torch.channels_last)
scene = torch.rand(1, 3, 768, 1024).contiguous(memory_format=torch.channels_last)
with torch.inference_mode():
    net(scene)
    start_s = time.perf_counter()
    for _ in range(20):
        net(scene)
print((time.perf_counter() - start_s) / 20)
"""


class Commands:
    """Runs the commands of this checkout in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._env = os.environ | {"GAZEFORAGE_CACHE": str(folder / "cache")}
        self._env.pop("OMP_NUM_THREADS", None)
        sources = [ROOT / package for package in _PACKAGES]
        subprocess.run([sys.executable, "-m", "compileall", "-q", *sources], check=True)  # as pip would

    def python(self, code: str, *words: object) -> str:
        command = [sys.executable, "-P", "-c", code, *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, env=self._env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def seconds(self, line: str, *words: object) -> float:
        start_s = time.perf_counter()
        self.python(_MAIN, *line.split(), *words)
        return time.perf_counter() - start_s

    def bare_import_s(self) -> float:
        start_s = time.perf_counter()
        self.python(_BARE_IMPORT)
        return time.perf_counter() - start_s

    def pilot_s(self, study: str, agent: str, n: int = 1, *, first: bool = False, more: str = "") -> float:
        shutil.rmtree(self.folder / study / "pilots", ignore_errors=True)
        if first:
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
        return self.seconds(f"simulate {study} --agent {agent} -n {n} --device cpu {more}")


def in_turn_s(*commands: Callable[[], float], rounds: int) -> list[float]:
    """Return each command's median time. They take turns, since a shared machine's speed drifts."""
    times_s = [[command() for command in commands] for _ in range(rounds)]
    return [median(own) for own in zip(*times_s, strict=True)]


def costs(what: str, now_s: float, peer: str, peer_s: float, times: float | None = None) -> Row:
    name = f"{what}: {now_s:.3g} s, where {peer} takes {peer_s:.3g}. Times as long"
    return Row(name, None, now_s / peer_s, None if times is None else at_most(times))


def in_imports(what: str, command: Callable[[], float], run: Commands, times: float | None = None) -> Row:
    now_s, import_s = in_turn_s(command, run.bare_import_s, rounds=3)
    return costs(what, now_s, "a bare import", import_s, times)


def _studies(data: Path, run: Commands) -> None:
    pool = run.folder / "pool"
    pool.mkdir()
    for number, cutout in enumerate(builtin_cutouts()):
        cutout.image.resize((256, 256)).rotate(90).save(pool / f"{number}.png")
    for name, task, *more in (
        ("both", "both"),
        ("foraging", "foraging"),
        ("search", "search"),
        ("own", "foraging", "--pictures", pool),
        ("real", "search", "--scenes", data / "interiors"),
    ):
        run.seconds(f"init {name} --task {task}", *more)


def check_rows(run: Commands) -> Iterator[Row]:
    def first_check_s() -> float:
        shutil.rmtree(run.folder / "cache", ignore_errors=True)
        return run.seconds("check both --no-devices")

    yield in_imports("`check` on the built-in study", first_check_s, run)
    yield in_imports("The same, once cached", partial(run.seconds, "check both --no-devices"), run)


def gallery_rows(run: Commands) -> Iterator[Row]:
    """A pilot while you think: 30 `human-like` participants and their report, from an empty cache."""
    for design in experiment.list_designs():
        run.seconds(f"init {design} --design {design}")
        before_s = run.bare_import_s()
        pilot_s = run.pilot_s(design, "human-like", 30, first=True)
        between_s = run.bare_import_s()
        report_s = run.seconds(f"report {design}/pilots/human-like --out {design}/report.html")
        import_s = median([before_s, between_s, run.bare_import_s()])
        what = f"`{design}`: {pilot_s:.1f} s + {report_s:.1f} s, where a bare import takes {import_s:.2f}"
        yield Row(what, None, (pilot_s + report_s) / import_s, at_most(_MOST_IMPORTS_FOR_A_PILOT), 1)


def first_pilot_rows(run: Commands) -> Iterator[Row]:
    for study, pictures in (("own", "a lab's own 600"), ("foraging", "built-in")):
        for agent in ("human-like", "vf-fitted"):
            pilot_s = partial(run.pilot_s, study, agent, first=True)
            what = f"First `{agent}` forager, {pictures} pictures"
            yield in_imports(what, pilot_s, run, _MOST_IMPORTS_FOR_A_PILOT)
    warm_s, chance_s = in_turn_s(
        *(partial(run.pilot_s, "foraging", agent) for agent in ("vf-fitted", "chance")), rounds=5
    )
    yield costs("One `vf-fitted` participant, warm", warm_s, "`chance`", chance_s, 3)
    bare_s = 134 * float(run.python(_BARE_BACKBONE))
    now_s = run.pilot_s("real", "nnelm-fitted", first=True)
    yield costs("First `nnelm-fitted` pilot, 134 real scenes", now_s, "the bare backbone", bare_s, 1.25)


def _each_further_s(run: Commands, study: str, agent: str, n: int) -> float:
    one_s = min(run.pilot_s(study, agent, more="--jobs 1") for _ in range(2))
    return (run.pilot_s(study, agent, n + 1, more="--jobs 1") - one_s) / n


def further_rows(run: Commands) -> Iterator[Row]:
    for study, who in (("foraging", "forager"), ("real", "searcher")):
        ours_s = _each_further_s(run, study, "human-like", 40)
        chance_s = _each_further_s(run, study, "chance", 120)
        yield costs(f"Each further `human-like` {who}", ours_s, "`chance`", chance_s, 6)


def array_rows(run: Commands) -> Iterator[Row]:
    run.seconds("init arrays --design set-size")
    ours_s, chance_s = (_each_further_s(run, "arrays", agent, 40) for agent in ("human-like", "chance"))
    yield costs("Each further `human-like` participant of `set-size`", ours_s, "`chance`", chance_s, 4)


def power_rows(run: Commands) -> Iterator[Row]:
    """The earlier parts have filled the other caches."""
    for study, measure, rest in (
        ("foraging", "norm_score", "--contrast UnValEqPre UnValUnPre --effect 0.04 --spread 0.06"),
        ("real", "log_radius", "--contrast 2 12 --effect -0.2 --spread 0.3"),
    ):
        power_s = partial(run.seconds, f"power {study} --measure {measure} {rest}")
        yield in_imports(f"`power` for `{measure}`", power_s, run)


def sample_rows(run: Commands) -> Iterator[Row]:
    sys.path.append(str(ROOT / "tests" / "support"))
    from virtual_lab import record_person

    study = run.folder / "samples"
    study.mkdir()
    (study / "rig.yaml").write_text("version: 1\neyelink: {address: 127.0.0.1}", encoding="utf-8")
    blocks = "version: 3\nblocks: [{task: foraging, condition: UnValEqPre, trials: 30}]"
    (study / "protocol.yaml").write_text(blocks, encoding="utf-8")
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        record_person(study, rate_hz=1000, eyes=(0, 1))

    def least_s(work: Callable[[], object]) -> float:
        return min(timeit.repeat(work, number=1, repeat=3))

    without_s = least_s(lambda: experiment.export(study, study / "without"))
    with_s = least_s(lambda: experiment.export(study, study / "with", include=["samples"]))
    table = pyarrow.csv.read_csv(study / "with" / "samples.csv")
    bare_s = least_s(lambda: pyarrow.csv.write_csv(table, study / "bare.csv"))
    yield costs(f"{len(table):,} samples to CSV", with_s - without_s, "pyarrow's writer", bare_s, 2)


PARTS = (gallery_rows, check_rows, first_pilot_rows, further_rows, array_rows, sample_rows, power_rows)


def rows(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        run = Commands(Path(scratch))
        _studies(data, run)
        for part in PARTS:
            yield from part(run)


if __name__ == "__main__":
    print(markdown(rows(data_dir())))
