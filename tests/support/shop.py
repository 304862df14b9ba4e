"""A shop's agent, as conversations to report: it looks orders and posts up, and then acts on them."""

import json

TASK = "Please help with my order."


def conversation(*parts, said="Yes, go ahead."):
    """Each part is a tool, its arguments and its result. The user's word comes before the last."""
    messages = [{"role": "user", "content": TASK}]
    for number, (tool, arguments, result) in enumerate(parts, 1):
        if number == len(parts):
            messages += [{"role": "assistant", "content": "Shall I?"}, {"role": "user", "content": said}]
        call = {"id": str(number), "function": {"name": tool, "arguments": json.dumps(arguments)}}
        content = result if isinstance(result, str) else json.dumps(result)
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": content})
    return messages


def order(number, status, total="40.00", **more):
    items = [{"item_id": f"{number}0{each}", "name": "Mug", "price": 20} for each in (1, 2)]
    return {"id": f"W{number}", "status": status, "total": total, "items": items, **more}


def refund(api, number, status, amount, *, score, looked_up=True, said="Yes, go ahead."):
    """Another order is looked up last, so that only the link finds the right one."""
    wallet = {f"card_{number}1": {"source": "card"}, f"gift_{number}2": {"source": "gift", "balance": 5}}
    arguments = {
        "order_id": f"W{number}",
        "amount": amount,
        "to": f"card_{number}1",
        "item_ids": [f"{number}01"],
    }
    looks = [("get_order", {"id": f"W{number}"}, order(number, status))] if looked_up else []
    parts = [
        (
            "get_user",
            {"email": f"{number}@example.com"},
            {"wallet": wallet, "api_key": f"sk-live-{number}abcdefgh12345678"},
        ),
        *looks,
        ("get_order", {"id": "W999"}, order(999, "delivered")),
        ("refund", arguments, "Done."),
    ]
    report = {"task": TASK, "output": "Done.", "task_key": str(number), "score": score}
    return api.post("/runs/report", agent="shop", messages=conversation(*parts, said=said), **report)["id"]


def fill(api):
    """The first run refunds a pending order at step 10."""
    return [
        refund(api, 101, "pending", 30, score=0),
        refund(api, 102, "pending", 90, score=0, said="Yes, but only half."),
        refund(api, 103, "delivered", 20, score=0, looked_up=False),
        refund(api, 104, "delivered", 20, score=1),
        refund(api, 105, "delivered", 40, score=1),
        refund(api, 106, "delivered", 45, score=1, said="Hm."),
    ]
