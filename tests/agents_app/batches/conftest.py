from datetime import timedelta

import pytest
from django.db import transaction

from agents_app.models import Schedule
from agents_app.schedules import firings
from tests.support.panels import vote
from tests.support.servers import Response, calling
from tests.support.workers import drain
from thrice.core import clock

DOWN = Response({"error": {"message": "The model is down."}}, 503, {"x-should-retry": "false"})


class Office:
    """A model that can go down, and one of each kind of work that needs it."""

    def __init__(self, api, model):
        self.api, self.down = api, lambda request: False
        model.default = self.answer

    def answer(self, request):
        if self.down(request):
            return DOWN
        if "You are member" in request.system:
            return vote("pass" if "Does this work pass?" in request.last else "yes")
        if request.last.startswith("Publish"):
            return calling("publish", text="A post.")
        return "Ticket 7 is unanswered." if request.last.startswith("Heartbeat") else "Done."

    def outage(self, when=lambda request: True):
        self.down = when

    def recover(self):
        drain()
        self.down = lambda request: False

    def slots(self, slug, count=1):
        """Has the schedule's next slots come, and be worked on."""
        for _ in range(count):
            schedule = Schedule.objects.get(slug=slug)
            with clock.at(schedule.next_at + timedelta(seconds=1)), transaction.atomic():
                firings.advance(schedule)
            drain()

    def schedule(self, slug="brief", **options):
        target = {} if "pipeline" in options else {"agent": "writer", "task": "Brief us on {date}."}
        self.api.post("/schedules", slug=slug, cron="0 9 * * *", **target, **options)

    def heartbeat(self):
        self.api.put("/agents/writer/checklist", body="- Is a ticket unanswered?")

    def pipeline(self, *first):
        stages = [
            {"name": name, "agent": "writer", "instructions": f"{name} it."} for name in ("Publish", "Log")
        ]
        self.api.post("/pipelines", slug="daily", task="Post.", stages=[*first, *stages])

    def panel(self, **options):
        for name in "abcd":
            self.api.post("/agents", slug=name, provider="loopback", instructions=f"You are member {name}.")
        self.api.post("/panels", slug="board", members=list("abcd"), **options)

    def ask(self):
        return self.api.post("/panels/board/decisions", question="Refund?", options=["yes", "no"], seed=0)

    def resume(self, **filters):
        batch = self.api.post("/batches", action="resume", **filters)
        drain()
        return self.api.get(f"/batches/{batch['id']}")

    def preview(self, **filters):
        return self.api.post("/batches/preview", action="resume", **filters)

    def failing(self):
        return [one["key"] for one in self.api.get("/health")["problems"] if one["key"].startswith("failing")]


@pytest.fixture
def office(api, model, add_tool):
    add_tool(mutating=True, key_fields=[])
    return Office(api, model)
