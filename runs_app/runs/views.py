from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from runs_app.models import Run, Status
from runs_app.runs import conversation, exports, lists, selectors, services
from thrice.core import paging
from thrice.core.agent_names import known_agents
from thrice.core.errors import Invalid
from thrice.core.fields import Head
from thrice.core.pages import Request, action, done, page, whole_number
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
def run_page(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.everything, pk=pk)
    if unchanged(request, run):
        return HttpResponse(status=204)
    attempts = list(run.attempts.defer("output"))
    linked = run.steps.filter(position=whole_number(request, "step")).only("attempt", "position").first()
    number = linked.attempt if linked else whole_number(request, "attempt")
    latest = attempts[-1] if attempts else None
    attempt = next((attempt for attempt in attempts if attempt.number == number), latest)
    context = {"run": run, "attempts": attempts, "attempt": attempt, "preview": conversation.PREVIEW}
    context["listed"] = lists.list_of(request)
    if attempt:
        shown = conversation.read(run, attempt.number)
        if linked and shown.more_from and linked.position >= shown.more_from:
            shown, context["skipped"] = conversation.read(run, attempt.number, linked.position - 1), True
        context["conversation"] = shown
        context["reflections"] = run.reflections.filter(attempt=attempt.number).order_by("pk")
    context["reruns"] = run.reruns.only("status", "created_at", "rerun_of").order_by("-pk")[:10]
    context["follow_ups"] = run.follow_ups.only("follows").order_by("pk")[:10]
    return render(request, "runs_app/runs/run.html", context)


@page(Right.READ)
def more_steps(request: Request, pk: int, attempt: int) -> HttpResponse:
    run = get_object_or_404(Run.everything.defer(*LONG_FIELDS), pk=pk)
    shown = conversation.read(run, attempt, whole_number(request, "from"), shared="shared" in request.GET)
    return render(request, "runs_app/runs/conversation.html", {"run": run, "conversation": shown})


@page(Right.READ)
def whole_text(request: Request, pk: int, part: str) -> HttpResponse:
    """The whole of a text that the run's page cuts short: its task, its output or a step."""
    run = get_object_or_404(Run.everything, pk=pk)
    if part in ("task", "output"):
        text = getattr(run, part)
    elif part.isdecimal() and len(part) < 10:
        step = get_object_or_404(run.steps, position=int(part))
        calls = [f"{call['name']}({call['arguments']})" for call in step.data.get("calls", [])]
        text = "\n\n".join(filter(None, [step.data.get("reasoning"), step.text, *calls]))
    else:
        raise Http404
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@page(Right.READ)
def compare(request: Request, pk: int) -> HttpResponse:
    new = get_object_or_404(Run.everything.select_related("rerun_of"), pk=pk)
    if new.rerun_of is None or new.in_trial:
        return redirect(new)
    if unchanged(request, new):
        return HttpResponse(status=204)
    sides = [("Before", new.rerun_of), ("With today’s rules", new)]
    context = {"run": new, "old": new.rerun_of, "sides": sides, "preview": conversation.PREVIEW}
    return render(request, "runs_app/runs/compare.html", context)


@action(Right.CURATE)
def verdict(request: Request, pk: int) -> HttpResponse:
    choices = {"good": True, "bad": False, "none": None}
    if request.POST.get("verdict") not in choices:
        raise Invalid("Choose good or bad.")
    asked = request.POST["verdict"]
    run = services.give_verdict(request.actor, get_object_or_404(Run, pk=pk), choices[asked])
    address = lists.run_url(run.pk, listed=lists.list_of(request))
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
