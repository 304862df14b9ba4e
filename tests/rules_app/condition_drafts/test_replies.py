import random
from contextlib import suppress

import pytest

from rules_app.checks import kinds
from rules_app.checks.kinds import Check
from rules_app.condition_drafts import prompt, replies
from thrice.core.errors import Invalid

CEL = 'args.n < 3 && args.to != "a"'


@pytest.mark.parametrize(
    "reply",
    [
        f"TOOLS: pay, send\nALLOW IF: {CEL}",
        f"<think>NONE: hm</think>\n**Tools:** `pay` and `send`\n**Allow if:** `{CEL}`\n\nThis works.",
        f"TOOLS: pay(n, to), send\nALLOW IF:\n```cel\n{CEL}\n```",
        'TOOLS: pay, send\nALLOW IF: args.n < 3 &&\nargs.to != "a"\nNONE: no\nTOOLS: x\nALLOW IF: y',
        'TOOLS: pay, send\nALLOW IF: args.n < 3\n  && args.to != "a"',
        '{"tools": ["pay", "send"], "value": "args.n < 3 && args.to != \\"a\\""}',
    ],
)
def test_a_reply_is_read_however_it_is_dressed(reply):
    assert replies.read(reply) == Check("condition", CEL, tools=["pay", "send"])


@pytest.mark.parametrize(
    "reply",
    ["NONE: Tone.", "None. Tone.", "TOOLS: pay\nALLOW IF: NONE - Tone.", "NONE Tone.\nTOOLS: a\nALLOW IF: b"],
)
def test_the_model_may_decline(reply):
    with pytest.raises(replies.Declined, match=r"^Tone\.$"):
        replies.read(reply)


def test_the_guides_examples_compile():
    examples = [each for each in prompt.GUIDE.split("Rule: ")[1:] if "NONE" not in each]
    assert len([kinds.parse(replies.read(each).stored()) for each in examples]) == 4


@pytest.mark.parametrize(
    ("condition", "quoted"),
    [
        ('args.to != "mia@example.org"', True),
        ("args.order != 44170", True),
        ('!args.payment.startsWith("card_7815826")', True),
        ('args.firm != "Birchwood"', True),
        ('!args.payment.startsWith("card")', False),
        ("args.amount <= 250", False),
        ('args.at >= "2024-05-14T15:00:00"', False),
    ],
)
def test_only_what_came_from_a_task_is_a_particular(condition, quoted):
    own = ["I am mia@example.org of Birchwood. Order 44170, paid 250 with card_7815826 on 2024-05-02."]
    assert replies.quotes_a_task(Check("condition", condition), own, ["Refund at most 250."]) == quoted


def test_any_reply_is_a_check_or_a_refusal():
    chance, pieces = (
        random.Random(1),
        ["TOOLS:", "ALLOW IF:", "NONE", "\n", " ", "```", "{", '"tools":', "}", "a", "&&"],
    )
    for _ in range(2000):
        with suppress(Invalid, replies.Declined):
            assert replies.read("".join(chance.choices(pieces, k=9))).kind == "condition"
