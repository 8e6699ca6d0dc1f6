"""The first page: the studies so far, and the gallery from which a new one is made."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from gazeforage.experiment.console.shelf import designs
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit


def studies(visit: Visit) -> Response:
    return visit.page("start", studies=visit.shelf.studies(), designs=designs(), home=visit.shelf.home)


def picture(visit: Visit) -> Response:
    if visit.text("design") not in designs():
        raise HTTPException(404, "There is no such design.")
    return Response(visit.shelf.picture(visit.text("design")), media_type="image/jpeg")


def create(visit: Visit) -> Reply:
    key = visit.shelf.create(visit.text("name"), visit.choice("design", designs()))
    return Reply(
        go=visit.url("/design", study=key), said="The study is made. Change what you like, and save."
    )


PAGES: Pages = {"/gallery-picture": picture}
ACTIONS: Actions = {"create": create}
