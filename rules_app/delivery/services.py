"""Writes a run's receipt, the proof of what it read."""

from datetime import datetime
from typing import Any

from rules_app.delivery.selection import TRUNCATED, RuleSnapshot, Selection
from rules_app.delivery.selectors import last_read, left_out, version_ids
from rules_app.models import Delivery, Receipt
from rules_app.rollouts import assignments
from runs_app.models import Run
from thrice.core import clock


def issue_receipt(run: Run, selection: Selection, **also_read: Any) -> None:
    """Call it in the transaction that stores the run or opens its first attempt."""
    omitted = left_out(selection.omitted)
    receipt = Receipt.objects.create(
        run=run,
        agent=run.agent,
        omitted=omitted,
        rollouts=selection.sides,
        rule_tokens=selection.tokens,
        **also_read,
    )
    assignments.assign(run, selection.sides, selection.draw)
    receipt.delivered = _deliver(receipt, selection.rules)


def renew_receipt(receipt: Receipt, selection: Selection, step: int, **also_read: Any) -> None:
    """From `step` on, the run reads another prompt. What it read before stays on record."""
    delivered = {row.rule_id: row for row in receipt.deliveries.select_related("version").order_by("pk")}
    first = [(pk, row.version.number) for pk, row in delivered.items()]
    earlier = receipt.readings or [_reading(receipt, first, 1, receipt.created_at)]
    now = {"omitted": left_out(selection.omitted), "rule_tokens": selection.tokens, **also_read}
    now["rollouts"] = list({side["id"]: side for side in (*receipt.rollouts, *selection.sides)}.values())
    for name, value in now.items():
        setattr(receipt, name, value)
    rules = [(rule.id, rule.version) for rule in selection.rules]
    receipt.readings = [*earlier, _reading(receipt, rules, step, clock.now())]
    receipt.save()
    for pk, version in version_ids([rule for rule in selection.rules if rule.id in delivered]).items():
        if delivered[pk].version_id != version:
            receipt.deliveries.filter(rule=pk).update(version=version)
    _deliver(receipt, [rule for rule in selection.rules if rule.id not in delivered])


def withdraw_receipt(run: Run, last_turn: int, step: int) -> None:
    """The server cut the prompt short at `step`. Only what was read by the last turn stays delivered."""
    receipt = Receipt.objects.get(run=run)
    sent = [(version.rule_id, version.number) for version in last_read(receipt)]
    readings = receipt.readings or [_reading(receipt, sent, 1, receipt.created_at)]
    read = [reading for reading in readings if reading["from_step"] <= last_turn]
    receipt.omitted = [*receipt.omitted, *({"id": pk, "version": at, "reason": TRUNCATED} for pk, at in sent)]
    receipt.rule_tokens = 0
    receipt.readings = read and [*read, _reading(receipt, [], step, clock.now())]
    receipt.save()
    receipt.deliveries.exclude(rule__in={rule["id"] for each in read for rule in each["rules"]}).delete()


def _reading(receipt: Receipt, rules: list[tuple[int, int]], step: int, at: datetime) -> dict[str, Any]:
    return {
        "from_step": step,
        "at": at.isoformat(),
        "rules": [{"id": pk, "version": number} for pk, number in rules],
        **{name: getattr(receipt, name) for name in ("omitted", "playbooks", "examples", "memory")},
    }


def _deliver(receipt: Receipt, rules: list[RuleSnapshot]) -> list[Delivery]:
    versions, now, rows = version_ids(rules), clock.now(), []
    for rule in rules:
        row = Delivery(receipt_id=receipt.pk, rule_id=rule.id, version_id=versions[rule.id], created_at=now)
        row.number = rule.version
        rows.append(row)
    return Delivery.objects.bulk_create(rows)
