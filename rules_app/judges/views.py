from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from rules_app.back_tests import enforcing
from rules_app.back_tests.history import Scope
from rules_app.checks import kinds
from rules_app.judges import agreement, back_tests, sampling
from rules_app.models import JudgeTest, Rule
from runs_app.models import Run
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.masked_edits import keep_secrets
from thrice.core.pages import Request, action, page, whole_number
from thrice.core.redaction import original
from thrice.core.roles import Right
from thrice.core.text import checked_slug, parse_json


@action(Right.CURATE, keyed=False)
def start(request: Request) -> HttpResponse:
    """Its button sends the check whose cost it stood under, and not whatever the form holds by now."""
    rule = Rule.objects.filter(pk=whole_number(request, "rule")).first()
    check = kinds.parse(
        original(keep_secrets(parse_json(request.POST.get("judged", "")), rule and rule.check_spec))
    )
    size, agent = whole_number(request, "size"), request.GET.get("agent", "")
    if not (check.judged and 0 < size <= sampling.LARGEST):
        raise Invalid(f"Give a judge’s question, and a sample of 1 to {sampling.LARGEST} runs.")
    scope = Scope(agent and checked_slug(agent), parse_tags(request.GET.get("tags", "")))
    sample = sampling.draw(check, scope, size, seed=0)
    return _body(request, back_tests.start(request.actor, check, scope, rule, sample, seed=0))


@action(Right.CURATE, keyed=False)
def cancel(request: Request, pk: int) -> HttpResponse:
    return _body(request, back_tests.cancel(request.actor, get_object_or_404(JudgeTest, pk=pk)))


@action(Right.CURATE, keyed=False)
def resume(request: Request, pk: int) -> HttpResponse:
    return _body(request, back_tests.resume(request.actor, get_object_or_404(JudgeTest, pk=pk)))


@page(Right.READ)
def judge_test(request: Request, pk: int) -> HttpResponse:
    """A page of its own, or what a panel shows when it polls or turns to another list."""
    test = get_object_or_404(JudgeTest, pk=pk)
    if request.htmx:
        return _body(request, test)
    return render(request, "rules_app/judges/page.html", {"sampled": test, "whole": True})


def _body(request: Request, test: JudgeTest) -> HttpResponse:
    check, scope = test.checker, Scope(test.agent, test.tags)
    context = {"check": check, "scope": scope, "rule": test.rule, "sampled": test}
    context |= {"mark": enforcing.mark(check, scope), "whole": "whole" in request.GET}
    return render(request, "rules_app/back_tests/body.html", context)


@page(Right.READ)
def agreement_page(request: Request, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    found = agreement.of(rule) if rule.judged else agreement.Agreement()
    kinds_of = {"false_alarms": found.false_alarms, "passed_bad": found.passed_bad}
    wanted = Run.objects.filter(pk__in=[case.spot.run for cases in kinds_of.values() for case in cases])
    runs = wanted.only("task").prefetch_related("corrections").in_bulk()
    context = {name: [(case, runs.get(case.spot.run)) for case in cases] for name, cases in kinds_of.items()}
    return render(request, "rules_app/judges/agreement.html", {"rule": rule, "agreement": found, **context})
