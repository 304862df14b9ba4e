"""Shows a check's back-test before any page enforces it."""

import json
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from rules_app.back_tests import history
from rules_app.back_tests.history import Scope
from rules_app.checks.kinds import Check
from rules_app.models import Rule, RuleContent, RuleVersion
from rules_app.rules import scopes
from thrice.core import confirmations
from thrice.core.pages import CAME_FROM, Request, came_from
from thrice.core.redaction import mask_secrets, original
from thrice.core.text import fingerprint

# The field in which a form or an address names the back-tests that its page showed.
SHOWN = "back_tested"


class Pending(NamedTuple):
    rule: Rule
    # False if the form that is held back would make the rule.
    exists: bool

    @property
    def subject(self) -> str:
        """What to back-test. The rule will be as it was by the time that is asked for."""
        rule = self.rule
        named = {"rule": rule.pk if self.exists else "", "agent": rule.agent, "tags": ",".join(rule.tags)}
        return json.dumps(named | {"check": json.dumps(rule.check_spec)})


def mark(check: Check, scope: Scope) -> str:
    """Stands for the figure of this check on this scope."""
    return fingerprint(mask_secrets(history.as_tested(check)), scope.agent, sorted(scope.tags))[:16]


def mark_of(rule: RuleContent) -> str:
    return mark(rule.checker, Scope(rule.agent, rule.tags))


def note_change(version: RuleVersion) -> None:
    if _in_force(version):
        confirmations.note(_ask, (version.rule_id, version.number))


def _in_force(rule: RuleContent) -> bool:
    return rule.enforce and rule.status == Rule.Status.ACTIVE and not rule.expired


def _stops_more(before: RuleContent | None, after: RuleContent) -> bool:
    if not (before and _in_force(before)):
        return True
    same = original(before.check_spec) == original(after.check_spec)
    return not (same and scopes.covers(before, after))


def _ask(request: Request, changes: list[tuple[int, int]]) -> HttpResponse | None:
    shown = " ".join(request.POST.getlist(SHOWN) + request.GET.getlist(SHOWN)).split()
    first_changed = dict(reversed(changes))
    pending = []
    for rule in Rule.objects.filter(pk__in=first_changed).order_by("pk"):
        if _in_force(rule) and mark_of(rule) not in shown:
            before = rule.versions.filter(number=first_changed[rule.pk] - 1).first()
            if _stops_more(before, rule) and history.runs_in(Scope(rule.agent, rule.tags)).exists():
                pending.append(Pending(rule, before is not None))
    if not pending:
        return None
    context: dict[str, Any] = {
        "pending": pending,
        "sent": [
            (name, value)
            for name, values in request.POST.lists()
            for value in values
            if name not in (CAME_FROM, "csrfmiddlewaretoken")
        ],
        "marks": " ".join(mark_of(each.rule) for each in pending),
        "came_from": came_from(request),
    }
    # The form's own messages say that it was saved. Reading them discards them.
    list(messages.get_messages(request))
    return render(request, "rules_app/back_tests/confirm.html", context | {"messages": []})
