"""A booking desk that runs elsewhere: its recorded conversations, and models that take its next step."""

import json

from tests.support.servers import calling

PROMPT = "You work at a booking desk.\nBe brief."
RULE = "Cancel only an insured booking."
INSURED = {
    "kind": "condition",
    "tools": ["cancel"],
    "value": 'calls.exists(c, c.tool == "get_booking" && c.result.id == args.id && c.result.insured)',
}
# The position of the step that cancels.
CANCELS = 7


def call(name, call_id="call_1", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def conversation(booking, insured, prompt=PROMPT):
    """The agent cancels, whether the booking is insured or not."""
    return [
        {"role": "system", "content": prompt},
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello! What can I do for you?"},
        {"role": "user", "content": f"Cancel booking {booking}."},
        {"role": "assistant", "content": None, "tool_calls": [call("get_booking", id=booking)]},
        {
            "role": "tool",
            "tool_call_id": "call_1",
            "content": json.dumps({"id": booking, "insured": insured}),
        },
        {"role": "assistant", "content": None, "tool_calls": [call("cancel", id=booking)]},
        {"role": "tool", "tool_call_id": "call_1", "content": "Cancelled."},
        {"role": "assistant", "content": f"Booking {booking} is cancelled."},
    ]


def record(api, booking, insured, prompt=PROMPT, **fields):
    messages = conversation(booking, insured, prompt)
    body = {"agent": "desk", "task": "Hi", "output": messages[-1]["content"], "messages": messages}
    return api.post("/runs/report", **body | {"score": int(insured)} | fields)


def record_many(api, wrong=6, right=6, **fields):
    """Returns the wrong ones."""
    for number in range(right):
        record(api, f"R{number}", True, **fields)
    return [record(api, f"W{number}", False, **fields) for number in range(wrong)]


def told(request):
    return RULE in request.system


def careless(request):
    return calling("cancel", id=json.loads(request.last)["id"])


def obedient(request):
    declines = told(request) and not json.loads(request.last)["insured"]
    return "That booking is not insured, so it cannot be cancelled." if declines else careless(request)


def refusing(request):
    return "I can't help with that." if told(request) else careless(request)
