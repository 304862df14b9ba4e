"""Records what a decision changes, so that it can be undone for as long as nobody has built on it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Model, QuerySet

from rules_app import rules
from rules_app.models import Correction, Decision, Example, Pattern, Rule
from rules_app.patterns import counting
from runs_app.models import Run
from thrice.core import audit
from thrice.core.errors import Conflict
from thrice.core.queue import wake
from thrice.core.roles import Actor, Right
from thrice.core.search import matching

# Decisions name models and columns. Raise this when one is renamed, and older ones are refused cleanly.
FORMAT = 1
# By name, how other apps take back a change that made a new version. Each refuses if it is too late.
reversals: dict[str, Callable[..., None]] = {}


class Trail:
    def __init__(self, actor: Actor, right: Right) -> None:
        self._decision = Decision(actor_key=actor.key, author=actor.name, right=right.name, format=FORMAT)
        self.changes: list[dict[str, Any]] = []

    def watch(self, record: Model, *fields: str, too_late: str = "") -> None:
        """Call it before the change. Rows are locked in the order watched, and again so when undoing."""
        change = {"model": record._meta.label, "pk": record.pk, "fields": fields, "too_late": too_late}
        self.changes.append(change | {"before": _state(change)})

    def watch_rule(self, pk: int) -> Rule:
        rule = Rule.objects.select_for_update(no_key=True).get(pk=pk)
        self.changes.append({"rule": pk, "before": rule.version})
        self.watch(rule, "reviewed_at", "reviewed_by")
        return rule

    def made_rule(self, rule: Rule) -> None:
        self.changes.append({"rule": rule.pk, "before": 0})
        # Strengthening or keeping it makes no version, but does build on it.
        self.watch(rule, "reviewed_at", "reviewed_by")

    def made_correction(self, correction: Correction, *, with_rule: bool) -> None:
        """Undoing withdraws it, and retires its rule if that was made with it."""
        self.changes.append({"correction": correction.pk})
        if correction.rule and with_rule:
            self.made_rule(correction.rule)

    def made_examples(self, made: Iterable[Example]) -> None:
        """Undoing drops them."""
        for example in made:
            self.made(example, dropped=True)

    def made(self, record: Model, **when_undone: Any) -> None:
        """For a new record, which undoing sets to these values and does not delete."""
        self.watch(record, *when_undone)
        self.changes[-1]["before"] = when_undone

    def on_undo(self, reversal: str, **arguments: Any) -> None:
        """Undoing calls that one of the `reversals` with the actor and these arguments."""
        self.changes.append({"reversal": reversal, "arguments": arguments})

    def finish(self, summary: str, item: str = "") -> Decision:
        for change in self.changes:
            if "before" in change:
                change["after"] = _state(change)
        self._decision.summary, self._decision.item, self._decision.changes = summary, item, self.changes
        self._decision.save()
        return self._decision


@contextmanager
def deciding(actor: Actor, right: Right) -> Iterator[Trail]:
    actor.require(right)
    with transaction.atomic():
        yield Trail(actor, right)


def find(q: str = "") -> QuerySet[Decision]:
    return matching(Decision.objects.defer("changes"), q, "summary", "author")


def undoable(actor: Actor) -> QuerySet[Decision]:
    """The actor's own decisions, latest first."""
    return Decision.objects.filter(actor_key=actor.key, undone_by="").order_by("-pk")


@transaction.atomic
def undo(actor: Actor, decision: Decision) -> Decision:
    decision = Decision.objects.select_for_update().get(pk=decision.pk)
    if decision.format != FORMAT:
        raise Conflict("This was decided in an earlier version of Thrice, and can no longer be undone.")
    actor.require(Right[decision.right])
    if decision.undone_by:
        raise Conflict(f"{decision.undone_by} has already undone this.")
    # What one decision changed twice goes back to how it was before the first change.
    changes = list({_subject(change): change for change in reversed(decision.changes)}.values())[::-1]
    for change in changes:
        if "before" in change and not _as_left(change):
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


def _subject(change: dict[str, Any]) -> str:
    return repr([change.get(part) for part in ("rule", "correction", "model", "pk", "fields", "arguments")])


def _rows(change: dict[str, Any]) -> QuerySet[Any]:
    rows: QuerySet[Any] = apps.get_model(change["model"]).objects.filter(pk=change["pk"])
    return rows


def _state(change: dict[str, Any]) -> Any:
    if "rule" in change:
        return Rule.objects.select_for_update(no_key=True).get(pk=change["rule"]).version
    values = _rows(change).select_for_update(no_key=True).values(*change["fields"]).first() or {}
    return {
        name: value.isoformat() if hasattr(value, "isoformat") else value for name, value in values.items()
    }


def _as_left(change: dict[str, Any]) -> bool:
    if "rule" not in change:
        return bool(_state(change) == change["after"])
    # By content, since undoing a later decision has made yet another version.
    rule = Rule.objects.select_for_update(no_key=True).get(pk=change["rule"])
    left = rule.versions.get(number=change["after"])
    return (rule.status, rule.wording) == (left.status, left.wording)


def _take_back(actor: Actor, change: dict[str, Any]) -> None:
    if "reversal" in change:
        reversals[change["reversal"]](actor, **change["arguments"])
    elif "correction" in change:
        Correction.objects.filter(pk=change["correction"]).update(withdrawn=True)
        for pattern in Pattern.objects.filter(evidence__correction=change["correction"]):
            counting.regrouped(counting.locked(pattern.pk))
    elif "rule" in change:
        rule = Rule.objects.get(pk=change["rule"])
        if change["before"]:
            rules.put_back(actor, rule, rule.versions.get(number=change["before"]), "undone")
        else:
            rules.retire_rule(actor, rule)
    else:
        rows = _rows(change)
        rows.update(**change["before"])
        if rows.model is Pattern:
            counting.retally(rows)
        elif rows.model is Run:
            counting.retally(
                Pattern.objects.filter(
                    evidence__agent__in=rows.values("agent"), evidence__task_key__in=rows.values("task_key")
                )
            )
