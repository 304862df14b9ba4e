from django.db.models import QuerySet
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from rules_app.causes import selectors, services, sightings
from rules_app.causes.selectors import Cause
from rules_app.inbox.decisions import deciding
from rules_app.inbox.views import announce
from rules_app.patterns.inbox_items import DECIDED
from runs_app.models import Sign, Status
from runs_app.runs import lists
from thrice.core import paging
from thrice.core.errors import Invalid
from thrice.core.pages import Request, action, back, came_from, page, warn
from thrice.core.redaction import warnings_for
from thrice.core.roles import Right

_RUNS_A_PAGE = 25


@page(Right.READ)
def all_rows(request: Request, slug: str) -> HttpResponse:
    found = selectors.breakdown(slug)
    rows = paging.in_order(request, selectors.all_rows(found))
    selectors.fill(slug, rows.items)
    context = {"slug": slug, "total": found.total, "page": rows}
    return render(request, "rules_app/causes/list.html", context)


def _tab(query: QueryDict, cause: Cause) -> tuple[str, QuerySet[Sign]]:
    """Its failed runs, unless it has none or the others are asked for."""
    signs = selectors.signs_of(cause.agent, *cause.key)
    if cause.failed and not query.get("others"):
        return "failed", signs.filter(status=Status.FAILED)
    return "others", signs.exclude(status=Status.FAILED)


def _next_of_cause(query: QueryDict, after: int, slug: str, kind: str) -> lists.Place | None:
    try:
        cause = selectors.cause(slug, kind, query.get("subject", ""))
    except Http404:
        return None
    found = sightings.of(cause, list(_tab(query, cause)[1].filter(run__lt=after)[:1]))
    return next((lists.Place(each.run.pk, each.step) for each in found), None)


@lists.lists_runs(_next_of_cause)
@page(Right.READ)
def cause_page(request: Request, slug: str, kind: str) -> HttpResponse:
    cause = selectors.cause(slug, kind, request.GET.get("subject", ""))
    tab, signs = _tab(request.GET, cause)
    found = paging.in_order(request, signs, _RUNS_A_PAGE)
    seen = sightings.of(cause, found.items)
    context = {"slug": slug, "cause": cause, "total": selectors.total(slug), "tab": tab, "page": found}
    context |= {"others": cause.runs - cause.failed, "sightings": seen}
    context["instructions"] = sightings.instructions(cause, seen[0].run) if seen else []
    return render(request, "rules_app/causes/cause.html", context)


def _next_unexplained(query: QueryDict, after: int, slug: str) -> lists.Place | None:
    sign = selectors.unexplained(selectors.breakdown(slug)).filter(run__lt=after).first()
    return lists.Place(sign.run_id) if sign else None


@lists.lists_runs(_next_unexplained)
@page(Right.READ)
def unexplained(request: Request, slug: str) -> HttpResponse:
    breakdown = selectors.breakdown(slug)
    found = paging.in_order(request, selectors.unexplained(breakdown), _RUNS_A_PAGE)
    context = {
        "slug": slug,
        "breakdown": breakdown,
        "page": found,
        "sightings": sightings.of(None, found.items),
    }
    return render(request, "rules_app/causes/unexplained.html", context)


@action(Right.CURATE)
def remedy(request: Request, slug: str) -> HttpResponse:
    kind, subject, text = (
        request.POST.get(name, "").replace("\r\n", "\n") for name in ("kind", "subject", "text")
    )
    if not text.strip():
        raise Invalid("Write the rule first.")
    if request.POST.get("as") == "pattern":
        pattern = services.make_pattern(request.actor, slug, kind, subject, text)
        points = f"{pattern.data_points} data point{pluralize(pattern.data_points)}"
        return back(request, f"Pattern {pattern.pk} has {points}.")
    with deciding(request.actor, Right.CURATE) as trail:
        if pattern_before := selectors.cause(slug, kind, subject).pattern:
            trail.watch(pattern_before, *DECIDED)
        rule = services.make_rule(request.actor, slug, kind, subject, text)
        trail.made_rule(rule)
        trail.brought_examples(rule.examples.all())
        decision = trail.finish(f"Rule {rule.pk} is active.")
    announce(request, decision)
    warn(request, warnings_for(rule.text))
    return (
        redirect("rule-check", rule.pk) if request.POST.get("as") == "check" else redirect(came_from(request))
    )
