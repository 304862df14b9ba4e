"""Records what a decision changes, so that it can be undone."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Model, QuerySet

from rules_app.inbox.groups import services as groups
from rules_app.models import Correction, Decision, Example, Rule
from thrice.core.redaction import original
from thrice.core.roles import Actor, Right
from thrice.core.text import fingerprint

# Stored changes name models and columns. Raise this when one is renamed, so that undoing an older decision
# is refused instead of failing.
FORMAT = 1


class Trail:
    """The changes of one decision, each with its state before and after. `undo` reads them back."""

    def __init__(self, actor: Actor, right: Right) -> None:
        self._decision = Decision(actor_key=actor.key, author=actor.name, right=right.name, format=FORMAT)
        self.changes: list[dict[str, Any]] = []

    def watch(self, record: Model, *fields: str, too_late: str = "") -> None:
        """Call it before the change. Rows are locked in the order watched, and again so when undoing."""
        change = {"model": record._meta.label, "pk": record.pk, "fields": fields, "too_late": too_late}
        self.changes.append(change | {"before": state_of(change)})

    def watch_rule(self, pk: int) -> Rule:
        rule = Rule.objects.select_for_update(no_key=True).get(pk=pk)
        self.changes.append({"rule": pk, "before": rule.version})
        self.watch(rule, "reviewed_at", "reviewed_by")
        return rule

    def made_rule(self, rule: Rule) -> None:
        self.changes.append({"rule": rule.pk, "before": 0})
        # Strengthening or keeping the rule later makes no new version, but must still prevent undoing.
        self.watch(rule, "reviewed_at", "reviewed_by")

    def made_correction(self, correction: Correction, *, with_rule: bool) -> None:
        """Undoing withdraws it, and retires its rule if that was made with it."""
        self.changes.append({"correction": correction.pk})
        if correction.rule and with_rule:
            self.made_rule(correction.rule)

    def brought_examples(self, brought: Iterable[Example]) -> None:
        """Undoing takes them from the rule again, and leaves them with their corrections."""
        for example in brought:
            self.made(example, rule_id=None, dropped=False)

    def made(self, record: Model, **when_undone: Any) -> None:
        """For a new record, which undoing sets to these values and does not delete."""
        self.watch(record, *when_undone)
        self.changes[-1]["before"] = when_undone

    def on_undo(self, reversal: str, **arguments: Any) -> None:
        """For a change that its own feature takes back, or refuses to if it is too late."""
        self.changes.append({"reversal": reversal, "arguments": arguments})

    def finish(self, summary: str, item: str = "") -> Decision:
        """The summary names records by id, and quotes none."""
        for change in self.changes:
            if "rule" in change:
                change["after"] = state_of(change)
            elif "before" in change:
                # Undoing needs only the old values that changed, and a way to tell that the new ones stand.
                after = state_of(change)
                before = change["before"].items()
                change["before"] = {
                    name: old for name, old in before if original(old) != original(after.get(name))
                }
                change["after"] = fingerprint(after)
        self._decision.summary, self._decision.item, self._decision.changes = summary, item, self.changes
        self._decision.save()
        return self._decision


@contextmanager
def deciding(actor: Actor, right: Right) -> Iterator[Trail]:
    actor.require(right)
    with transaction.atomic():
        yield (trail := Trail(actor, right))
        groups.follow(trail.changes)


def rows_of(change: dict[str, Any]) -> QuerySet[Any]:
    rows: QuerySet[Any] = apps.get_model(change["model"]).objects.filter(pk=change["pk"])
    return rows


def state_of(change: dict[str, Any]) -> Any:
    """Locks the changed row, and returns a rule's version or the watched fields as JSON values."""
    if "rule" in change:
        return Rule.objects.select_for_update(no_key=True).get(pk=change["rule"]).version
    values = rows_of(change).select_for_update(no_key=True).values(*change["fields"]).first() or {}
    return {
        name: value.isoformat() if hasattr(value, "isoformat") else value for name, value in values.items()
    }
