"""The health check, and the overview, which draws on every app and so belongs to none of them."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.html import escape

from agents_app.agents import selectors as agent_selectors
from agents_app.heartbeat import health
from agents_app.models import Agent, Schedule
from rules_app.inbox.selectors import Queue
from rules_app.models import Correction, Rule, RuleVersion
from rules_app.patterns import selectors as patterns
from rules_app.rules import repeats
from runs_app.models import Run, Status
from runs_app.runs import selectors as run_selectors
from runs_app.runs import statistics
from runs_app.runs.times import EARLIEST
from runs_app.runs.views import for_listing
from thrice.core import clock, processes
from thrice.core.agent_names import agent_warnings
from thrice.core.charts import Point, line_chart
from thrice.core.models import Setting
from thrice.core.pages import Request, page
from thrice.core.roles import Right
from thrice.llm import selectors as llm_selectors

DAYS = 30


def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Setting.objects.exists()
    except DatabaseError:
        return JsonResponse(
            {"detail": "The database is not ready."}, status=503, headers={"Retry-After": "2"}
        )
    return JsonResponse({"status": "ok"})


@page(Right.READ)
def overview(request: Request) -> HttpResponse:
    steps = {
        "model": llm_selectors.real_model_connected(),
        "agent": Agent.objects.exists(),
        "run": Run.objects.exists(),
        "rule": Rule.objects.exists() or Correction.objects.exists(),
    }
    queue = Queue()
    counts = {kind.name: count for kind, count in queue.capped_counts.items()}
    context = {
        "steps": steps,
        "latest": Run.objects.only("pk").order_by("-pk").first(),
        "scripted": agent_selectors.scripted_agents(),
        "counts": counts,
        "failures": counts["group"] + counts["failed"] + counts["feedback"],
        "views": queue.counts_by_view,
        "patterns": patterns.find(status="open")[:5],
        "runs": for_listing(Run.objects.all()).order_by("-created_at")[:6],
        "problems": health.problems(),
        "schedules": Schedule.objects.filter(paused=False).count(),
        "alive": processes.alive(),
        "queued": run_selectors.runs(status=Status.QUEUED).count(),
    }
    return render(request, "overview.html", context | _charts(_until(request)))


def _until(request: Request) -> date | None:
    try:
        day = date.fromisoformat(request.GET.get("until", ""))
    except ValueError:
        return None
    return min(max(day, EARLIEST.date()), clock.today())


def _charts(until: date | None) -> dict[str, Any]:
    """Success and repeated mistakes by week, with a mark on each day on which a rule became active.

    Unless a last day is given, they end today, or else on the last day that has a judged run.
    """
    activity = statistics.activity_by_day(DAYS + 7, until)
    days = list(activity)[-DAYS:]
    rates = [activity[day].rate for day in days]
    earlier, later = statistics.judged_around(days[0], days[-1])
    if earlier and not until and not any(rate.judged for rate in rates):
        return _charts(earlier)
    activated = _activations(days[0], days[-1])

    def point(day: date, percent: float | None, detail: str) -> Point:
        return Point(f"{day:%b} {day.day}", percent, f"{detail} runs that week", activated[day])

    success = [
        point(day, rate.percent, f"{rate.succeeded} of {rate.judged}")
        for day, rate in statistics.success_by_week(DAYS, activity).items()
    ]
    repeated = [
        point(day, 100 * again / runs if runs else None, f"{again} in {runs}")
        for day, (again, runs) in repeats.by_week(DAYS, activity).items()
    ]
    return {
        "days": DAYS,
        "past": (days[0], days[-1]) if days[-1] < clock.today() else None,
        "earlier": earlier,
        "later": later and min(later + timedelta(days=DAYS - 1), clock.today()),
        "rate": statistics.Rate(sum(rate.succeeded for rate in rates), sum(rate.judged for rate in rates)),
        "chart": line_chart("Success rate", success, top=100, unit="%"),
        "repeated": line_chart("Repeated mistakes per 100 runs", repeated),
    }


def _activations(since: date, until: date) -> dict[date, list[str]]:
    versions = RuleVersion.objects.filter(
        status=Rule.Status.ACTIVE,
        action__in=["created", "activated", "restored"],
        created_at__gte=statistics.start_of(since),
        created_at__lt=statistics.start_of(until + timedelta(days=1)),
    )
    by_day: dict[date, list[str]] = defaultdict(list)
    for version in versions.only("text", "created_at").order_by("created_at", "pk"):
        by_day[timezone.localdate(version.created_at)].append(str(version))
    return by_day


@page(Right.READ)
def agent_warning(request: Request) -> HttpResponse:
    """For an `AgentInput`, which sends its value under the name of its field."""
    typed = [request.GET.get(field, "").strip()[:100] for field in request.GET][:1]
    return HttpResponse(escape(" ".join(agent_warnings(*typed))))
