"""Takes a decision back, for as long as nobody has built on it."""

from typing import Any

from django.db import transaction

from rules_app import signals
from rules_app.inbox.decisions import FORMAT, rows_of, state_of
from rules_app.models import Correction, Decision, Pattern, Rule
from rules_app.patterns import counts, moves
from rules_app.rules import services as rules
from runs_app.models import Run
from thrice.core import audit
from thrice.core.errors import Conflict
from thrice.core.queue import wake
from thrice.core.roles import Actor, Right


@transaction.atomic
def undo_decision(actor: Actor, decision: Decision) -> Decision:
    decision = Decision.objects.select_for_update().get(pk=decision.pk)
    if decision.format != FORMAT:
        raise Conflict("This was decided in an earlier version of Thrice, and can no longer be undone.")
    actor.require(Right[decision.right])
    if decision.undone_by:
        raise Conflict(f"{decision.undone_by} has already undone this.")
    # What one decision changed twice goes back to how it was before the first change.
    changes = list({_target(change): change for change in reversed(decision.changes)}.values())[::-1]
    for change in changes:
        if "before" in change and not _is_untouched_since(change):
            raise Conflict(
                change.get("too_late") or "This cannot be undone, because it has been changed again since."
            )
    for change in changes:
        _take_back(actor, change)
    decision.undone_by = actor.name
    decision.save(update_fields=["undone_by"])
    audit.record(actor, "decision.undone", decision)
    wake("rules.group")
    return decision


def _target(change: dict[str, Any]) -> str:
    return repr([change.get(part) for part in ("rule", "correction", "model", "pk", "fields", "arguments")])


def _is_untouched_since(change: dict[str, Any]) -> bool:
    if "rule" not in change:
        return bool(state_of(change) == change["after"])
    # Compares content and not version numbers, because undoing a later decision makes a new version.
    rule = Rule.objects.select_for_update(no_key=True).get(pk=change["rule"])
    left = rule.versions.get(number=change["after"])
    return (rule.status, rule.wording) == (left.status, left.wording)


def _take_back(actor: Actor, change: dict[str, Any]) -> None:
    if change.get("reversal") == moves.REVERSAL:
        moves.move_back(actor, **change["arguments"])
    elif "reversal" in change:
        signals.reversal_requested.ask(Decision, actor=actor, **change)
    elif "correction" in change:
        Correction.objects.filter(pk=change["correction"]).update(withdrawn=True)
        for pattern in Pattern.objects.filter(evidence__correction=change["correction"]):
            counts.regrouped(counts.locked(pattern.pk))
    elif "rule" in change:
        rule = Rule.objects.get(pk=change["rule"])
        if change["before"]:
            rules.put_back(actor, rule, rule.versions.get(number=change["before"]), "undone")
        else:
            rules.retire_rule(actor, rule)
    else:
        rows = rows_of(change)
        rows.update(**change["before"])
        if rows.model is Pattern:
            counts.retally(rows)
        elif rows.model is Run:
            agent, task_key = rows.values("agent"), rows.values("task_key")
            counts.retally(Pattern.objects.filter(evidence__agent__in=agent, evidence__task_key__in=task_key))
