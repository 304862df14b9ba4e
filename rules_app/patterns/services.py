"""Approves, rejects and reopens patterns."""

from collections.abc import Collection
from copy import copy
from typing import Any

from django.db import transaction

from rules_app.models import DATA_POINTS_NEEDED, Evidence, Pattern, Rule, RuleReading
from rules_app.patterns import drafts
from rules_app.patterns.counts import lock_all, locked, regrouped, tally
from rules_app.patterns.selectors import supporting_corrections
from rules_app.rules import examples
from rules_app.rules import services as rules
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid
from thrice.core.queue import wake
from thrice.core.roles import Actor, Right


def instruction_of(pattern: Pattern) -> str:
    """The pattern's draft rule. It refuses if there is none."""
    draft = pattern.draft
    if pattern.undecided and not pattern.measured:
        # A worker may have yet to word a stored draft afresh.
        draft = drafts.for_pattern(pattern, draft)
    if not draft:
        raise Invalid(
            "Thrice found no general instruction in this pattern’s notes. Write the rule first.",
            "text",
        )
    return draft


@transaction.atomic
def approve(actor: Actor, pattern: Pattern, *, strengthens: int | None = None, **content: Any) -> Rule:
    """Makes the pattern a rule, or counts it towards one. `content` overrides the draft."""
    pattern, as_read = _lock_if_ready(actor, pattern)
    if strengthens:
        pattern.rule = rules.strengthen_rule(actor, strengthens, pattern.agent)
    else:
        text = content.pop("text", "").strip() or instruction_of(as_read)
        draft: dict[str, Any] = {"text": text, "category": pattern.category, "agent": pattern.agent}
        pattern.rule = rules.create_rule(actor, origin=Rule.Origin.LEARNED, **(draft | content))
    pattern.text = pattern.rule.text
    examples.keep(pattern.rule, supporting_corrections(pattern))
    _decide(actor, pattern, Pattern.Status.APPROVED)
    return pattern.rule


@transaction.atomic
def approve_without_rule(actor: Actor, pattern: Pattern, text: str = "") -> Pattern:
    """For a lesson that the caller writes down elsewhere. `text` overrides the draft."""
    pattern, as_read = _lock_if_ready(actor, pattern)
    pattern.text, pattern.rule = text.strip() or instruction_of(as_read), None
    return _decide(actor, pattern, Pattern.Status.APPROVED)


@transaction.atomic
def take_back_approval(actor: Actor, pattern: Pattern) -> Pattern:
    """The lesson was approved without a rule, and then not written down after all."""
    actor.require(Right.CURATE)
    return _open_again(actor, locked(pattern.pk))


@transaction.atomic
def reject(actor: Actor, pattern: Pattern) -> Pattern:
    """The pattern stays quiet until three more data points arrive."""
    actor.require(Right.CURATE)
    pattern = locked(pattern.pk)
    _refuse_if_decided(pattern)
    tally(pattern)
    return _decide(actor, pattern, Pattern.Status.REJECTED)


@transaction.atomic
def reopen(actor: Actor, pattern: Pattern) -> Pattern:
    actor.require(Right.CURATE)
    pattern = locked(pattern.pk)
    if pattern.status != Pattern.Status.REJECTED:
        raise Conflict(f"Only a rejected pattern can be reopened; this one is {pattern.status}.")
    return _open_again(actor, pattern)


def texts_changed(evidence: Collection[int], patterns: Collection[int], rules: Collection[int]) -> None:
    """Drops what was computed from these records' texts, which were rewritten in place. A worker remakes it.

    Call it in the transaction that changed them.
    """
    changed = Evidence.objects.filter(pk__in=evidence)
    changed.update(vector=b"", read_under="", read_as="", encoder="")
    # Grouping then encodes a note again, and works out a finding's signature again.
    placed = changed.filter(pattern__measured=False)
    placed.update(waiting=True)
    holding = placed.values_list("pattern", flat=True)
    for pattern in lock_all({*patterns, *holding}).values():
        if not pattern.measured:
            regrouped(pattern)
    RuleReading.objects.filter(rule__in=rules).delete()
    wake("rules.group")


def _open_again(actor: Actor, pattern: Pattern) -> Pattern:
    pattern.status, pattern.decided_by, pattern.decided_at = Pattern.Status.GATHERING, "", None
    tally(pattern)
    audit.record(actor, "pattern.reopened", pattern)
    return pattern


def _refuse_if_decided(pattern: Pattern) -> None:
    if not pattern.undecided:
        raise Conflict(f"{pattern.decided_by} has already {pattern.status} this pattern.")


def _lock_if_ready(actor: Actor, pattern: Pattern) -> tuple[Pattern, Pattern]:
    """The pattern as recounted, and as the reviewer read it, since a recount may change its draft."""
    actor.require(Right.CURATE)
    pattern = locked(pattern.pk)
    as_read = copy(pattern)
    _refuse_if_decided(pattern)
    tally(pattern)
    if pattern.data_points < DATA_POINTS_NEEDED:
        raise Conflict(
            f"A pattern needs {DATA_POINTS_NEEDED} data points, each from a different task. "
            f"This one has {pattern.data_points}."
        )
    return pattern, as_read


def _decide(actor: Actor, pattern: Pattern, status: str) -> Pattern:
    pattern.status, pattern.decided_by, pattern.decided_at = status, actor.name, clock.now()
    pattern.points_when_decided, pattern.awaits_reading = pattern.data_points, False
    pattern.save()
    audit.record(actor, f"pattern.{status}", pattern, data_points=pattern.data_points)
    return pattern
