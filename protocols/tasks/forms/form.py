"""What pages and questions share."""

from typing import Annotated

from pydantic import Field

from gazeforage.protocols.planning.task import Task
from gazeforage.protocols.schema.texts import MAX_CHARACTERS

Words = Annotated[str, Field(min_length=1, max_length=MAX_CHARACTERS)]


class Form(Task):
    has_trials = False
    measures = ()
