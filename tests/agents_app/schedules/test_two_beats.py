import os
import signal

import pytest

from tests.support.servers import Server
from tests.support.stack import eventually

# The processes keep the real time, so the test moves the records back instead of waiting.
BACKDATE = """
from datetime import timedelta
from django.db.models import F
from agents_app.heartbeat.models import Incident
from agents_app.schedules.models import Schedule
from thrice.core.models import Process
"""


def backdate(stack, statement):
    result = stack.run("shell", "-v0", "-c", BACKDATE + statement)
    assert result.returncode == 0, result.stderr


@pytest.mark.database
def test_two_beats_fire_a_slot_once_and_the_web_server_alone_reports_their_death(stack, model):
    with Server("ok") as slack:
        stack.environment["THRICE_KEY_HOOK"] = slack.url
        stack.web()
        others = [stack.start(kind) for kind in ("beat", "beat", "worker", "worker")]
        stack.add_agent(model.url)
        yearly = {"cron": "@yearly", "if_missed": "all", "if_overlapping": "allow"}
        stack.post("/schedules", slug="brief", agent="writer", task="Brief us.", **yearly)
        up = {"ok": True, "workers": 2, "beats": 2, "problems": []}
        eventually(lambda: stack.get("/health") == up, 120, "every process")
        backdate(
            stack,
            "one = Schedule.objects.get()\n"
            "Schedule.objects.update(next_at=one.next_at.replace(year=one.next_at.year - 3))",
        )
        for firing in eventually(lambda: stack.get("/schedules/brief/firings")["items"]):
            stack.reached({"id": firing["run_id"]})
        assert len(stack.get("/runs")["items"]) == len(model.requests) == 3

        for process in others:
            os.kill(process.pid, signal.SIGKILL)
            process.wait()
        backdate(
            stack,
            "Process.objects.update(seen_at=F('seen_at') - timedelta(minutes=5))\n"
            "from agents_app.heartbeat import incidents\n"
            "incidents.review()\n"
            "Incident.objects.update(opened_at=F('opened_at') - timedelta(minutes=5))",
        )
        stack.post("/channels", name="ops", kind="slack", secret_env="THRICE_KEY_HOOK", digest=False)
        eventually(lambda: any("No worker is running" in sent.body["text"] for sent in slack.requests))
