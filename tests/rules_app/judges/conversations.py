import json

from tests.support.servers import calling

AGREED = {"kind": "judge", "tools": ["cancel"], "value": "Did the user agree to it?"}
CANCEL = {"name": "cancel", "arguments": {"booking": "B1", "refund": True}}


def said(role, text):
    return [{"role": role, "content": text}]


def called(name, result, **arguments):
    [choice] = calling(name, **arguments)["choices"]
    return [choice["message"], {"role": "tool", "tool_call_id": "call_1", "content": result}]


def up_to_the_call(answer, booking="B1"):
    return [
        *said("system", "You work for an airline."),
        *said("user", f"Can I cancel {booking}?"),
        *called("look_up", '{"insured": true}', booking=booking),
        *said("assistant", "You can. Shall I?"),
        *said("user", answer),
    ]


def whole(answer, booking="B1"):
    cancelled = called("cancel", "Cancelled.", refund=True, booking=booking)
    return [*up_to_the_call(answer, booking), *cancelled, *said("assistant", "Done.")]


def judge(request):
    """Says yes if the user did."""
    agreed = "[User]\nYes" in request.last
    return json.dumps({"reason": "They said yes." if agreed else "Nobody agreed.", "answer": agreed})
