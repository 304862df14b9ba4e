from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from runs_app.failures.expected_calls import Call
from runs_app.models import Run, Status, Step
from runs_app.reading import contrasts, conversation, parting, selectors, texts
from runs_app.runs import lists
from runs_app.runs.blocks import as_text
from runs_app.runs.views import LONG_FIELDS, unchanged
from runs_app.sessions import selectors as sessions
from thrice.core.pages import Request, page, whole_number
from thrice.core.roles import Right

# Of so many of a task's latest runs, the one most like this run is shown beside it.
_CANDIDATES = 8
_MOST_ROWS = 200


@page(Right.READ)
def run_page(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.everything.prefetch_related("reflections"), pk=pk)
    if unchanged(request, run):
        return HttpResponse(status=204)
    attempts = list(run.attempts.defer("output"))
    wanted = whole_number(request, "step")
    linked = run.steps.filter(position=wanted).only("run", "attempt", "position").first() if wanted else None
    number = linked.attempt if linked else whole_number(request, "attempt")
    latest = attempts[-1] if attempts else None
    attempt = next((attempt for attempt in attempts if attempt.number == number), latest)
    place = sessions.place_of(run)
    context: dict[str, Any] = {
        "run": run,
        "place": place,
        "attempts": attempts,
        "attempt": attempt,
        "preview": texts.PREVIEW,
        "listed": lists.list_of(request),
        "no_such_step": not linked and wanted,
        "reruns": run.reruns.only("status", "created_at", "rerun_of").order_by("-pk")[:10],
        "follow_ups": run.follow_ups.only("follows").order_by("pk")[:10],
    }
    if attempt:
        start = conversation.start_for(run, linked) if linked else 0
        if place and place.history.repeated and attempt == latest and "history" not in request.GET:
            start = max(start, place.history.start if not linked or wanted >= place.history.start else 0)
            context["folded"] = start == place.history.start
        shown = conversation.read(run, attempt.number, start)
        if linked and shown.more_from and linked.position >= shown.more_from:
            # The steps before it make more calls than a page holds.
            shown = conversation.read(run, attempt.number, start := linked.position)
        if linked:
            shown.open_at(linked.position, whole_number(request, "call"))
        reflections = [each for each in run.reflections.all() if each.attempt == attempt.number]
        context |= {
            "conversation": shown,
            "skipped": bool(start),
            "reflections": sorted(reflections, key=lambda each: each.pk),
            "expectations": contrasts.expectations((shown.outline.pairs or [])[:_MOST_ROWS]),
            "matched": sum(pair.outcome == "matched" for pair in shown.outline.pairs or []),
            "has_counterpart": bool(shown.turns) and selectors.counterparts(run).exists(),
        }
    return render(request, "runs_app/runs/run.html", context)


@page(Right.READ)
def more_steps(request: Request, pk: int, attempt: int) -> HttpResponse:
    run = get_object_or_404(Run.everything.defer("messages", "extra"), pk=pk)
    shown = conversation.read(run, attempt, whole_number(request, "from"), shared="shared" in request.GET)
    return render(request, "runs_app/runs/conversation.html", {"run": run, "conversation": shown})


@page(Right.READ)
def whole_text(request: Request, pk: int, part: str) -> HttpResponse:
    """The whole of a text that the run's page cuts short: its task, its output, a step or a part of one.

    The page itself asks for it rendered. Anyone else gets plain text.
    """
    run = get_object_or_404(Run.everything, pk=pk)
    if part in ("task", "output"):
        text, prose = getattr(run, part), True
    elif part.isdecimal() and len(part) < 10:
        text, prose = _part_of(request, get_object_or_404(run.steps, position=int(part)))
    else:
        raise Http404
    if not request.htmx:
        return HttpResponse(text, content_type="text/plain; charset=utf-8")
    shown = texts.Renderer().text(text, prose=prose, most=texts.LONGEST)
    context = {"text": shown, "whole": request.get_full_path(), "prose": prose, "at_most": True}
    return render(request, "runs_app/reading/text.html", context)


def _part_of(request: Request, step: Step) -> tuple[str, bool]:
    """The text that the address asks for, and whether it is prose."""
    calls = step.data.get("calls", [])
    if "call" in request.GET:
        if not 0 < (number := whole_number(request, "call")) <= len(calls):
            raise Http404
        return calls[number - 1]["arguments"], False
    if (name := request.GET.get("of")) in ("reasoning", "sent"):
        return as_text(step.data.get(name)), name == "reasoning"
    if name == "text":
        return step.data.get("plan") or step.text, step.kind != Step.Kind.TOOL
    written = [f"{call['name']}({call['arguments']})" for call in calls]
    return "\n\n".join(filter(None, [step.data.get("reasoning"), step.text, *written])), False


@page(Right.READ)
def beside(request: Request, pk: int) -> HttpResponse:
    """A good and a bad run of one task, from where they part."""
    run = get_object_or_404(Run.everything, pk=pk)
    found = selectors.counterparts(run).defer(*(name for name in LONG_FIELDS if name != "task"))
    others = list(found[:_CANDIDATES])
    candidates = list(found.filter(pk=wanted)) if (wanted := whole_number(request, "other")) else others
    if not candidates:
        said = "That is no run" if wanted else "There is no run"
        messages.info(request, f"{said} of this task that ended the other way and still has its steps.")
        return redirect(lists.run_url(pk, listed=lists.list_of(request)))
    calls = {
        each.pk: [call for call in selectors.calls_of(each, each.attempt_count) if not call.earlier]
        for each in (run, *candidates)
    }
    couples = [(run, other) if run.status == Status.FAILED else (other, run) for other in candidates]
    partings = [(parting.part(calls[bad.pk], calls[good.pk]), bad, good) for bad, good in couples]
    parted, bad, good = min(partings, key=lambda each: each[0].distance)
    at, shared = parted.at or parting.Row(None, None), parted.shared or parting.Row(None, None)
    bad_arguments, good_arguments = contrasts.of_calls(at.bad, at.good)
    context = {
        "run": run,
        "other": good if bad is run else bad,
        "others": others,
        "parting": parted,
        "rows": parted.rows[:_MOST_ROWS],
        "sides": [
            _side(bad, at.bad, shared.bad, bad_arguments),
            _side(good, at.good, shared.good, good_arguments),
        ],
    }
    return render(request, "runs_app/reading/beside.html", context)


def _side(run: Run, call: Call | None, shared: Call | None, arguments: texts.Text | None) -> dict[str, Any]:
    """The conversation begins with the last call that the two share, whose result both went on from."""
    shown = conversation.read(run, run.attempt_count, shared.step if shared else 0, shared=True)
    if call and shown.more_from and call.step >= shown.more_from:
        start = conversation.start_for(run, Step(attempt=run.attempt_count, position=call.step))
        shown = conversation.read(run, run.attempt_count, start, shared=True)
    if call:
        shown.open_at(call.step, call.index + 1)
    return {"run": run, "call": call, "shared": shared, "arguments": arguments, "conversation": shown}
