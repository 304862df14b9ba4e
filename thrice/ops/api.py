from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from runs_app.models import Run
from thrice.core.api import Body, Key, Router
from thrice.core.pages import Request
from thrice.core.roles import Right
from thrice.ops import retention
from thrice.ops.erasure import services as erasure

router = Router()


class RetentionIn(Body):
    days: int | None


class RetentionOut(Schema):
    days: int | None


class RuleKeptOut(Schema):
    id: int
    text: str


class ErasureOut(Schema):
    runs: list[int]
    records: dict[str, int]
    rules_kept: list[RuleKeptOut]


class SearchIn(Body):
    terms: list[Key] = Field(description="Names, addresses, numbers or runs' `user`.")


class ForgetIn(SearchIn):
    places: list[str] = Field(description="The ids of places that a search for the same terms gave.")
    whole_runs: bool = Field(False, description="Erase all of each run among the places, not only the terms.")


class ExcerptOut(Schema):
    where: str
    text: str


class PlaceOut(Schema):
    id: str
    title: str
    url: str
    certain: bool = Field(description="False for a match that may be someone or something else.")
    whole_run: bool = Field(description="The run's `user` is a term, so forgetting erases all of the run.")
    busy: str = Field(description="Why nothing can be removed from it yet, or empty.")
    terms: list[str]
    matches: int
    excerpts: list[ExcerptOut]


class FoundOut(Schema):
    terms: list[str]
    places: list[PlaceOut]


class ErasedOut(ErasureOut):
    left: FoundOut = Field(description="Where the words are still to be found. Send it to `/forget`.")
    scrubbed: bool = Field(description="False while a worker has yet to clear the database's files.")
    copies: list[str] = Field(
        description="Other files in the data folder, such as backups. They stay as they are."
    )


class ForgottenOut(ErasedOut):
    removed: list[str]


def _erased(result: erasure.Result) -> dict[str, Any]:
    files = {"scrubbed": result.scrubbed.finished, "copies": result.scrubbed.copies}
    return vars(result.erasure) | files | {"left": result.left}


@router.route("GET", "/retention", Right.READ, RetentionOut)
def get_retention(request: Request) -> Any:
    return {"days": retention.days()}


@router.route("PUT", "/retention", Right.ADMINISTER, RetentionOut)
def set_retention(request: Request, body: RetentionIn) -> Any:
    """For how many days a finished run keeps its trajectory. With null, for ever."""
    retention.set_days(request.actor, body.days)
    return {"days": retention.days()}


@router.route("GET", "/runs/{int:id}/erase", Right.ADMINISTER, ErasureOut)
def preview_erasure(request: Request, id: int) -> Any:
    """What erasing the run would take. It changes nothing."""
    return erasure.preview(request.actor, get_object_or_404(Run.everything, pk=id))


@router.route("POST", "/runs/{int:id}/erase", Right.ADMINISTER, ErasedOut, keyed=False)
def erase_run(request: Request, id: int) -> Any:
    """Erases the run's content for good, with its copies, and searches for what is left of its words."""
    return _erased(erasure.erase(request.actor, get_object_or_404(Run.everything, pk=id)))


@router.route("POST", "/forget/search", Right.ADMINISTER, FoundOut, keyed=False)
def search_to_forget(request: Request, body: SearchIn) -> Any:
    """Every place that holds a term. It changes nothing, and is a POST to keep the terms out of logs."""
    return erasure.search(request.actor, body.terms)


@router.route("POST", "/forget", Right.ADMINISTER, ForgottenOut, keyed=False)
def forget(request: Request, body: ForgetIn) -> Any:
    """Removes the terms from these places for good. Sending it again does no harm."""
    result = erasure.forget(request.actor, body.terms, set(body.places), whole_runs=body.whole_runs)
    return _erased(result) | {"removed": [place.id for place in result.removed]}
