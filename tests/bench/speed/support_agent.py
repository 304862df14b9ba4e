"""A support agent that runs elsewhere: its 20 checked rules, and the three requests of one round."""

import json

AGENT = "support"
ANSWER = (
    "Hello Dana,\n\nThank you for writing to us, and I’m sorry that the kettle arrived with a cracked lid. I "
    "have looked up **order ORD-{number}** and refunded the full price of $48.50 to the card that you paid "
    "with.\n\n- The refund usually shows within five working days.\n- You need not send the kettle back.\n"
    "- A confirmation is on its way to your inbox.\n\nIf it has not arrived by Friday, reply to this message "
    "and we will take it up with the bank.\n\n- Team Acme"
)
_BANNED = (
    "guarantee, risk-free, no problem, to be honest, calm down, obviously, as I said, policy, unfortunately"
)
_CHECKS = [
    ("Keep a reply under 1,200 characters.", "max_chars", 1200, {"enforce": True}),
    ("Write at least a few sentences.", "min_words", 20, {}),
    ("Stay under 200 words.", "max_words", 200, {}),
    ("List five points at most.", "max_items", 5, {}),
    ("Use two sections at most.", "max_sections", 2, {}),
    ("Avoid phrases that annoy customers.", "forbid_words", _BANNED, {"enforce": True}),
    ("Never name a competitor.", "forbid_words", "Globex, Initech, Umbrella, Hooli, Soylent", {}),
    ("Avoid jargon.", "forbid_words", "SKU, RMA, escalate, ticket, backend, synergy, leverage", {}),
    ("Thank the customer.", "require_words", "thank you", {}),
    ("Use no hashtags or emoji.", "forbid_marks", "hashtags, emoji", {"fix": True}),
    ("Use no exclamation marks.", "forbid_marks", "exclamation marks", {"fix": True}),
    ("Never quote a card number.", "forbid_regex", r"\b(?:\d[ -]?){13,16}\b", {"enforce": True}),
    ("Promise no date.", "forbid_regex", r"(?i)will arrive (?:on|by) \w+day", {}),
    ("Quote the order number.", "require_regex", r"\bORD-\d+", {}),
    ("Open with a greeting.", "starts_with", "Hello", {}),
    ("Sign off as the team.", "ends_with", "- Team Acme", {"fix": True}),
    ("Look an order up before refunding it.", "tool_before", ["get_order", "refund"], {"enforce": True}),
    ("Never delete an account.", "tool_never", "delete_account", {"enforce": True}),
    ("Refund once at most.", "tool_max", ["refund", 1], {}),
    ("Give a refund a short reason.", "max_chars", 80, {}),
]


def rules(enforced=True):
    """Bodies for `POST /rules`. With none enforced, a report is answered before it is checked."""
    found = [
        {
            "text": text,
            "agent": AGENT,
            "check": {"kind": kind, "value": value},
            **(options if enforced else {}),
        }
        for text, kind, value, options in _CHECKS
    ]
    found[-1]["check"] |= {"tool": "refund", "argument": "reason"}
    return found


def one_round(send, number):
    """`send` takes a method, a path under /api/v1 and a body, and returns the answer. Returns the run."""
    task = f"My kettle came with a cracked lid. Please refund order ORD-{number}."
    # One answer in ten breaks a rule.
    answer = ANSWER.format(number=number).replace("I’m sorry that", "unfortunately", number % 10 == 0)
    order = {"order": f"ORD-{number}"}
    calls = [
        ("get_order", order, {"item": "Steel kettle, 1.7 l", "price": 48.5, "status": "delivered"}),
        ("refund", order | {"amount": 48.5, "reason": "Damaged in transit"}, {"refunded": True}),
    ]
    context = send("GET", f"/agents/{AGENT}/context?task={task.replace(' ', '+')}", None)
    draft = {
        "answer": answer,
        "receipt": context["receipt"],
        "earlier_calls": [{"name": name, "arguments": arguments} for name, arguments, _ in calls],
    }
    assert send("POST", f"/agents/{AGENT}/check", draft)["ok"] == bool(number % 10)
    messages = [{"role": "system", "content": context["prompt"]}, {"role": "user", "content": task}]
    for name, arguments, result in calls:
        call = {
            "id": name,
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": json.dumps(result)},
        ]
    messages.append({"role": "assistant", "content": answer})
    run = {"agent": AGENT, "task": task, "output": answer, "receipt": context["receipt"], "score": 1}
    return send("POST", "/runs/report", run | {"messages": messages})
