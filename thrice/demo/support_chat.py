"""An agent that runs elsewhere: four weeks of conversations, reported turn by turn with their feedback."""

import json
import random
from datetime import datetime, timedelta
from itertools import cycle
from typing import Any

from agents_app.external import handouts
from agents_app.external import services as external
from rules_app.inbox import services as inbox
from rules_app.inbox.groups import services as groups
from rules_app.models import FailureGroup
from rules_app.rules import services as rules
from runs_app.feedback import services as feedback
from runs_app.models import Run
from runs_app.runs import services as runs
from thrice.core import clock
from thrice.core.roles import Actor
from thrice.core.text import estimate_tokens
from thrice.demo import chats

AGENT = "support-chat"
_DAYS = 27
_UNREVIEWED_DAYS = 3
_INSTRUCTIONS = (
    "You are the assistant in Acme’s app. Help a workspace’s owner with billing, seats and projects."
)
# The reviewer makes a rule of the missed refunds on this day, and they stop.
_RULED = 15
_RULE = "Call refund_invoice before you say that a refund is done, and give the amount from its result."
# Its back-test catches the wrong totals, and also the one customer who did want fewer seats.
_CONDITIONAL_RULE = "set_seats takes the new total. Never set it below the number of seats in use."
_CONDITION = {
    "kind": "condition",
    "tools": ["set_seats"],
    "value": 'calls.filter(c, c.tool == "get_account" && !c.failed && c.args.workspace == args.workspace)'
    ".all(c, c.result.seats_in_use <= args.seats)",
}
# This release starts to cancel plans unasked.
_RELEASED = 9
_FEWER_SEATS = 12
_TOPICS = (
    chats.refund,
    chats.leaving,
    chats.seats,
    chats.refund,
    chats.restoring,
    chats.leaving,
    chats.how_to,
)
# Made-up dollars for a token in and a token out.
_PRICES = (2.5e-6, 10e-6)


def play(actor: Actor) -> None:
    now, dice, topics = clock.now(), random.Random(18), cycle(_TOPICS)
    for days_ago in range(_DAYS, -1, -1):
        morning = now - timedelta(days=days_ago, hours=8)
        first = 2 * (_DAYS - days_ago)
        day = [(next(topics), first), (next(topics), first + 1)]
        if days_ago <= _RELEASED and days_ago % 2:
            day.append((chats.leaving, 100 + days_ago))
        if days_ago == _FEWER_SEATS:
            day.append((chats.fewer_seats, 200))
        for order, (topic, number) in enumerate(day):
            who = chats.Customer(
                chats.FIRMS[number % len(chats.FIRMS)], dice.randint(6, 40), 7100 + 9 * number
            )
            turns = topic(who, _goes_wrong(topic, days_ago, number), dice)
            start = morning + timedelta(minutes=100 * order + dice.randint(0, 60))
            release = "2.4" if days_ago <= _RELEASED else "2.3"
            _converse(actor, f"chat-{3100 + number}", who, turns, start, release, dice, rated=number % 4 == 2)
        if days_ago >= _UNREVIEWED_DAYS:
            with clock.at(morning + timedelta(hours=5)):
                for run in Run.objects.filter(agent=AGENT, feedback__good=False, reviewed_at=None):
                    runs.give_verdict(actor, run, False)
        if days_ago == _RULED:
            with clock.at(morning + timedelta(hours=6)):
                groups.fold(AGENT)
                missed = FailureGroup.objects.get(agent=AGENT, subject="refund_invoice")
                inbox.decide(actor, f"group-{missed.pk}", "approve", {"text": _RULE, "category": "Billing"})
    groups.fold(AGENT)
    rules.create_rule(actor, _CONDITIONAL_RULE, agent=AGENT, category="Billing", check_spec=_CONDITION)


def _goes_wrong(topic: Any, days_ago: int, number: int) -> bool:
    week = number // len(_TOPICS)
    return {
        chats.refund: days_ago >= _RULED and number != 3,
        chats.leaving: days_ago <= _RELEASED,
        chats.seats: week in (0, 2, 3, 6),
        chats.restoring: week in (1, 4, 5),
        chats.how_to: week == 5,
        chats.fewer_seats: False,
    }[topic]


def _converse(
    actor: Actor,
    session: str,
    who: chats.Customer,
    turns: list[chats.Turn],
    start: datetime,
    release: str,
    dice: random.Random,
    *,
    rated: bool,
) -> None:
    """Each turn is reported with the whole conversation so far, as frameworks do."""
    with clock.at(start):
        _, receipt = handouts.hand_out(actor, AGENT, turns[0].asked, [])
    messages: list[dict[str, Any]] = [{"role": "system", "content": _INSTRUCTIONS}]
    for turn in turns:
        messages += _messages(turn, len(messages))
        read = (1 + len(turn.calls)) * (900 + estimate_tokens(json.dumps(messages)))
        written = 30 * len(turn.calls) + estimate_tokens(turn.answer)
        end = start + timedelta(seconds=dice.uniform(1, 2.5) * (1 + len(turn.calls)))
        with clock.at(end):
            run = external.report(
                actor,
                AGENT,
                turn.asked,
                turn.answer,
                receipt=receipt,
                session=session,
                user=f"owner@{who.firm.lower()}.example",
                metadata={"release": release},
                started_at=start,
                finished_at=end,
                messages=messages,
                expected_calls=[{"name": call.name, "arguments": call.arguments} for call in turn.expected],
                score=0 if turn.failed else 1,
                model="scripted",
                usage={"input_tokens": read, "output_tokens": written},
                cost=read * _PRICES[0] + written * _PRICES[1],
            )
            Run.objects.filter(pk=run.pk).update(scripted=True)
            if turn.comment and (rated or not turn.failed):
                feedback.give(actor, not turn.failed, turn.comment, run=run.pk)
        start = end + timedelta(seconds=dice.randint(15, 90))


def _messages(turn: chats.Turn, before: int) -> list[dict[str, Any]]:
    said: list[dict[str, Any]] = [{"role": "user", "content": turn.asked}]
    for number, call in enumerate(turn.calls, before):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        result = call.result if isinstance(call.result, str) else json.dumps(call.result)
        said += [
            {"role": "assistant", "tool_calls": [{"id": f"call_{number}", "function": function}]},
            {"role": "tool", "tool_call_id": f"call_{number}", "content": result},
        ]
    return [*said, {"role": "assistant", "content": turn.answer}]
