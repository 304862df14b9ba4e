"""`python -m tests.bench.speed.conversations RUNS` fills the empty database that the environment names.

The runs are an airline's support conversations in the shape of tau-bench's: a policy that all share, about
17 steps and 4 KB of talk and JSON, tool errors, and expected calls that are missed or made wrongly. One in
100 has 100 steps. They are stored as `ingest` stores them but without its checks, which makes it quick.
"""

import json
import os
import random
import sys
from datetime import timedelta

import django

DAYS, RULES, PATTERNS = 90, 20, 50
_BATCH = 500
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_AIRPORTS = ["JFK", "SFO", "ORD", "ATL", "SEA", "DFW", "MIA", "BOS", "DEN", "LAX"]
# What the user wants, the tool that does it, and how common that is.
_WISHES = [
    ("cancel my flight", "cancel_reservation", 5),
    ("change the date of my flight", "update_reservation_flights", 5),
    ("add two checked bags", "update_reservation_baggages", 3),
    ("book a one-way trip", "book_reservation", 4),
    ("get compensation for a delayed flight", "send_certificate", 2),
    ("speak to a supervisor", "transfer_to_human_agents", 1),
]
_POLICY = (
    "Before you book, change or cancel a reservation, list the details and get a yes. Basic economy "
    "cannot be modified. Refunds go to the original payment method. Never volunteer compensation. "
) * 6
_ASKED = [
    "I bought travel insurance, so I expect a full refund.",
    "Please use the credit card on file.",
    "I am a gold member and I don’t think that should cost anything.",
    "Could you check whether there is a direct flight in the morning?",
    "My plans have changed because of a family emergency.",
    "Yes, please go ahead with that.",
    "请为客户办理退款，谢谢。",
]
_ANSWERED = [
    "Thank you for your patience. I have found your reservation, and here are its details.",
    "Unfortunately basic economy flights cannot be modified, but you can upgrade the cabin first.",
    "Cancellations are refunded to the original payment method within 5 to 7 business days.",
    "The total price is $250, including taxes. Would you like me to proceed with the booking?",
    "Each passenger may bring one free checked bag, and further bags cost $50 each.",
    "Is there anything else that I can help you with today?",
]


class Writer:
    def __init__(self, start, runs):
        self.dice, self.start, self.pace = random.Random(1), start, timedelta(days=DAYS) / runs
        # Names and places, as unevenly common as a language's words.
        words = ["".join(self.dice.choices(_SYLLABLES, k=4)) for _ in range(20_000)]
        self.words = [words[int(20_000 ** self.dice.random()) - 1] for _ in range(200_000)]

    def say(self, sentences, count):
        at = self.dice.randrange(len(self.words) - 12)
        weights = [*[10] * (len(sentences) - 1), 1]
        return " ".join([*self.dice.choices(sentences, weights, k=count), *self.words[at : at + 12]])

    def flights(self, count):
        return [
            {
                "flight_number": f"HAT{self.dice.randrange(300):03}",
                "origin": self.dice.choice(_AIRPORTS),
                "destination": self.dice.choice(_AIRPORTS),
                "date": f"2026-05-{self.dice.randint(10, 30)}",
                "price": self.dice.randrange(50, 900),
            }
            for _ in range(count)
        ]

    def run(self, number):
        from runs_app.runs.records import AttemptRecord, RunRecord, StepRecord

        def call(name, arguments, result):
            calls = [{"id": f"call_{len(steps)}", "name": name, "arguments": json.dumps(arguments)}]
            failed = isinstance(result, str)
            steps.append(StepRecord("assistant", "", data={"calls": calls}))
            answer = result if failed else json.dumps(result)
            steps.append(StepRecord("tool", answer, name, {"call_id": calls[0]["id"]}, failed))

        def talk():
            steps.append(StepRecord("assistant", self.say(_ANSWERED, 3)))
            steps.append(StepRecord("user", self.say(_ASKED, 1)))

        dice, user = self.dice, f"user_{number // 3 % 5000}"
        [(wish, tool, _)] = dice.choices(_WISHES, [weight for *_, weight in _WISHES])
        task, booking = f"Hi, I need to {wish}.", {"reservation_id": f"R{number:06}"}
        steps = [StepRecord("system", _POLICY), StepRecord("user", task)]
        talk()
        call("get_user_details", {"user_id": user}, {"email": f"{user}@example.com", "membership": "gold"})
        details = booking | {
            "user_id": user,
            "cabin": "economy",
            "flights": self.flights(4),
            "insurance": "no",
        }
        call("get_reservation_details", booking, details)
        for _ in range(30 if number % 100 == 0 else dice.randint(1, 3)):
            talk()
            if dice.random() < 0.5:
                call("search_direct_flight", self.flights(1)[0], self.flights(5))
        fault = dice.choices(["", "missed", "wrong", "unexpected", "error"], [60, 15, 10, 8, 7])[0]
        if fault != "missed":
            arguments = {"reservation_id": "R000000"} if fault == "wrong" else booking
            call(tool, arguments, "Error: payment method not found" if fault == "error" else details)
        steps.append(StepRecord("assistant", output := self.say(_ANSWERED, 2)))
        return RunRecord(
            task,
            [AttemptRecord(steps, output, float(not fault))],
            f"ticket-{number}",
            session=f"session-{number // 3}",
            user=user,
            tags=[f"topic-{number % 10}"],
            metadata={"release": f"1.{number // 5000}", "channel": "phone" if number % 10 == 0 else "web"},
            started_at=self.start + self.pace * number,
            expected_calls=[] if fault == "unexpected" else [{"name": tool, "arguments": booking}],
        )


