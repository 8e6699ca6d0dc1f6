"""What a user waits for, beside release 0.1.0 or beside a limit. Run it on an idle machine, in a git clone.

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
from table import Row, at_least, at_most, data_dir, markdown

from gazeforage import experiment
from gazeforage.stimuli.items.pool import builtin_cutouts

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "8e0b648"
_PACKAGES = ("agents", "experiment", "protocols", "stimuli")
_MAIN = "from gazeforage.experiment.cli.main import main; main()"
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


class Version:
    """Runs the commands of this checkout, or of the release."""

    def __init__(self, folder: Path, commit: str | None = None) -> None:
        self.folder = folder
        (folder / "gazeforage").mkdir(parents=True)
        self._env = os.environ | {"GAZEFORAGE_CACHE": str(folder / "cache")}
        self._env.pop("OMP_NUM_THREADS", None)
        if commit:
            archive = subprocess.check_output(["git", "archive", commit, *_PACKAGES], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=folder / "gazeforage", check=True)
            self._env["PYTHONPATH"] = str(folder)
        sources = [folder] if commit else [ROOT / package for package in _PACKAGES]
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

    def pilot_s(self, study: str, agent: str, n: int = 1, *, first: bool = False, more: str = "") -> float:
        shutil.rmtree(self.folder / study / "pilots", ignore_errors=True)
        if first:
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
        return self.seconds(f"simulate {study} --agent {agent} -n {n} --device cpu {more}")


def in_turn_s(*commands: Callable[[], float], rounds: int) -> list[float]:
    """Return each command's median time. They take turns, since a shared machine's speed drifts."""
    times_s = [[command() for command in commands] for _ in range(rounds)]
    return [median(own) for own in zip(*times_s, strict=True)]


def faster(what: str, before_s: float, now_s: float, times: float) -> Row:
    return Row(
        f"{what}: {now_s:.1f} s, where 0.1.0 takes {before_s:.1f}. Times as fast",
        None,
        before_s / now_s,
        at_least(times),
        1,
    )


def costs(what: str, now_s: float, limit: str, limit_s: float, times: float) -> Row:
    return Row(
        f"{what}: {now_s:.3g} s, where {limit} takes {limit_s:.3g}. Times as long",
        None,
        now_s / limit_s,
        at_most(times),
    )


def _studies(data: Path, old: Version, new: Version) -> None:
    """The release writes them, so that both play the same trials."""
    (pool := old.folder.parent / "pool").mkdir()
    for number, cutout in enumerate(builtin_cutouts()):
        cutout.image.resize((256, 256)).rotate(90).save(pool / f"{number}.png")
    for name, task, *more in (
        ("both", "both"),
        ("foraging", "foraging"),
        ("search", "search"),
        ("own", "foraging", "--pictures", pool),
        ("real", "search", "--scenes", data / "interiors"),
    ):
        old.seconds(f"init {name} --task {task}", *more)
        shutil.copytree(old.folder / name, new.folder / name)


def check_rows(old: Version, new: Version) -> Iterator[Row]:
    before_s = old.seconds("check both")
    yield faster("`check` on the built-in study", before_s, new.seconds("check both"), 3)
    yield faster("The same, once cached", before_s, new.seconds("check both"), 10)


def first_pilot_rows(old: Version, new: Version) -> Iterator[Row]:
    for study, pictures, times in (("own", "a lab's own 600", 5), ("foraging", "built-in", 8)):
        runs = ((old, "vf-fitted"), (new, "human-like"), (new, "vf-fitted"))
        before_s, *nows_s = in_turn_s(*(partial(v.pilot_s, study, a, first=True) for v, a in runs), rounds=3)
        for (_, agent), now_s in zip(runs[1:], nows_s, strict=True):
            yield faster(f"First `{agent}` forager, {pictures} pictures", before_s, now_s, times)
    warm_s, chance_s = in_turn_s(
        *(partial(new.pilot_s, "foraging", agent) for agent in ("vf-fitted", "chance")), rounds=9
    )
    yield costs("One `vf-fitted` participant, warm", warm_s, "`chance`", chance_s, 3)
    bare_s = 134 * float(new.python(_BARE_BACKBONE))
    now_s = new.pilot_s("real", "nnelm-fitted", first=True)
    yield costs("First `nnelm-fitted` pilot, 134 real scenes", now_s, "the bare backbone", bare_s, 1.25)


def further_rows(old: Version, new: Version) -> Iterator[Row]:
    def each_s(study: str, agent: str, n: int) -> float:
        one_s = min(new.pilot_s(study, agent, more="--jobs 1") for _ in range(2))
        return (new.pilot_s(study, agent, n + 1, more="--jobs 1") - one_s) / n

    for study, who in (("foraging", "forager"), ("real", "searcher")):
        ours_s, chance_s = each_s(study, "human-like", 40), each_s(study, "chance", 120)
        yield costs(f"Each further `human-like` {who}", ours_s, "`chance`", chance_s, 6)


def power_rows(old: Version, new: Version) -> Iterator[Row]:
    """The earlier parts have filled the other caches."""
    for study, measure, rest in (
        ("foraging", "norm_score", "--contrast UnValEqPre UnValUnPre --effect 0.04 --spread 0.06"),
        ("real", "log_radius", "--contrast 2 12 --effect -0.2 --spread 0.3"),
    ):
        if study == "real":
            old.pilot_s(study, "nnelm-fitted")
        line = f"power {study} --measure {measure} {rest}"
        before_s, now_s = in_turn_s(*(partial(each.seconds, line) for each in (old, new)), rounds=3)
        yield faster(f"`power` for `{measure}`", before_s, now_s, 4)


def sample_rows(old: Version, new: Version) -> Iterator[Row]:
    sys.path.append(str(ROOT / "tests" / "support"))
    from virtual_lab import record_person

    study = new.folder / "samples"
    study.mkdir()
    (study / "rig.yaml").write_text("version: 1\neyelink: {address: 127.0.0.1}", encoding="utf-8")
    blocks = "version: 1\nblocks: [{task: foraging, condition: UnValEqPre, trials: 30}]"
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


PARTS = (check_rows, first_pilot_rows, further_rows, sample_rows, power_rows)


def rows(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Version(Path(scratch, "old"), RELEASE), Version(Path(scratch, "new"))
        _studies(data, old, new)
        for part in PARTS:
            yield from part(old, new)


if __name__ == "__main__":
    print(markdown(rows(data_dir())))
