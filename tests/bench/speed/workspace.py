"""Fills a workspace through the product's own services, with 90 days of a busy team's work."""

import random
from datetime import timedelta

from django.db import transaction

from agents_app.agents import services as agents
from agents_app.models import Agent
from rules_app.checks import services as checks
from rules_app.corrections import services as corrections
from rules_app.delivery import selection
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery import services as delivery
from rules_app.inbox.groups.services import FoldingLoop
from rules_app.patterns.curator import Curator
from rules_app.rules import services as rules
from runs_app.ingest.services import ingest
from runs_app.models import Run
from runs_app.outcomes import services as outcomes
from runs_app.runs import services as run_services
from runs_app.runs.records import AttemptRecord, RunRecord, StepRecord
from thrice.core import audit, clock
from thrice.core.roles import COMMAND_LINE as ADMIN
from thrice.llm import services as llm
from thrice.llm.models import Provider

AGENTS = [f"agent-{number}" for number in range(20)]
# These have receipts and checks.
_CHECKED = AGENTS[:4]
TAGS = [f"topic-{number}" for number in range(10)]
DAYS = 90
_BATCH = 50
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_VERBS = ["Check", "Confirm", "Quote", "Mention", "Verify", "Summarise", "Attach", "Translate"]
_TOOLS = [f"{verb}_{noun}" for verb in ("cancel", "update", "send") for noun in ("order", "plan", "invoice")]
_FOREIGN = ["请为客户办理退款", "订单已经发货", "لطفا سفارش را پیگیری کنید", "کالا ارسال شد"]


class Writer:
    """Seeded text whose words are as unevenly common as a language's."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.words = ["".join(self.dice.choices(_SYLLABLES, k=4)) for _ in range(20_000)]

    def text(self, words):
        return " ".join(self.words[int(20_000 ** self.dice.random()) - 1] for _ in range(words))

    def lesson(self, number):
        dice = random.Random(number)
        return f"{dice.choice(_VERBS)} the " + " ".join(dice.sample(self.words[1000:], 5)) + " first."

    def run(self, number, lessons):
        """Ten steps. One run in four fails, with two reflections. Each says which calls it expects."""
        task = f"Ticket {number}: the customer asks {self.text(20)}"
        if number % 20 == 0:
            task += " " + self.dice.choice(_FOREIGN)
        steps = [StepRecord("system", "You answer tickets."), StepRecord("user", task)]
        for call in map(str, range(3)):
            calls = [{"id": call, "name": "look_up", "arguments": f'{{"ticket": {number}}}'}]
            steps += [
                StepRecord("assistant", self.text(10), data={"calls": calls}),
                StepRecord("tool", self.text(40), name="look_up", data={"call_id": call}),
            ]
        output, failed = self.text(40), self.dice.random() < 0.25
        steps += [StepRecord("assistant", self.text(10)), StepRecord("assistant", output)]
        learned = [self.lesson(self.dice.choice(lessons)) for _ in range(2 * failed)]
        reflections = [f"I missed {self.text(12)}. Next time: {lesson}" for lesson in learned]
        attempt = AttemptRecord(steps, output, float(not failed), reflections)
        tags, expected = [self.dice.choice(TAGS)], _act(steps[6], steps[7], number, failed)
        return RunRecord(task, [attempt], f"ticket-{number}", tags=tags, expected_calls=expected)


def _act(turn, result, number, failed):
    """Makes a look-up into a change, and returns the expected calls. Most failures differ from them."""
    dice = random.Random(number)
    tool, other = dice.sample(_TOOLS, 2)
    turn.data["calls"][0]["name"] = result.name = tool
    fault = dice.choice(["missed", "unexpected", "wrong", "error", "none"]) if failed else "none"
    if fault == "error":
        result.text, result.is_error = f"Error: ticket {number} is locked", True
    made = {"name": tool, "arguments": {"ticket": number + (fault == "wrong")}}
    return {"missed": [made, {"name": other}], "unexpected": []}.get(fault, [made])


def fill(runs, say=print):
    """There is a rule for every 50 runs, a lesson and a review for every 20, and an outcome for every 10."""
    writer, start = Writer(1), clock.now() - timedelta(days=DAYS)
    with clock.at(start):
        _set_up(writer, runs // 50)
    active = {agent: delivery_selectors.active_for(agent) for agent in _CHECKED}
    curator = Curator()
    for batch, first in enumerate(range(0, runs, _BATCH)):
        place = batch % len(AGENTS)
        lessons = range(place, runs // 20, len(AGENTS))
        with clock.at(start + timedelta(days=DAYS) * (first + _BATCH) / runs), transaction.atomic():
            records = [writer.run(number, lessons) for number in range(first, first + _BATCH)]
            for _, run, _ in ingest(ADMIN, AGENTS[place], Run.Source.REPORTED, records):
                if run.agent in active:
                    delivery.issue_receipt(run, selection.select(active[run.agent], run.task, run.tags, 4000))
                audit.record(ADMIN, "run.reported", run, agent=run.agent)
                if run.pk % 100 == 0:
                    corrections.correct(ADMIN, run, writer.lesson(writer.dice.choice(lessons)))
                elif run.pk % 25 == 1:
                    run_services.give_verdict(ADMIN, run, run.status == "succeeded")
                if run.pk % 10 == 2:
                    outcomes.record(ADMIN, run, "satisfaction", writer.dice.randint(1, 5), run.tags)
            checks.check_waiting()
        if (first + _BATCH) % (runs // 10) == 0:
            curator.catch_up()
            say(f"  {first + _BATCH:,} runs")
    FoldingLoop().catch_up()


@transaction.atomic
def _set_up(writer, count):
    provider = llm.save_provider(ADMIN, Provider(), name="demo", kind="scripted", model="scripted")
    for slug in AGENTS:
        agents.save_agent(ADMIN, Agent(), slug=slug, provider=provider.name)
    for number in range(count):
        rules.create_rule(
            ADMIN,
            writer.lesson(-number - 1_000_000),
            agent=AGENTS[number % len(AGENTS)],
            category=f"Category {number % 12}",
            tags=[writer.dice.choice(TAGS)],
            check_spec={"kind": "max_chars", "value": 400} if number % 140 in (0, 1, 2, 3) else None,
        )
