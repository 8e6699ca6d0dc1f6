"""What `check` says of a study: whether it fits its display, and what a session will be like."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from gazeforage.experiment.lab.preflight import check_rig
from gazeforage.experiment.lab.roster import Roster
from gazeforage.experiment.records.changes import changes_since_anyone
from gazeforage.experiment.records.sessions import session_folders
from gazeforage.experiment.records.strays import unused_in
from gazeforage.experiment.study.contact_sheet import draw_contact_sheets
from gazeforage.experiment.study.loading import RIG_FILE, Study, load_study
from gazeforage.experiment.study.readability import unreadable_texts
from gazeforage.experiment.study.running import begun_with_first_release
from gazeforage.protocols.balance import block_order, cycle_length
from gazeforage.protocols.plan import ForagingBlock, Plan, SearchBlock
from gazeforage.protocols.rules.search import cue_box
from gazeforage.protocols.schema import Block
from gazeforage.stimuli.errors import Faults, forgiving, refuse_unless_running
from gazeforage.stimuli.geometry import Size, extent_deg

# What people take, for the estimate of a session's length.
_MEMORISE_S = 40.0
_START_DOT_S = 1.0
_SEARCH_AND_REPORT_S = 4.5
_SLOTS_LISTED = 6


def check_study(study: str | Path | Study, *, devices: bool = False) -> str:
    """Return a description of the design, and draw contact sheets into the study folder.

    Raises `GazeforageError` with every fault in the protocol, the stimuli and the rig's file. `devices`
    adds how this computer's display, tracker and disk compare with the rig; it may open a window briefly.
    """
    study = load_study(study)
    check_fit(study)
    plan = Plan(study.protocol, study.catalogue, slot=1)
    sections = {
        "Design": _design(study, plan),
        "Balance": _balance(study),
        "Sizes": _sizes(study),
        "Duration": [f"about {_duration_s(plan) / 60:.0f} minutes, without setting up the tracker"],
        "Contact sheets": [str(path) for path in draw_contact_sheets(study)],
    }
    if people := _people_so_far(study):
        sections["People so far"] = people
    if devices:
        verdicts = {True: "ok", False: "PROBLEM", None: "not tested"}
        sections["This computer"] = [f"{f.subject:<9}{verdicts[f.ok]:<12}{f.text}" for f in check_rig(study)]
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())


def _people_so_far(study: Study) -> list[str]:
    """Return what has changed since anyone took part, and what lies unread among their folders."""
    data = study.folder / "data"
    changes = changes_since_anyone(Roster(data).sessions, study)
    return [*changes, *unused_in(data, session_folders(data))]


def extents(study: Study) -> Iterator[tuple[str, Size, str]]:
    """Yield the name and size of all that must be seen whole, with the setting that shrinks each."""
    protocol = study.protocol
    yield "a page of text", protocol.look.page_px, "look.page_px"
    if "foraging" in protocol.tasks:
        (width, height), band_px = protocol.foraging.size_px, protocol.foraging.status_band_px
        yield "the array with its status line", (width, height + band_px), "foraging.cell_px"
    for scene in study.catalogue.scenes:
        cue = cue_box(protocol.search, scene)
        yield scene.name, scene.size_px, "search.fit_within_px"
        yield f"the cue of {scene.name}", (cue.width, cue.height), "search.cue_scale"


def check_fit(study: Study) -> None:
    """Refuse a study with anything that a participant could not see whole, or read, on the rig's display."""
    protocol, display, faults = study.protocol, study.rig.size_px, Faults()
    for what, (width, height), setting in extents(study):
        if width > display[0] or height > display[1]:
            faults.add(
                f"{study.folder / RIG_FILE}: the display is {display[0]} × {display[1]} px, but {what} needs "
                f"{width} × {height}. Lower {setting} in the protocol."
            )
    settings = protocol.foraging
    for block in protocol.blocks:
        if block.task == "foraging":
            row_px = (
                settings.conditions[block.condition or ""].n_targets + settings.foils
            ) * settings.cell_px
            if row_px > protocol.look.page_px[0]:
                faults.add(f"A recognition test is {row_px} px wide. Raise look.page_px in the protocol.")
    faults.raise_any()
    with forgiving(begun_with_first_release(study.folder)):
        if messages := unreadable_texts(study):
            refuse_unless_running("\n".join(messages))


