"""The first page. It draws on every app, so it lives with the wiring."""

from collections import defaultdict
from datetime import date

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone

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
from runs_app.runs.views import for_listing
from thrice.core import processes
from thrice.core.charts import Point, line_chart
from thrice.core.models import Setting
from thrice.core.pages import Request, page
from thrice.core.roles import Right
from thrice.llm import services as llm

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
    activity = statistics.activity_by_day(DAYS + 7)
    rates = {day: activity[day].rate for day in list(activity)[-DAYS:]}
    activated = activations(min(rates))
    points = [
        Point(
            f"{day:%b} {day.day}",
            rate.percent,
            f"{rate.succeeded} of {rate.judged} runs that week",
            activated[day],
        )
        for day, rate in statistics.success_by_week(DAYS, activity).items()
    ]
    steps = {
        "model": llm.real_model_connected(),
        "agent": Agent.objects.exists(),
        "run": Run.objects.exists(),
        "rule": Rule.objects.exists() or Correction.objects.exists(),
    }
    repeated = [
        Point(
            f"{day:%b} {day.day}",
            100 * again / runs if runs else None,
            f"{again} in {runs} runs that week",
            activated[day],
        )
        for day, (again, runs) in repeats.per_100_runs(DAYS, activity).items()
    ]
    waiting = Queue().glance().counts
    counts = {kind.name: count for kind, count in waiting.items()}
    context = {
        "steps": steps,
        "latest": Run.objects.only("pk").order_by("-pk").first(),
        "scripted": agent_selectors.scripted_agents(),
        "days": DAYS,
        "rate": statistics.Rate(
            sum(rate.succeeded for rate in rates.values()), sum(rate.judged for rate in rates.values())
        ),
        "chart": line_chart("Success rate", points, top=100, unit="%"),
        "repeated": line_chart("Repeated mistakes per 100 runs", repeated),
        "counts": counts,
        "blocking": sum(count for kind, count in waiting.items() if kind.urgent),
        "errored": statistics.recent_runs(2)
        .filter(status=Status.ERRORED, reruns=None, reviewed_at=None)
        .count(),
        "rules_to_settle": counts["conflict"] + counts["prune"],
        "patterns": patterns.find(status="open")[:5],
        "runs": for_listing(Run.objects.all()).order_by("-pk")[:6],
        "problems": health.problems(),
        "schedules": Schedule.objects.filter(paused=False).count(),
        "alive": processes.alive(),
        "queued": run_selectors.runs(status=Status.QUEUED).count(),
    }
    return render(request, "overview.html", context)


def activations(since: date) -> dict[date, list[str]]:
    versions = RuleVersion.objects.filter(
        status=Rule.Status.ACTIVE,
        action__in=["created", "activated", "restored"],
        created_at__gte=statistics.start_of(since),
    )
    by_day: dict[date, list[str]] = defaultdict(list)
    for version in versions.only("text", "created_at").order_by("created_at", "pk"):
        by_day[timezone.localdate(version.created_at)].append(str(version))
    return by_day
