from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Schema

from runs_app.models import Run
from thrice.core.api import Body, Router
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


@router.route("POST", "/runs/{int:id}/erase", Right.ADMINISTER, ErasureOut, keyed=False)
def erase_run(request: Request, id: int) -> Any:
    """Erases the run's content for good, with its copies and quotes. Erasing again does no harm."""
    return erasure.erase(request.actor, get_object_or_404(Run.everything, pk=id))
