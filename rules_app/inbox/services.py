"""Deciding on items, one or many at a time, and undoing a decision while nobody has built on it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.http import Http404

from rules_app import signals
from rules_app.inbox import decisions, dependents, kinds
from rules_app.inbox.decisions import FORMAT, Trail, rows_of, state_of
from rules_app.inbox.groups import services as groups
from rules_app.inbox.kinds import Kind
from rules_app.inbox.selectors import Item, assignable
from rules_app.inbox.wording import WORDING, bulk_headline, by_kind_and_id
from rules_app.models import Comment, Correction, Decision, Mark, Pattern, Rule
from rules_app.patterns import counts, moves
from rules_app.rules import services as rules
from runs_app.models import Run
from thrice.core import audit, clock
from thrice.core.accounts.selectors import person_named
from thrice.core.agent_names import agent_warnings
from thrice.core.errors import Conflict, Invalid, Refusal, Stale
from thrice.core.queue import wake
from thrice.core.roles import Actor, Right
from thrice.core.text import fingerprint

MOST_AT_ONCE = 200
_LONGEST_COMMENT = 4000


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    # By item, why it was passed over.
    refused: dict[str, str]


def decide(actor: Actor, key: str, action: str, values: Mapping[str, Any] | None = None) -> Decision:
    kind, record = kinds.resolve(key)
    kind.check(action)
    with decisions.deciding(actor, kind.right(action)) as trail:
        return trail.finish(kind.decide(actor, record, action, values or {}, trail), key)


def warnings_about(decision: Decision, values: Mapping[str, Any]) -> list[str]:
    """For the agents that were typed among a decision's values, if a rule is now for them."""
    typed = {values.get("agent"), values.get("other_agent")} - {None}
    changed = [change["rule"] for change in decision.changes if "rule" in change]
    in_force = Rule.objects.filter(pk__in=changed, agent__in=typed, status=Rule.Status.ACTIVE)
    return agent_warnings(*in_force.values_list("agent", flat=True))


def decide_all(actor: Actor, keys: Sequence[str], action: str, stamps: Collection[str] = ()) -> Outcome:
    """For actions that need nothing typed. An item that refuses does not hold up the others.

    `stamps` are those of the items as they were shown. One that reads differently now is passed over.
    """

    def each(kind: Kind, record: Any, trail: Trail) -> str:
        kind.check(action)
        if action not in WORDING[kind.name].bulk:
            raise Conflict(f"{WORDING[kind.name].name.format(record)} is of a kind decided one at a time.")
        listed = kind.waiting().filter(pk=record.pk).first() if stamps else None
        if listed and Item(kind, listed).stamp not in stamps:
            raise Stale("Its wording changed after you read it.")
        return kind.decide(actor, record, action, {}, trail)

    return _for_each(actor, Right.CURATE, keys, each, lambda done: bulk_headline(done, action))


def snooze(actor: Actor, keys: Sequence[str], days: int) -> Outcome:
    """For everyone. Zero days brings the items back."""
    if not 0 <= days <= 365:
        raise Invalid("Snooze for up to 365 days.", "days")
    until = clock.now() + timedelta(days=days) if days else None
    done = f"snoozed for {days} day{'s' * (days != 1)}" if days else "back in the inbox"
    return _mark(actor, keys, "snoozed_until", until, done)


def assign(actor: Actor, keys: Sequence[str], username: str) -> Outcome:
    """An empty name takes the assignment away."""
    person = person_named(username) if username else None
    if username and person not in assignable():
        raise Invalid(f"Nobody named {username!r} can decide on items.", "assignee")
    return _mark(actor, keys, "assignee_id", person and person.pk, f"assigned to {person or 'nobody'}")


@transaction.atomic
def comment(actor: Actor, key: str, text: str) -> Comment:
    actor.require(Right.TRIAGE)
    kind, record = kinds.resolve(key)
    if not 0 < len(text.strip()) <= _LONGEST_COMMENT:
        raise Invalid(f"Write a comment of up to {_LONGEST_COMMENT:,} characters.", "text")
    audit.record(actor, "item.commented", f"{kind.name}-{record.pk}")
    return Comment.objects.create(kind=kind.name, item_id=record.pk, author=actor.name, text=text.strip())


def _mark(actor: Actor, keys: Sequence[str], field: str, value: Any, done: str) -> Outcome:
    def each(kind: Kind, record: Any, trail: Trail) -> str:
        mark, _ = Mark.objects.get_or_create(kind=kind.name, item_id=record.pk)
        trail.watch(mark, field)
        Mark.objects.filter(pk=mark.pk).update(**{field: value})
        audit.record(actor, "item.marked", f"{kind.name}-{record.pk}", now=done)
        return f"{WORDING[kind.name].name.format(record)} is {done}."

    return _for_each(actor, Right.TRIAGE, keys, each, lambda marked: f"{len(marked)} items are {done}.")


def _for_each(
    actor: Actor,
    right: Right,
    keys: Sequence[str],
    each: Callable[[Kind, Any, Trail], str],
    headline: Callable[[Collection[str]], str],
) -> Outcome:
    """Makes one decision of all the items that `each` accepts. `headline` sums up several."""
    if not 0 < len(keys) <= MOST_AT_ONCE:
        raise Invalid(f"Select from 1 to {MOST_AT_ONCE} items.", "items")
    done: dict[str, str] = {}
    refused: dict[str, str] = {}
    with decisions.deciding(actor, right) as trail:
        # In one order for everyone, so that two overlapping selections cannot deadlock.
        for key in sorted(set(keys), key=by_kind_and_id):
            watched = len(trail.changes)
            try:
                with transaction.atomic():
                    done[key] = each(*kinds.resolve(key), trail)
            except (Refusal, Http404) as refusal:
                refused[key] = str(refusal)
                del trail.changes[watched:]
        if not done:
            raise Conflict(" ".join(dict.fromkeys(refused.values())))
        first = next(key for key in keys if key in done)
        lines = [*([headline(done)] if len(done) > 1 else []), *done.values()]
        return Outcome(trail.finish("\n".join(lines), first), refused)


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
            too_late = change.get("too_late")
            raise Conflict(too_late) if too_late else dependents.changed_again(decision, change)
    dependents.refuse_if_built_on(decision)
    for change in changes:
        _take_back(actor, change)
    decision.undone_by = actor.name
    decision.save(update_fields=["undone_by"])
    audit.record(actor, "decision.undone", decision)
    groups.follow(decision.changes, undone=True)
    wake("rules.group")
    return decision


def _target(change: dict[str, Any]) -> str:
    return repr([change.get(part) for part in ("rule", "correction", "model", "pk", "fields", "arguments")])


def _is_untouched_since(change: dict[str, Any]) -> bool:
    if "rule" not in change:
        state = state_of(change)
        return change["after"] in (fingerprint(state), state)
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
