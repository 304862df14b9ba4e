"""The time of `POST /agents/{slug}/check` with long word lists, with many expressions, and with conditions.

One web process has three agents: one with three rules of 200 forbidden words and phrases each, one with 200
rules that each forbid an expression, and one with 2,000. A client sends each of them the 80-word answer of
`support_agent` over HTTP, with another order number each time. A figure is the median, with the agents in
turn. The lists are also timed on an answer that holds one of their words, which is then repaired.

A fourth agent has 20 enforced conditions, all on the tool that it is about to call, and all kept. It sends
the call with 100 messages: 30 look-ups of bookings, each with a result of 1 KB, and 40 other messages.
"""

import json
import random
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median

from tests.bench.speed import support_agent
from tests.bench.speed.figures import Figure
from tests.support.stack import Stack

_TARGET_MS = 15
_EXPRESSIONS = (r"(?i)\b{}\w*", r"\b{}-\d{{3,6}}\b", r"{}(?:ed|ing|s)?\s+\w+", r"(?i)https?://{}\.\w+")
_CONDITIONS_TARGET_MS = 25
_BOOKING = 'calls.filter(c, c.tool == "get_booking" && !c.failed && c.args.id == args.id)'
_CONDITIONS = (
    _BOOKING + '.exists(c, c.result.cabin == "business" || c.result.created_at >= "2024-05-1N")',
    _BOOKING + '.all(c, c.result.flights.all(f, f.date >= "2024-05-1N"))',
    f"size({_BOOKING}) > 0 && args.refund <= 10N",
    'user[size(user) - 1].matches("(?i)\\\\b(yes|confirm|go ahead|okN)")',
    "!calls.exists(c, c.tool == tool && c.args == args) && size(calls.filter(c, c.failed)) < 1N",
)


def _conversation(number):
    """Ten turns of ten messages, of which the last is the user's yes."""
    flights = [
        {"flight": f"HAT{at:03}", "date": "2024-05-20", "origin": "JFK", "price": 120} for at in range(12)
    ]
    messages = []
    for turn in range(10):
        messages.append({"role": "user", "content": "I would like to know about my other bookings too."})
        for booking in (f"B{number}-{turn}{at}" for at in range(3)):
            result = {"id": booking, "cabin": "economy", "created_at": "2024-05-19T10:00", "flights": flights}
            call = {
                "id": booking,
                "function": {"name": "get_booking", "arguments": json.dumps({"id": booking})},
            }
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": booking, "content": json.dumps(result)})
        messages += [{"role": "assistant", "content": support_agent.ANSWER}] * 2
        messages.append({"role": "user", "content": "Yes, go ahead."})
    return messages


def measure(options):
    dice = random.Random(1)

    def word():
        return "".join(dice.choice("bdfgklmnprstvz") + dice.choice("aeiou") for _ in range(4))

    lists = [[word() if at % 5 else f"{word()} {word()}" for at in range(200)] for _ in range(3)]
    checks = {
        "lists": [("forbid_words", words) for words in lists],
        "few": [("forbid_regex", dice.choice(_EXPRESSIONS).format(word())) for _ in range(200)],
        "many": [("forbid_regex", dice.choice(_EXPRESSIONS).format(word())) for _ in range(2000)],
    }
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        stack.web()
        for agent, wanted in checks.items():
            for number, (kind, value) in enumerate(wanted):
                text = f"Keep to item {number} of the style guide."
                stack.post("/rules", text=text, agent=agent, check={"kind": kind, "value": value})
        for number in range(20):
            value = _CONDITIONS[number % 5].replace("N", str(number // 5))
            check = {"kind": "condition", "tools": ["cancel"], "value": value}
            stack.post("/rules", text=f"Keep to clause {number}.", agent="airline", check=check, enforce=True)
        numbers = count()

        def of_a_call():
            messages = _conversation(number := next(numbers))
            call = {"name": "cancel", "arguments": {"id": f"B{number}-42", "refund": 90}}
            start = time.perf_counter()
            assert stack.post("/agents/airline/check", call=call, messages=messages)["ok"]
            return 1000 * (time.perf_counter() - start)

        def once(agent, slip=""):
            answer = support_agent.ANSWER.format(number=next(numbers)).replace("full", f"full{slip}")
            start = time.perf_counter()
            review = stack.post(f"/agents/{agent}/check", answer=answer)
            assert review["ok"] != bool(slip)
            return 1000 * (time.perf_counter() - start)

        cases = [("lists",), ("lists", f" {lists[1][101]}"), ("few",), ("many",)]
        _, *rounds = ([*(once(*case) for case in cases), of_a_call()] for _ in range(1 + options.times))
    clean, broken, few, many, conditions = map(median, zip(*rounds, strict=True))
    return [
        Figure("/check, three lists of 200 words", clean, "ms", "target", _TARGET_MS),
        Figure("The same, with one word to repair", broken, "ms", "target", _TARGET_MS),
        Figure("/check, 2,000 expressions", many, "ms", "200 expressions", few),
        Figure("/check, 20 conditions on 100 messages", conditions, "ms", "target", _CONDITIONS_TARGET_MS),
    ]
