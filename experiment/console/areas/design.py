"""Design: the editor, with the screens and cells of what is typed; files; earlier versions; freezing."""

import secrets
from collections import OrderedDict
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.responses import Response

from gazeforage.experiment.analysis.effects.offers import freeze as freeze_design
from gazeforage.experiment.console import study_files
from gazeforage.experiment.console.desk import Desk
from gazeforage.experiment.console.drafts import Draft, Mark
from gazeforage.experiment.console.stills import drawn, other_stills, stimulus_stills
from gazeforage.experiment.console.study_files import EDITED, as_edited, digest_of_text, text_of
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit, address, as_json
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.records.sessions import freezing
from gazeforage.experiment.records.sessions.changes import changes_since_anyone
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, read_plan
from gazeforage.experiment.study.documents import MAX_YAML_MB
from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE, Study
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import read_text
from gazeforage.stimuli.screen import Screen

_MOST_STIMULI = 24
_DRAFTS_KEPT = 4
_screens_of_drafts: OrderedDict[str, tuple[Study, list[Screen]]] = OrderedDict()


def _is_frozen(desk: Desk) -> bool:
    return (desk.folder / freezing.FROZEN_FILE).exists()


def editor(visit: Visit) -> Response:
    desk = visit.desk
    texts = {name: text_of(desk.folder, name) for name in EDITED}
    frozen = None
    with suppress(GazeforageError):  # Run says so, and the design stays read-only
        frozen = freezing.read_frozen(desk.folder)
    return visit.page(
        "design",
        titles=EDITED,
        texts=texts,
        bases={name: digest_of_text(text) for name, text in texts.items()},
        is_frozen=_is_frozen(desk),
        frozen=frozen,
        versions=study_files.versions(desk.folder),
        files=study_files.stimulus_files(desk.folder),
        max_upload_mb=study_files.MAX_UPLOAD_MB,
        previews=[job for job in desk.jobs.latest("preview")[:1] if job.download],
    )


def _edits(visit: Visit) -> dict[str, str]:
    """Return the files that the page has changed. Any other is read as it is on the disk now."""
    texts = {name: as_edited(visit.given[name]) for name in EDITED if name in visit.given}
    return {name: text for name, text in texts.items() if digest_of_text(text) != visit.text(f"base:{name}")}


def review(visit: Visit) -> Reply:
    """An analysis plan's names take a simulated session to check, so the page asks for that afterwards."""
    draft = Draft(visit.desk.folder, _edits(visit))
    if visit.text("names"):
        return Reply(data={"marks": _as_data(visit, [*draft.marks, *draft.unknown_names()])})
    return Reply(
        data={
            "marks": _as_data(visit, draft.marks),
            "meanings": {
                name: [each._asdict() for each in found] for name, found in draft.meanings().items()
            },
            "html": draft.study and _shown(visit, draft, draft.study),
            "has_names": draft.has_names_to_check,
        }
    )


def _as_data(visit: Visit, marks: list[Mark]) -> list[dict[str, object]]:
    return [mark._replace(text=visit.worded(mark.text))._asdict() for mark in marks]


def _shown(visit: Visit, draft: Draft, study: Study) -> str:
    stimuli, others = stimulus_stills(study, _MOST_STIMULI), other_stills(study)
    key = secrets.token_hex(8)
    _screens_of_drafts[key] = study, [still.screen for still in (*stimuli, *others)]
    while len(_screens_of_drafts) > _DRAFTS_KEPT:
        _screens_of_drafts.popitem(last=False)
    return visit.html(
        "parts/draft",
        key=key,
        stimuli=stimuli,
        others=others,
        sections=draft.sections,
        set_apart=changes_since_anyone(visit.desk.sessions(), study),
    )


def screen(visit: Visit) -> Response:
    study, screens = _screens_of_drafts.get(visit.text("draft"), (None, []))
    number = visit.whole_number("n")
    if study is None or number not in range(len(screens)):
        raise HTTPException(404, "The design has been edited since.")
    return Response(
        drawn(study, screens[number], 1400 if visit.text("large") else 420), media_type="image/jpeg"
    )


def save(visit: Visit) -> Reply:
    edits = _edits(visit)
    draft = save_edits(visit.desk, edits, {name: visit.text(f"base:{name}") for name in edits})
    said = "Saved. It still has a fault, so nobody can start." if draft.marks else "Saved."
    return Reply(go=visit.url("/design"), said=said)


def save_edits(desk: Desk, edits: dict[str, str], bases: dict[str, str]) -> Draft:
    for name, text in edits.items():
        if len(text.encode(errors="replace")) > MAX_YAML_MB * 1e6:
            raise GazeforageError(f"Nothing was saved: the limit for {name} is {MAX_YAML_MB:g} MB.")
    draft = Draft(desk.folder, edits)
    for stray in draft.strays:
        raise GazeforageError(f"Nothing was saved. Line {stray.line}: {stray.text}")
    if _is_frozen(desk):
        _refuse_to_thaw(desk, draft)
    study_files.save(desk.folder, edits, bases)
    return draft


def _refuse_to_thaw(desk: Desk, draft: Draft) -> None:
    """The rig and the list of people to leave out may still change."""
    if PROTOCOL_FILE in draft.texts:
        raise GazeforageError("Nothing was saved: the design is frozen.")
    if ANALYSIS_FILE in draft.texts and (
        draft.plan is None or draft.plan.without_ids() != read_plan(desk.folder).without_ids()
    ):
        raise GazeforageError("Nothing was saved: the plan is frozen, but for the `ids` under `leave_out`.")
    frozen = freezing.read_frozen(desk.folder)
    if RIG_FILE in draft.texts and frozen is not None:
        if draft.study is None:
            raise GazeforageError("Nothing was saved: the design is frozen, and this rig has a fault.")
        digest = design_digest(draft.study.protocol, draft.study.catalogue)
        if digest != frozen.design and desk.design().digest == frozen.design:
            raise GazeforageError(
                "Nothing was saved: the design is frozen, and its sizes in degrees would change in pixels."
            )


def version(visit: Visit) -> Response:
    folder = visit.desk.folder
    for each in study_files.versions(folder):
        if each.name == visit.text("name"):
            text = read_text(folder / study_files.VERSIONS_FOLDER / each.name, max_mb=MAX_YAML_MB)
            return as_json({"file": each.of, "text": as_edited(text)})
    raise HTTPException(404, "There is no such version.")


def upload(visit: Visit) -> Reply:
    if _is_frozen(visit.desk):
        raise GazeforageError("The design is frozen, so no file can be added.")
    if visit.text("replace") and running_launch(visit.desk.folder) is not None:
        raise GazeforageError("A session is running. Replace files once it has ended.", field="replace")
    path = study_files.take_upload(
        visit.desk.folder,
        visit.text("folder"),
        visit.text("name"),
        visit.body,
        replaces=bool(visit.text("replace")),
    )
    return Reply(said=path)


def preview(visit: Visit) -> Reply:
    visit.desk.study()
    return visit.start("preview", {}, address("/design"), title="Every screen", download_name="screens")


def freeze(visit: Visit) -> Reply:
    digest = freeze_design(visit.desk.study())
    return Reply(go=visit.url("/design"), said=f"The design is frozen, as {digest}.")


PAGES: Pages = {"/design": editor, "/screen": screen, "/api/version": version}
ACTIONS: Actions = {each.__name__: each for each in (review, save, upload, preview, freeze)}
