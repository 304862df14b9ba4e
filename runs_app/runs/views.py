from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from runs_app.models import Run, Status
from runs_app.reading import texts
from runs_app.runs import choices, exports, listing, lists, selectors, services
from thrice.core import paging
from thrice.core.agent_names import known_agents
from thrice.core.errors import Invalid
from thrice.core.fields import Head
from thrice.core.pages import Request, action, done, page
from thrice.core.roles import Right

FILTERS = (
    *("agent", "status", "tag", "q", "unreviewed", "task_key", "session", "user", "since", "until"),
    *("tool", "broke", "pattern", "feedback"),
)
LONG_FIELDS = ("task", "output", "messages", "extra")
# A search reads each listed run's steps for its snippets, which also make the rows taller.
_FOUND_PER_PAGE = 25


def filters_of(query: QueryDict) -> dict[str, Any]:
    given = {name: query.get(name) for name in FILTERS}
    entries = list(dict.fromkeys(filter(None, query.getlist("metadata"))))
    return {name: value for name, value in (given | {"metadata": entries}).items() if value}


def for_listing(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.defer(*LONG_FIELDS).annotate(task_head=Head("task", 300), output_head=Head("output", 300))


def unchanged(request: Request, run: Run) -> bool:
    """Whether a page that polls already shows the run as it is."""
    return bool(request.htmx) and request.GET.get("seen") == run.progress


def _next_in_list(query: QueryDict, after: int) -> lists.Place | None:
    filters = filters_of(query)
    found = listing.details(listing.ids(filters, after, 1), filters | {"q": ""})
    return next((lists.Place(run, details.step) for run, details in found.items()), None)


@lists.lists_runs(_next_in_list)
@page(Right.READ)
def run_list(request: Request) -> HttpResponse:
    filters = filters_of(request.GET)
    if "apply" in request.GET:
        # The form of filters also sends those that were left empty.
        return redirect(reverse("runs", query=choices.pairs(filters)))
    counts, status = listing.counts(filters), filters.get("status", "")
    rows = for_listing(Run.objects.defer("metadata", "expected_calls"))
    size = _FOUND_PER_PAGE if "q" in filters else paging.PAGE_SIZE
    found = paging.by_ids(request, rows, size, partial(listing.ids, filters) if counts else lambda *_: [])
    details = listing.details([run.pk for run in found.items], filters)
    tabs = [(value, label, counts.get(value, 0)) for value, label in Status.choices]
    context = {
        "page": found,
        "rows": [(run, details[run.pk]) for run in found.items],
        "filters": filters,
        "chips": choices.chips(filters),
        "status": status,
        "tabs": [(None, "All", sum(counts.values())), *(tab for tab in tabs if tab[2] or tab[0] == status)],
        "live": not all(run.finished for run in found.items),
        "agents": known_agents(),
    }
    return render(request, "runs_app/runs/list.html", context)


@page(Right.READ)
def more_filters(request: Request) -> HttpResponse:
    """The list loads this form only when it is asked for, since its choices take several queries."""
    filters = filters_of(request.GET)
    kept = [pair for pair in choices.pairs(filters) if pair[0] in (*choices.IN_THE_BAR, "metadata")]
    context = {"filters": filters, "kept": kept, "offered": choices.offered(filters)}
    context |= {"selects": choices.SELECTS, "inputs": choices.INPUTS}
    return render(request, "runs_app/runs/more_filters.html", context)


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
