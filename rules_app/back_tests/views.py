from datetime import timedelta
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import retarget

from rules_app.back_tests import enforcing, panel, services
from rules_app.back_tests.history import Scope
from rules_app.back_tests.panel import View
from rules_app.checks import kinds
from rules_app.checks.forms import posted_check
from rules_app.checks.kinds import Check
from rules_app.models import BackTest, Rule
from rules_app.rules import services as rules
from runs_app.models import Run
from runs_app.runs import lists
from thrice.core import paging
from thrice.core.editors import base_version
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.masked_edits import keep_secrets
from thrice.core.pages import FORM_KEY, Request, action, back, page, whole_number
from thrice.core.redaction import original
from thrice.core.roles import Right
from thrice.core.text import checked_slug, parse_json

_IN_A_PANEL = 8
# How long a large history's figure may go without the runs and verdicts that came after it.
_LAG = timedelta(minutes=10)


@action(Right.CURATE, keyed=False)
def of_form(request: Request, pk: int | None = None) -> HttpResponse:
    """The panel beside a check's form, which is posted that form at every edit."""
    rule = get_object_or_404(Rule, pk=pk) if pk else None
    view = View.of({"at": request.GET.get("at", ""), "show": request.POST.get("back_test_list", "")})
    try:
        check, scope = posted_check(request, rule), _posted_scope(request, rule, view)
    except Invalid as problem:
        # The last figures stay, greyed, since most checks are wrong while they are being typed.
        shown = render(request, "rules_app/back_tests/problem.html", {"problem": problem.message})
        return retarget(shown, "#back-test-problem")
    context: dict[str, Any] = {"check": check, "scope": scope, "rule": rule, "edited": True}
    if check and not check.judged:
        editor = f"{request.actor.key} {request.POST.get(FORM_KEY, '')}"
        test = services.back_test(check, scope, rule, editor=editor, may_lag=_LAG)
        context |= _shown(test, view, _IN_A_PANEL)
    context["mark"] = check and enforcing.mark(check, scope)
    return render(request, "rules_app/back_tests/body.html", context)


def _posted_scope(request: Request, rule: Rule | None, view: View) -> Scope:
    """The form's, or else the rule's, or else the agent of the step that it started from."""
    if rule:
        scope = Scope(rule.agent, rule.tags)
    else:
        scope = Scope(get_object_or_404(Run, pk=view.start.run).agent if view.start else "")
    agent = request.POST.get("agent", scope.agent).strip()
    tags = request.POST.getlist("tags") if "tags" in request.POST else scope.tags
    return Scope(agent and checked_slug(agent), parse_tags(tags))


def _shown(test: BackTest, view: View, limit: int) -> dict[str, Any]:
    return {"test": test, **panel.figures(test.tally, done=test.done), **panel.lists(test, view, limit)}


def _next_listed(query: QueryDict, after: int, pk: int) -> lists.Place | None:
    test, view = BackTest.objects.filter(pk=pk).first(), View.of(query)
    if not test:
        return None
    if view.show == panel.CORRECTED:
        spots = sorted((item.spot for item in panel.corrected(test, view)), key=lambda spot: -spot.run)
    else:
        spots = test.tally.listed(view.show)
    return next((lists.Place(spot.run, spot.step) for spot in spots if spot.run < after), None)


@lists.lists_runs(_next_listed)
@page(Right.READ)
def back_test_page(request: Request, pk: int) -> HttpResponse:
    """A page of its own, or what a panel shows when it polls or turns to another list."""
    view = View.of(request.GET)
    if not request.htmx:
        test = get_object_or_404(BackTest, pk=pk)
        context = _shown(test, view, paging.PAGE_SIZE) | {"whole": True}
        return render(request, "rules_app/back_tests/page.html", context)
    if not (found := BackTest.objects.filter(pk=pk).first()):
        return render(request, "rules_app/back_tests/body.html", {"gone": True})
    whole = "whole" in request.GET
    context = _shown(found, view, paging.PAGE_SIZE if whole else _IN_A_PANEL)
    mark = enforcing.mark(found.checker, Scope(found.agent, found.tags))
    return render(request, "rules_app/back_tests/body.html", context | {"whole": whole, "mark": mark})


@action(Right.CURATE, keyed=False)
def again(request: Request, pk: int) -> HttpResponse:
    old = get_object_or_404(BackTest, pk=pk)
    return redirect(
        services.back_test(old.checker, Scope(old.agent, old.tags), old.rule, may_lag=timedelta())
    )


@page(Right.READ)
def of_rule(request: Request, pk: int) -> HttpResponse:
    """The line on a rule's page, which loads after the page."""
    rule = get_object_or_404(Rule, pk=pk)
    if not rule.check_spec or rule.judged:
        return HttpResponse()
    # While it runs, the line asks for it by its id.
    test = rule.back_tests.filter(pk=whole_number(request, "test")).first()
    if not test or (test.check_spec, test.agent, test.tags) != (rule.check_spec, rule.agent, rule.tags):
        check, scope = Check(**original(rule.check_spec)), Scope(rule.agent, rule.tags)
        test = services.back_test(check, scope, rule, may_lag=services.LONGEST_REUSED)
    context = {"rule": rule, "test": test, "mark": enforcing.mark_of(rule)}
    return render(
        request, "rules_app/back_tests/of_rule.html", context | panel.figures(test.tally, done=test.done)
    )


@action(Right.CURATE, keyed=False)
def of_pending(request: Request) -> HttpResponse:
    """The figures for a change that waits to be confirmed."""
    if running := BackTest.objects.filter(pk=whole_number(request, "test")).first():
        test = running
    else:
        pk = request.POST.get("rule", "")
        rule = Rule.objects.filter(pk=pk).first() if pk.isdecimal() and len(pk) < 10 else None
        spec = keep_secrets(parse_json(request.POST.get("check", "")), rule and rule.check_spec)
        check, scope = kinds.parse(original(spec)), _posted_scope(request, rule, View())
        if check.judged:
            raise Invalid("A judge’s question is back-tested from its rule’s page.")
        test = services.back_test(check, scope, rule, may_lag=_LAG)
    context = {"test": test, **panel.figures(test.tally, done=test.done)}
    return render(request, "rules_app/back_tests/of_pending.html", context)


@action(Right.CURATE)
def enforce(request: Request, pk: int) -> HttpResponse:
    rule = rules.edit_rule(request.actor, get_object_or_404(Rule, pk=pk), base_version(request), enforce=True)
    once = "" if rule.status == Rule.Status.ACTIVE else ", once it is active"
    return back(request, f"Rule {pk} is enforced{once}.")
