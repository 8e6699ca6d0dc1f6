"""A kind of foraging trial in the words of a paper's Methods."""

from collections.abc import Iterator

from gazeforage.protocols.durations import Duration
from gazeforage.protocols.foraging.conditions import Condition
from gazeforage.protocols.foraging.settings import ForagingSettings
from gazeforage.protocols.prose import counted, in_ms, listed, px_and_deg

_LEARNING = {
    "tests": "Participants memorised the targets and their values, and passed two recognition tests.",
    "show": "Participants were shown the targets and their values.",
    "none": "Participants were not shown the targets or their values.",
}


def durations_of(settings: ForagingSettings) -> Iterator[Duration]:
    can_retry = settings.learn == "tests" or settings.on_distractor == "restart"
    held = (
        ("the longest trial", "time_limit_s", settings.time_limit_s),
        ("the blank after the array", "blank_s", settings.blank_s if settings.leave is None else None),
        ("the summary", "summary_s", settings.summary_s),
        ("the message before another attempt", "retry_s", settings.retry_s if can_retry else None),
    )
    for what, key, asked_s in held:
        if asked_s:
            yield Duration(what, ("foraging", key), asked_s)
    if (period_s := settings.shuffle_period_s) is not None:
        yield Duration("each layout", ("foraging", "shuffle_period_s"), period_s, every_s=period_s)
    if settings.leave is not None and settings.leave.travel_s:
        yield Duration("the travel", ("foraging", "leave", "travel_s"), settings.leave.travel_s)


def methods_of(settings: ForagingSettings, distance_px: float) -> list[str]:
    sentences = [
        f"In the foraging condition {settings.condition}, {_contents(settings.played, settings)}.",
        _LEARNING[settings.learn],
        _placement(settings, distance_px),
    ]
    if settings.shuffle_period_s is None:
        sentences.append("Items were not reshuffled.")
    else:
        sentences.append(f"Items were reshuffled every {settings.shuffle_period_s:g} s.")
    if settings.speed_px_s:
        speed = px_and_deg(settings.speed_px_s, distance_px)
        sentences.append(f"Items drifted in straight lines at {speed} a second, and bounced off the edges.")
    sentences += [_selection(settings), _ending(settings)]
    if settings.leave is not None:
        sentences.append(
            f"Participants could leave a patch at will, and the next was due {settings.leave.travel_s:g} s "
            "after one had ended."
        )
    return sentences


def _contents(condition: Condition, settings: ForagingSettings) -> str:
    if condition.targets:
        targets = listed(
            f"{k.count} × {k.name} ({counted(k.value, 'point')} each)" for k in condition.targets
        )
        distractors = [f"{kind.count} × {kind.name}" for kind in condition.distractors]
        return f"the targets were {targets}" + (f", among {listed(distractors)}" if distractors else "")
    pictures = "of the study's own pictures" if settings.pictures else "pictures from Noto Color Emoji"
    share = f"{100 * condition.target_fraction:g} % of them targets"
    prevalence = f"{share} in random shares"
    if condition.counts:
        prevalence = f"with target counts of {_alternatives(condition.counts)}"
    elif condition.shares:
        prevalence = f"{share} in the shares {_alternatives(condition.shares)}"
    return (
        f"arrays held {listed(condition.items, 'or')} {pictures}, {prevalence} and "
        f"{counted(settings.distractor_types, 'kind')} of distractor, and the targets were worth "
        f"{_alternatives(condition.values)} points"
    )


def _alternatives(numbers: tuple[tuple[float, ...], ...]) -> str:
    return listed(("/".join(f"{number:g}" for number in each) for each in numbers), "or")


def _placement(settings: ForagingSettings, distance_px: float) -> str:
    side = px_and_deg(settings.side_px, distance_px)
    grid = f"{settings.rows} × {settings.columns} grid"
    if settings.fills_cells:
        return f"Items lay on a {grid} of {side} cells."
    area = "{} × {} px".format(*settings.size_px)
    if settings.placement == "grid":
        jitter = f", each up to {settings.jitter_px} px off its cell's centre" if settings.jitter_px else ""
        return f"Items of {side} lay on a {grid} of {area}{jitter}."
    how = "scattered" if settings.placement == "scattered" else "clumped by kind"
    return f"Items of {side} were {how}, without overlap, over {area}."


def _selection(settings: ForagingSettings) -> str:
    act = "A click on" if settings.select == "click" else f"Gaze held for {in_ms(settings.select_dwell_s)} on"
    margin = f" (or within {settings.select_margin_px} px of it)" if settings.select_margin_px else ""
    then = {
        "go_on": "",
        "end": " and ended the trial",
        "restart": f" and restarted the trial with a new array, for up to {settings.max_attempts} attempts",
    }
    cost = counted(-settings.distractor_points, "point")
    return f"{act} a target{margin} earned its value; a distractor cost {cost}{then[settings.on_distractor]}."


def _ending(settings: ForagingSettings) -> str:
    limits = []
    if settings.max_clicks is not None:
        limits.append(counted(settings.max_clicks, "click" if settings.select == "click" else "selection"))
    if settings.time_limit_s is not None:
        limits.append(f"{settings.time_limit_s:g} s")
    if settings.goal_points is not None:
        limits.append(counted(settings.goal_points, "point"))
    after = f"after {listed(limits, 'or')}, or " if limits else ""
    return f"A trial ended {after}when no target was left."
