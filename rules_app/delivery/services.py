"""Writes a run's receipt, the proof of what it read."""

from typing import Any

from rules_app.delivery.selection import Selection
from rules_app.delivery.selectors import left_out, version_ids
from rules_app.models import Delivery, Receipt
from runs_app.models import Run


def issue_receipt(run: Run, selection: Selection, **also_read: Any) -> None:
    """Call it in the transaction that stores the run or opens its first attempt."""
    omitted = left_out(selection.omitted)
    receipt = Receipt.objects.create(
        run=run, agent=run.agent, omitted=omitted, rule_tokens=selection.tokens, **also_read
    )
    versions = version_ids(selection.rules)
    Delivery.objects.bulk_create(
        Delivery(receipt=receipt, rule_id=rule.id, version_id=versions[rule.id]) for rule in selection.rules
    )
