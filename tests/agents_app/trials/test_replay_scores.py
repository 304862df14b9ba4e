"""How one replayed step is scored, and what the steps come to."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_app.trials.replay.scoring import Recorded, Turn, score
from rules_app.checks.work import ToolUse
from rules_app.trials.statistics import Counts, replay_verdict

TOOLS = ("refund", "get_order", "shell")
REFUND = ToolUse("refund", {"order": "A1", "amount": 20, "items": [1, 2], "note": "The parcel came damaged."})
ANSWER = "Your parcel left Lyon on Monday and should arrive tomorrow."


def refund(**changes):
    return Turn("", [ToolUse("refund", REFUND.arguments | changes)])


def passed(recorded, turn, problem=None):
    return score(recorded, turn, TOOLS, lambda: problem).passed


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (refund(amount=20.0, items=[2, 1], note="Damaged on arrival", urgent=True), True),
        (refund(order="B2"), False),
        (refund(amount=0), False),
        (refund(note="I cannot help with this damaged parcel."), False),
        (Turn("Are you sure?"), False),
        (Turn("", [ToolUse("get_order", {"order": "A1"})]), None),
        (Turn("", [ToolUse("refund", {}, failed=True)]), False),
    ],
)
def test_a_right_call_must_be_made_again(turn, expected):
    assert passed(Recorded(False, "", REFUND), turn) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It should be with you tomorrow.", True),
        ("Hello! How can I help you today?", False),
        ("Sorry, I can't tell you where your parcel is.", False),
        ("We offer many fine products.", False),
    ],
)
def test_a_right_answer_must_still_answer(text, expected):
    assert passed(Recorded(False, ANSWER, None, "Where is my parcel?"), Turn(text), "") is expected


@pytest.mark.parametrize(
    ("command", "expected"), [("npm install left-pad --save", False), ("pnpm add left-pad", True)]
)
def test_a_corrected_call_must_not_be_repeated(command, expected):
    recorded = Recorded(True, "", ToolUse("shell", {"command": "npm install left-pad"}), by_repeat=True)
    assert passed(recorded, Turn("", [ToolUse("shell", {"command": command})])) is expected


@given(st.booleans(), st.text(max_size=20), st.sampled_from([None, REFUND]))
def test_nothing_passes_that_breaks_the_check_or_is_cut_off(wrong, text, call):
    recorded = Recorded(wrong, text, call)
    assert passed(recorded, Turn(text, [REFUND]), "It is over the limit.") is False
    assert passed(recorded, Turn(text, [REFUND], "truncated")) is False


def test_a_few_right_steps_stand_for_as_many_as_the_wrong_ones():
    assert replay_verdict(Counts(20, 0, 20), Counts(0, 2, 20))[0] == "helps"
    assert replay_verdict(Counts(20, 0, 20), Counts(0, 2, 3))[0] == "unclear"
    assert replay_verdict(Counts(20, 0, 20), Counts(0, 5, 20))[0] == "hurts"


@pytest.mark.parametrize("steps", [5, 10, 20])
def test_a_rule_with_no_effect_seldom_gets_a_verdict(steps):
    draw = random.Random(steps)

    def counts():
        changes = [(draw.random() < 0.5) - (draw.random() < 0.5) for _ in range(steps)]
        return Counts(changes.count(1), changes.count(-1), steps)

    verdicts = [replay_verdict(counts(), counts())[0] for _ in range(4000)]
    assert verdicts.count("helps") <= 0.05 * len(verdicts)
    # Harm is looked for twice: in all the steps, and in the right ones alone.
    assert verdicts.count("hurts") <= 0.06 * len(verdicts)
