import json
from itertools import count

import pytest

SMALL = {"kind": "condition", "tools": ["refund"], "value": "args.amount <= 100"}


def call(name, **arguments):
    """An assistant's call, and its result."""
    made = {"id": "c", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
    ]


@pytest.fixture
def refunded(report):
    """Reports a run that looks an order up at step 2, and refunds these amounts at steps 4, 6 and so on."""
    numbers = count(1)

    def refunded(*amounts, **fields):
        task = f"Refund order {next(numbers)}."
        refunds = [message for amount in amounts for message in call("refund", amount=amount)]
        said = [{"role": "user", "content": task}, *call("look_up"), *refunds]
        return report(task, messages=[*said, {"role": "assistant", "content": "A post."}], **fields)["id"]

    return refunded


@pytest.fixture
def tested(api):
    return lambda check=SMALL, **more: api.post("/checks/back-test", check=check, **more)
