"""What a run from outside cost: what its record states, or else the list price of its models.

Thrice made none of these calls, so they enter no ledger and count against no cap.
"""

from dataclasses import fields
from typing import Any

from runs_app.runs.records import RunRecord, StepRecord
from thrice.llm import prices
from thrice.llm.usage import Usage

_COUNTS = [each.name for each in fields(Usage) if each.type is int]


def price(record: RunRecord) -> None:
    """Gives each step that has tokens its cost, and the run its totals. It is safe to repeat."""
    counted = [step for step in record.steps if step.input_tokens or step.output_tokens or step.cost]
    taken, written = sum(step.input_tokens for step in counted), sum(step.output_tokens for step in counted)
    record.input_tokens, record.output_tokens = record.input_tokens or taken, record.output_tokens or written
    record.model = record.model or next((step.model for step in reversed(counted) if step.model), "")
    # An export has the costs that its own Thrice worked out, in which a model may well be free.
    if record.original or record.scripted:
        return
    for step in counted:
        if not step.cost:
            step.cost = prices.cost_by_name(step.model or record.model, _used(step), record.started_at)
    if record.cost:
        return
    record.cost = sum(step.cost or 0 for step in counted)
    record.unpriced_tokens = sum(
        step.input_tokens + step.output_tokens for step in counted if step.cost is None
    )
    if record.input_tokens > taken or record.output_tokens > written:
        rest = _less(_used(record), [_used(step) for step in counted])
        # These may be the tokens of many short calls, so no surcharge for a long prompt applies.
        cost = prices.cost_by_name(record.model, rest, record.started_at, one_call=False)
        record.cost += cost or 0
        record.unpriced_tokens += rest.input_tokens + rest.output_tokens if cost is None else 0


def _used(record: RunRecord | StepRecord) -> Usage:
    return record.usage or Usage(record.input_tokens, record.output_tokens)


def _less(whole: Usage, parts: list[Usage]) -> Usage:
    left = {name: getattr(whole, name) - sum(getattr(part, name) for part in parts) for name in _COUNTS}
    counts: dict[str, Any] = {name: max(0, count) for name, count in left.items()}
    return Usage(**counts)
