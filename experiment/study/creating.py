"""Writing a new study folder."""

import json
import logging
import os
import re
import shutil
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE
from gazeforage.experiment.study.rig import RIG_VERSION, Rig
from gazeforage.experiment.study.schemas import link_to_schema, write_schemas
from gazeforage.protocols.tasks.foraging.condition_table import read_conditions
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.files.paths import find_path
from gazeforage.stimuli.files.saving import saving

TASKS = ("foraging", "search", "both")
_TRAINED = ("UnValEqPre", "UnValUnPre", "EqValUnPre")
PUBLISHED_BLOCKS = (*_TRAINED, "UTargets", "UValues", *_TRAINED, "UItemNum", "USetSize")
SEARCH_BLOCKS = 3
_BLOCKS_BETWEEN_BREAKS = 3
_DESIGNS = Path(__file__).with_name("designs")
_FOOTER = "\n# The manual's protocol reference lists every setting.\n"

PathLike = str | Path


def list_designs() -> dict[str, str]:
    """Return the name of each design that `init_study` can write, with a line on what it is."""
    paths = sorted(_DESIGNS.glob("*.yaml"))
    return {path.stem: path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ") for path in paths}


def init_study(
    folder: PathLike,
    task: str = "both",
    *,
    pictures: PathLike | None = None,
    conditions: PathLike | None = None,
    scenes: PathLike | None = None,
    saliency: PathLike | None = None,
    design: str | None = None,
) -> Path:
    """Write a commented study, and return its folder. Stimuli are referred to, and not copied.

    Parameters
    ----------
    folder
        Where to write `protocol.yaml` and `rig.yaml`.
    task
        `foraging`, `search` or `both`.
    pictures, conditions
        A folder of foraging pictures, and a table of conditions, each of which gets one block.
    scenes, saliency
        A scene table, a ViSioNS folder or annotation files, and a folder of saliency maps.
    design
        A name from `list_designs`, in place of all the above.

    Raises
    ------
    GazeforageError
        If the folder holds a study already, or a stimulus cannot be read.

    Examples
    --------
    >>> folder = init_study("my-study", design="shuffled-or-static")
    >>> sorted(path.name for path in folder.glob("*.yaml"))
    ['protocol.yaml', 'rig.yaml']
    """
    folder = Path(folder)
    if task not in TASKS:
        raise GazeforageError(f"The task must be one of {', '.join(TASKS)}; found {task}.")
    if design is not None:
        _refuse_unless_it_stands_alone(design, [task != "both", pictures, conditions, scenes, saliency])
    unused = {"search": {"pictures": pictures, "conditions": conditions}, "foraging": {"scenes": scenes}}
    for name, given in unused.get(task, {}).items():
        if given is not None:
            raise GazeforageError(
                f"A {task} study has no use for {name}.",
                field=name,
                in_terminal="For both tasks, say --task both.",
            )
    if saliency is not None and scenes is None:
        raise GazeforageError(
            "Saliency maps belong to scenes of your own.", field="saliency", in_terminal="Give --scenes too."
        )
    beside = [path for path in _DESIGNS.glob(f"{design}.*") if path.suffix != ".yaml"]  # such as its table
    for name in (PROTOCOL_FILE, RIG_FILE, *(path.name for path in beside)):
        if (folder / name).exists():
            raise GazeforageError(
                f"{folder / name} exists already, and is left as it is. Choose a new folder."
            )
    names = list(read_conditions(find_path(Path(), str(conditions)))) if conditions else PUBLISHED_BLOCKS
    paths = {"pictures": pictures, "condition_table": conditions, "scenes": scenes, "saliency": saliency}
    values = {
        **{name: path and _reference(find_path(Path(), str(path)), folder) for name, path in paths.items()},
        "conditions": () if task == "search" else names,
        "search_blocks": 0 if task == "foraging" else SEARCH_BLOCKS,
        "breaks": _breaks(0 if task == "search" else len(names), has_search=task != "foraging"),
        "rig": Rig(version=RIG_VERSION),
    }
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = _quoted
    texts = {
        name: templates.get_template(f"{name}.jinja").render(values) for name in (PROTOCOL_FILE, RIG_FILE)
    }
    if design is not None:
        texts[PROTOCOL_FILE] = (_DESIGNS / f"{design}.yaml").read_text(encoding="utf-8") + _FOOTER
    for path in beside:
        with saving(folder / path.name) as draft:
            shutil.copyfile(path, draft)
    write_schemas(folder)
    for name, text in texts.items():
        with saving(folder / name) as draft:
            draft.write_text(link_to_schema(Path(name).stem) + text, encoding="utf-8")
    return folder


def _breaks(n_foraging: int, *, has_search: bool) -> list[int]:
    """Return the blocks after which to rest: about every ten minutes. Each task begins with practice."""
    last_foraging = n_foraging + bool(n_foraging)
    of_foraging = list(range(_BLOCKS_BETWEEN_BREAKS + 1, last_foraging - 1, _BLOCKS_BETWEEN_BREAKS))
    of_search = [last_foraging, *range(last_foraging + 2, last_foraging + SEARCH_BLOCKS + 1)]
    return [block for block in of_foraging + of_search * has_search if block]


def _refuse_unless_it_stands_alone(design: str, other_arguments: list[object]) -> None:
    designs = list_designs()
    if design not in designs:
        raise GazeforageError(
            f"There is no design {design}.{closest(design, designs)} Designs: {', '.join(designs)}."
        )
    if any(other_arguments):
        raise GazeforageError(
            "A design has its own task, and starts on built-in stimuli.",
            field="design",
            in_terminal=f"Give --design alone, and then name your pictures or scenes in {PROTOCOL_FILE}.",
        )


def _quoted(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z]\w*", text) and text.lower() not in ("true", "false", "null")
    return text if plain else json.dumps(text, ensure_ascii=False)


def _reference(path: Path, study: Path) -> str:
    """Return a relative path to stimuli that are likely to travel with the study, or else an absolute one."""
    path, study = path.resolve(), study.resolve()
    if any(path.is_relative_to(near) and near != near.parent for near in (study, *study.parents[:2])):
        return Path(os.path.relpath(path, study)).as_posix()
    logging.getLogger(__name__).warning(
        "%s is far from the study, so its full path is used. Mend that if you move to another machine.", path
    )
    return path.as_posix()