def _listed(numbers: tuple[tuple[float, ...], ...]) -> str:
    return " or ".join("/".join(f"{number:g}" for number in each) for each in numbers)


def _describe(study: Study, block: Block) -> str:
    if block.task == "search":
        return f"{block.condition} scenes" if block.condition else "any scenes"
    condition = study.protocol.foraging.conditions[block.condition or ""]
    prevalence = "random shares"
    if split := condition.counts or condition.shares:
        prevalence = f"{'counts' if condition.counts else 'shares'} {_listed(split)}"
    items = " or ".join(map(str, condition.items))
    return f"{block.condition}: values {_listed(condition.values)}; {prevalence}; {items} items"


def _design(study: Study, plan: Plan) -> list[str]:
    protocol, catalogue = study.protocol, study.catalogue
    trials = {index: len(b.trials) for index, b in zip(block_order(protocol, 1), plan.blocks, strict=True)}
    lines = [f"{len(plan.blocks)} blocks, {plan.n_trials} trials"]
    lines += [
        f"{index + 1:>2}. {block.task:<8} {trials[index]:>3} {'practice ' * block.practice}trials  "
        + _describe(study, block)
        for index, block in enumerate(protocol.blocks)
    ]
    if catalogue.items:
        lines.append(f"{len(catalogue.items)} pictures")
    if catalogue.scenes:
        scored = (b for b in plan.blocks if isinstance(b, SearchBlock) and not b.practice)
        budgets = sorted(Counter(budget for block in scored for budget in block.budgets).items())
        lines.append(
            f"{len(catalogue.scenes)} scenes; trials at each saccade budget: "
            + ", ".join(f"{count} at {budget}" for budget, count in budgets)
        )
    if conditions := Counter(scene.condition for scene in catalogue.scenes if scene.condition):
        lines.append("scenes in each condition: " + ", ".join(f"{k} {n}" for k, n in conditions.items()))
    return lines


def _balance(study: Study) -> list[str]:
    cycle = cycle_length(study.protocol)
    if cycle == 1:
        return ["everyone runs the blocks in the order above"]
    return [f"the order of blocks is balanced over every {cycle} participants"] + [
        f"slot {slot}: " + " ".join(str(index + 1) for index in block_order(study.protocol, slot))
        for slot in range(1, min(cycle, _SLOTS_LISTED) + 1)
    ]


def _sizes(study: Study) -> list[str]:
    protocol, scenes = study.protocol, study.catalogue.scenes
    sizes: dict[str, list[tuple[int, ...]]] = {"display": [study.rig.size_px]}
    if "foraging" in protocol.tasks:
        sizes |= {"array": [protocol.foraging.size_px], "cell": [(protocol.foraging.cell_px,)]}
    if scenes:
        sizes["scene"] = [scene.size_px for scene in scenes]
        sizes["target"] = [scene.target[2:] for scene in scenes]
        sizes["target margin"] = [(protocol.search.target_margin_px,)]
    sizes["start tolerance"] = [(protocol.start_dot.tolerance_px,)]

    def both(size_px: tuple[int, ...]) -> str:
        degrees = (f"{extent_deg(side, distance_px=study.rig.distance_px):.2f}" for side in size_px)
        return f"{' × '.join(map(str, size_px))} px ({' × '.join(degrees)} deg)"

    return [
        f"{name:<16}" + " to ".join(map(both, dict.fromkeys((min(found), max(found)))))
        for name, found in sizes.items()
    ]


def _duration_s(plan: Plan) -> float:
    foraging, search, breaks = plan.protocol.foraging, plan.protocol.search, plan.protocol.breaks
    array_s = min(foraging.time_limit_s, 1.3 * foraging.max_clicks) + foraging.summary_s
    total_s = plan.n_trials * _START_DOT_S + breaks.min_s * len(breaks.after_blocks)
    total_s += breaks.min_s * (plan.n_trials - 1) // (breaks.every_trials or plan.n_trials)
    for block in plan.blocks:
        if isinstance(block, ForagingBlock):
            total_s += _MEMORISE_S + len(block.trials) * array_s
        else:
            total_s += len(block.trials) * (search.cue_s + _SEARCH_AND_REPORT_S)
    return total_s
