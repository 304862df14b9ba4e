"""The time of `POST /agents/{slug}/check` with long word lists, and with many expressions.

One web process has three agents: one with three rules of 200 forbidden words and phrases each, one with 200
rules that each forbid an expression, and one with 2,000. A client sends each of them the 80-word answer of
`support_agent` over HTTP, with another order number each time. A figure is the median, with the agents in
turn. The lists are also timed on an answer that holds one of their words, which is then repaired.
"""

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
        numbers = count()

        def once(agent, slip=""):
            answer = support_agent.ANSWER.format(number=next(numbers)).replace("full", f"full{slip}")
            start = time.perf_counter()
            review = stack.post(f"/agents/{agent}/check", answer=answer)
            assert review["ok"] != bool(slip)
            return 1000 * (time.perf_counter() - start)

        cases = [("lists",), ("lists", f" {lists[1][101]}"), ("few",), ("many",)]
        _, *rounds = ([once(*case) for case in cases] for _ in range(1 + options.times))
    clean, broken, few, many = map(median, zip(*rounds, strict=True))
    return [
        Figure("/check, three lists of 200 words", clean, "ms", "target", _TARGET_MS),
        Figure("The same, with one word to repair", broken, "ms", "target", _TARGET_MS),
        Figure("/check, 2,000 expressions", many, "ms", "200 expressions", few),
    ]