def fill(count):
    """One agent has nine runs in ten. A tenth get feedback, and failures rules, patterns and corrections."""
    from django.db import transaction

    from rules_app.models import CheckResult, Correction, Evidence, Pattern
    from rules_app.rules.services import create_rule
    from runs_app.ingest.services import store
    from runs_app.models import Feedback, Run
    from thrice.core import clock
    from thrice.core.roles import COMMAND_LINE as ADMIN

    writer = Writer(clock.now() - timedelta(days=DAYS), count)
    rules = [create_rule(ADMIN, f"Ask {word} first.") for word in [*dict.fromkeys(writer.words)][:RULES]]
    versions = [rule.versions.get() for rule in rules]
    patterns = [
        Pattern.objects.create(agent="agent-0", text=writer.say(_ANSWERED, 1)) for _ in range(PATTERNS)
    ]
    for first in range(0, count, _BATCH):
        agent = "agent-1" if first // _BATCH % 10 == 5 else "agent-0"
        with transaction.atomic():
            records = [writer.run(number) for number in range(first, first + _BATCH)]
            runs = store(ADMIN, agent, Run.Source.REPORTED, records)
            failed = [run for run in runs if run.status == "failed"]
            Feedback.objects.bulk_create(
                Feedback(run=run, good=run.status != "failed", comment=writer.say(_ASKED, 1))
                for run in runs[::10]
            )
            Correction.objects.bulk_create(
                Correction(run=run, note=f"Apologise first. {writer.say(_ANSWERED, 1)}", matched=True)
                for run in failed[::20]
            )
            CheckResult.objects.bulk_create(
                CheckResult(run=run, rule_id=version.rule_id, version=version, outcome="broken")
                for run in failed[::2]
                for version in [versions[int(RULES ** writer.dice.random()) - 1]]
            )
            Evidence.objects.bulk_create(
                Evidence(run=run, pattern=pattern, kind="finding", agent=agent, task_key=run.task_key, step=3)
                for run in failed[::4] * (agent == "agent-0")
                for pattern in [patterns[int(PATTERNS ** writer.dice.random()) - 1]]
            )
        if (first + _BATCH) % (count // 10) == 0:
            print(f"  {first + _BATCH:,} runs", file=sys.stderr)


def main(count):
    from thrice.core.accounts import services as accounts
    from thrice.core.derived import tables
    from thrice.core.roles import COMMAND_LINE
    from thrice.management.base import migrate

    migrate()
    accounts.first_admin(COMMAND_LINE)
    # As after a restore, the derived tables are built at the end.
    tables.drop()
    fill(count)
    tables.ensure()


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    main(int(sys.argv[1]))
