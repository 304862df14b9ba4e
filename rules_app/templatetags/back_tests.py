from typing import Any

from django import template
from django.urls import reverse

from rules_app.back_tests import enforcing
from rules_app.back_tests.tally import Spot
from rules_app.models import Rule
from runs_app.models import Run
from runs_app.runs import lists

register = template.Library()


@register.inclusion_tag("rules_app/back_tests/panel.html")
def back_test_panel(
    rule: Rule | None = None, run: Run | None = None, step: int | None = None, call: int | None = None
) -> dict[str, Any]:
    """Goes inside a check's form. `run`, `step` and `call` say where the reviewer came from."""
    query = {"at": f"{run.pk}.{step or 0}.{call or 0}"} if run else {}
    if rule and rule.pk:
        return {"url": reverse("rule-back-test", args=[rule.pk], query=query)}
    return {"url": reverse("back-test-new", query=query)}


@register.simple_tag
def spot_url(spot: Spot, listed: str = "") -> str:
    return lists.run_url(spot.run, spot.step, listed, spot.call)


@register.filter
def with_figure(url: str, rule: Rule) -> str:
    """For a button on a page that shows the rule's back-test. The address has a query already."""
    shown = rule.check_spec and not rule.judged
    return f"{url}&{enforcing.SHOWN}={enforcing.mark_of(rule)}" if shown else url
