from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from runs_app.models import Run, Status
from runs_app.reading import texts
from runs_app.runs import exports, lists, selectors, services
from thrice.core import paging
from thrice.core.agent_names import known_agents
from thrice.core.errors import Invalid
from thrice.core.fields import Head
from thrice.core.pages import Request, action, done, page
from thrice.core.roles import Right

FILTERS = ("agent", "status", "tag", "q", "unreviewed", "task_key", "session", "user", "since", "until")
LONG_FIELDS = ("task", "output", "messages", "extra")


def filters_of(query: Any) -> dict[str, Any]:
    return {name: query[name] for name in FILTERS if query.get(name)}


def for_listing(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.defer(*LONG_FIELDS).annotate(task_head=Head("task", 300), output_head=Head("output", 300))


def unchanged(request: Request, run: Run) -> bool:
    """Whether a page that polls already shows the run as it is."""
    return bool(request.htmx) and request.GET.get("seen") == run.progress


def _next_in_list(query: QueryDict, after: int) -> lists.Place | None:
    return lists.below(selectors.runs(**filters_of(query)), after)


@lists.lists_runs(_next_in_list)
@page(Right.READ)
def run_list(request: Request) -> HttpResponse:
    filters = filters_of(request.GET)
    found = paging.newest_first(request, for_listing(selectors.runs(**filters)))
    context = {
        "page": found,
        "filters": filters,
        "live": not all(run.finished for run in found.items),
        "agents": known_agents(),
        "statuses": Status.choices,
    }
    return render(request, "runs_app/runs/list.html", context)


@page(Right.READ)
def compare(request: Request, pk: int) -> HttpResponse:
    new = get_object_or_404(Run.everything.select_related("rerun_of"), pk=pk)
    if new.rerun_of is None or new.in_trial:
        return redirect(new)
    if unchanged(request, new):
        return HttpResponse(status=204)
    sides = [("Before", new.rerun_of), ("With today’s rules", new)]
    context = {"run": new, "old": new.rerun_of, "sides": sides, "preview": texts.PREVIEW}
    return render(request, "runs_app/runs/compare.html", context)


@action(Right.CURATE)
def verdict(request: Request, pk: int) -> HttpResponse:
    choices = {"good": True, "bad": False, "none": None}
    if request.POST.get("verdict") not in choices:
        raise Invalid("Choose good or bad.")
    asked = request.POST["verdict"]
    run = services.give_verdict(request.actor, get_object_or_404(Run, pk=pk), choices[asked])
    address = lists.back_to(request, run)
    if run.verdict is not None:
        return done(request, f"{run} is judged {asked}.", address)
    review = "It has a correction, so it stays reviewed." if run.reviewed_at else "It waits for review again."
    return done(request, f"The verdict on run {run.pk} is withdrawn. {review}", address)


@page(Right.READ)
def next_run(request: Request, pk: int) -> HttpResponse:
    """The next in the list that the reader came from, or else the next that waits for review."""
    run = get_object_or_404(Run.everything.only("pk"), pk=pk)
    if listed := lists.list_of(request):
        if place := lists.following(listed, pk):
            return redirect(lists.run_url(place.run, place.step, listed))
        return done(request, f"{run} was the last in this list.", listed)
    following = selectors.next_unreviewed(run)
    if following is None:
        messages.success(request, "No other run is waiting for review.")
    return redirect(following or "runs")


@page(Right.READ)
def reflection_list(request: Request) -> HttpResponse:
    filters = {name: request.GET[name] for name in ("agent", "status", "q") if request.GET.get(name)}
    found = (
        selectors.reflections(**filters)
        .select_related("run")
        .defer(*(f"run__{name}" for name in LONG_FIELDS))
    )
    context = {
        "page": paging.newest_first(request, found.annotate(task_head=Head("run__task", 200))),
        "filters": filters,
        "agents": known_agents(),
        "statuses": [(Status.SUCCEEDED, "Solved in the end"), (Status.FAILED, "Never solved")],
    }
    return render(request, "runs_app/runs/reflections.html", context)


@page(Right.READ)
def export(request: Request) -> HttpResponseBase:
    return exports.download(request.actor, **filters_of(request.GET))
