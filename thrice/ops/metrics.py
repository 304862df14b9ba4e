"""`GET /metrics`, in Prometheus's text format. Read from the database, so any web process gives the whole."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, DurationField, F, Max, Sum
from django.db.models.functions import Now
from django.http import HttpResponse

from agents_app.heartbeat import backlogs, bad_rows
from agents_app.models import Execution
from rules_app.checks import obedience
from rules_app.inbox.selectors import Queue
from rules_app.models import Rule, Unchecked
from runs_app.models import Status
from runs_app.runs.rollups import run_counts
from thrice.core import processes
from thrice.core.api import token_required
from thrice.core.models import Loop, QueueMessage
from thrice.core.pages import Request
from thrice.core.roles import Right
from thrice.llm import spending
from thrice.llm.models import Spending

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_SPENT = {
    "calls": ("model_calls_total", "Calls to models."),
    "input_tokens": ("model_input_tokens_total", "Tokens sent to models."),
    "output_tokens": ("model_output_tokens_total", "Tokens that models wrote."),
    "cost": ("model_cost_dollars_total", "What model calls cost."),
}


@token_required("GET", Right.READ)
def metrics(request: Request) -> HttpResponse:
    return HttpResponse("".join(_families()), "text/plain; version=0.0.4; charset=utf-8")


def _families() -> Iterator[str]:
    runs = dict(run_counts().values_list("status").annotate(Sum("runs")))
    yield _family("runs", "Runs, without those of trials.", dict.fromkeys(Status.values, 0) | runs, "status")
    overdue = Execution.objects.filter(due_at__lt=Now()).aggregate(
        longest=Max(Now() - F("due_at"), output_field=DurationField())
    )
    wait = (overdue["longest"] or timedelta()).total_seconds()
    yield _family("queue_wait_seconds", "How long the oldest due run has waited for a worker.", wait)
    if settings.CELERY_BROKER_URL.startswith("embedded:"):
        yield _family("queue_messages", "Messages in the embedded queue.", QueueMessage.objects.count())
    yield _family("unchecked_runs", "Reported runs that wait for their checks.", Unchecked.objects.count())
    yield _family("check_results", "Runs by what a check made of them.", obedience.totals(), "outcome")
    measured = backlogs.measure()
    sizes = {each.name: each.waiting for each in measured}
    yield _family("backlog_items", "Work that waits for a loop, counted up to 1,000.", sizes, "backlog")
    ages = {each.name: round(each.age.total_seconds()) for each in measured}
    yield _family("backlog_age_seconds", "How long a backlog's oldest work has waited.", ages, "backlog")
    bad = dict.fromkeys(Loop.values, 0) | dict(bad_rows.current().values_list("loop").annotate(Count("pk")))
    yield _family("set_aside", "Rows on which a background loop raised.", bad, "loop")
    alive = {"worker": 0, "beat": 0} | processes.alive()
    yield _family("processes", "Workers and beats that are alive.", alive, "kind")
    rules = dict(Rule.objects.values_list("status").annotate(Count("pk")))
    yield _family("rules", "Rules.", dict.fromkeys(Rule.Status.values, 0) | rules, "status")
    waiting = {kind.name: count for kind, count in Queue().counts().items()}
    yield _family("inbox_items", "Items that wait for a person.", waiting, "kind")
    ledger = Spending.objects.values("provider").annotate(**{f"all_{name}": Sum(name) for name in _SPENT})
    for column, (name, about) in _SPENT.items():
        yield _family(name, about, {row["provider"]: row[f"all_{column}"] for row in ledger}, "provider")
    today = spending.today()
    yield _family("spent_today_dollars", "What model calls have cost today.", today.spent)
    yield _family("assumed_today_dollars", "What the cap adds today for unpriced tokens.", today.assumed)
    if today.daily_cap is not None:
        yield _family("daily_cap_dollars", "The daily spending cap.", today.daily_cap)


def _family(name: str, about: str, values: float | Mapping[str, float], label: str = "") -> str:
    name = f"thrice_{name}"
    lines = [f"# HELP {name} {about}", f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}"]
    if isinstance(values, Mapping):
        lines += [f'{name}{{{label}="{key.translate(_ESCAPES)}"}} {value}' for key, value in values.items()]
    else:
        lines.append(f"{name} {values}")
    return "\n".join(lines) + "\n"
