from datetime import datetime
from typing import Annotated, Any

import pydantic
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from runs_app.models import Metric, Outcome, Run
from runs_app.outcomes import selectors, services
from thrice.core import paging
from thrice.core.api import Body, Key, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class OutcomeIn(Body):
    metric: str
    value: Annotated[float, pydantic.Field(allow_inf_nan=False)]
    tags: list[Key] | dict[str, Any] | None = None
    measured_at: datetime | None = None


class OutcomeOut(Schema):
    id: int
    run_id: int
    agent: str
    metric: str = Field(alias="metric.name")
    value: float
    tags: list[str]
    stands: bool
    withdrawn_by: str
    measured_at: datetime
    recorded_by: str


class FileIn(Body):
    csv: str
    agent: str = ""
    metrics: list[str] = []


class ProblemOut(Schema):
    line: int
    message: str


class ImportedOut(Schema):
    added: int
    known: int
    problems: list[ProblemOut]
    ignored_columns: list[str]


class MetricChange(Body):
    lower_is_better: bool


class MetricOut(Schema):
    name: str
    lower_is_better: bool


@router.route("POST", "/runs/{int:id}/outcomes", Right.MEASURE, OutcomeOut, status=201, per_agent=True)
def record_outcome(request: Request, id: int, body: OutcomeIn) -> Outcome:
    """A later reading with the same metric and tags replaces the earlier one."""
    return services.record(request.actor, get_object_or_404(Run.everything, pk=id), **body.stated())


@router.route("GET", "/runs/{int:id}/outcomes", Right.READ, Listing[OutcomeOut])
def list_outcomes_of_run(request: Request, id: int, limit: Limit = 50) -> Any:
    """Every reading, also those that were replaced or withdrawn."""
    return listing(request, get_object_or_404(Run.everything, pk=id).outcomes.select_related("metric"), limit)


@router.route("GET", "/outcomes", Right.READ, Listing[OutcomeOut])
def list_outcomes(
    request: Request, agent: str = "", metric: str = "", tag: str = "", q: str = "", limit: Limit = 50
) -> Any:
    """The readings that stand."""
    return listing(request, selectors.find(agent, metric, tag, q), limit)


@router.route("POST", "/outcomes/import", Right.MEASURE, ImportedOut, keyed=False, per_agent=True)
def import_outcomes(request: Request, body: FileIn) -> Any:
    """Sending it again adds nothing."""
    return services.import_file(request.actor, body.csv.encode(), agent=body.agent, metrics=body.metrics)


@router.route("POST", "/outcomes/{int:id}/withdraw", Right.TRIAGE, OutcomeOut)
def withdraw_outcome(request: Request, id: int) -> Outcome:
    return services.withdraw(request.actor, get_object_or_404(Outcome, pk=id))


@router.route("GET", "/metrics", Right.READ, Listing[MetricOut])
def list_metrics(request: Request, limit: Limit = 50) -> Any:
    return listing(request, Metric.objects.all(), limit, paging.in_order)


@router.route("PUT", "/metrics/{path:name}", Right.CURATE, MetricOut)
def set_metric(request: Request, name: str, body: MetricChange) -> Metric:
    """Says which way is better. The metric need have no outcomes yet."""
    return services.set_direction(request.actor, name, lower_is_better=body.lower_is_better)
