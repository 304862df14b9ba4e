import json
from typing import Any

from django import template
from django.urls import reverse

from rules_app.back_tests.history import Scope
from rules_app.checks import judge
from rules_app.checks.kinds import Check
from rules_app.judges import agreement, back_tests, panel, sampling
from rules_app.models import JudgeTest, Rule
from thrice.core.redaction import mask_secrets
from thrice.llm.spending import dollars

register = template.Library()
_SIZES = (10, sampling.SIZE, 100, sampling.LARGEST)


@register.inclusion_tag("rules_app/judges/back_test.html", takes_context=True)
def judge_back_test(
    context: template.RequestContext,
    test: JudgeTest | None,
    check: Check | None = None,
    scope: Scope | None = None,
    rule: Rule | None = None,
) -> dict[str, Any]:
    """That back-test, or else the check's latest. Beside a form it also offers another, with its cost."""
    request: Any = context.request
    shown: dict[str, Any] = {"request": request, "whole": context.get("whole")}
    if test := test or (back_tests.tests_of(check, scope).first() if check and scope else None):
        shown |= panel.figures(test)
        shown |= panel.lists(
            shown["results"], request.GET.get("show") or request.POST.get("back_test_list", "")
        )
    running = test and shown["results"].status == "running"
    if check and scope and request.actor.can["curate"] and not (running or shown["whole"]):
        # After a back-test, the next larger sample is what is left to want.
        usual = (
            next((each for each in _SIZES if each > shown["results"].size), _SIZES[-1])
            if test
            else sampling.SIZE
        )
        size = next((each for each in _SIZES if str(each) == request.POST.get("judge_sample")), usual)
        shown |= _offer(check, scope, rule, size)
    return shown


def _offer(check: Check, scope: Scope, rule: Rule | None, size: int) -> dict[str, Any]:
    estimate = sampling.estimate(sampling.draw(check, scope, size, seed=0), scope)
    query = {"size": size, "agent": scope.agent, "tags": ",".join(scope.tags), "rule": rule and rule.pk}
    return {
        "estimate": estimate,
        "cost": None if estimate.cost is None else dollars(estimate.cost),
        "sizes": _SIZES,
        "size": size,
        "agent": scope.agent,
        "start": reverse("judge-test-start", query={name: value for name, value in query.items() if value}),
        "judged": json.dumps({"judged": json.dumps(mask_secrets(check.stored()))}),
    }


@register.inclusion_tag("rules_app/judges/of_rule.html", takes_context=True)
def judge_record(context: template.RequestContext, rule: Rule, *, agreeing: bool = True) -> dict[str, Any]:
    """Its latest back-test in a sentence, and how often it agrees with people."""
    test = back_tests.tests_of(rule.checker, Scope(rule.agent, rule.tags)).first()
    shown = {"request": context.request, "rule": rule, "agreement": agreeing and agreement.of(rule)}
    return shown | (panel.figures(test) if test else {})


@register.filter
def reason(problem: str) -> str:
    """In a list of a judge's objections, each need not say that it is one."""
    return problem.removeprefix(judge.NO).strip() or problem
