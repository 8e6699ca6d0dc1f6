"""What `analyse` and `report` take, in bare imports, and how that grows. Run it on an idle machine."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from table import Row, at_most, markdown
from waits import Commands, in_imports

DESIGNS = ("set-size", "moving-patches", "hybrid-search")
COMMANDS = {"analyse": "--out tables", "report": "--out report.html"}
MOST_IMPORTS = 5
FEW, MANY = 30, 300


def rows(run: Commands) -> Iterator[Row]:
    for design in DESIGNS:
        run.seconds(f"init {design} --design {design}")
        run.seconds(f"simulate {design} --agent human-like -n {FEW} --out {design}/pilots/few")
        for command, out in COMMANDS.items():
            seconds = partial(run.seconds, f"{command} {design}/pilots/few {out}")
            yield in_imports(f"`{command}`, {FEW} participants of `{design}`", seconds, run, MOST_IMPORTS)
    pilots = run.folder / DESIGNS[0] / "pilots"
    shutil.copytree(pilots / "few", pilots / "many")
    run.seconds(f"simulate {DESIGNS[0]} --agent human-like -n {MANY} --out", pilots / "many")
    for command, out in COMMANDS.items():
        few_s, many_s = (run.seconds(f"{command} {out}", pilots / name) for name in ("few", "many"))
        yield Row(
            f"`{command}`, {MANY} against {FEW}. Times as long", None, many_s / few_s, at_most(MANY / FEW)
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(markdown(rows(Commands(Path(scratch)))))
