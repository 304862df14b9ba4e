"""Whatever fails while a run ends, the run ends or is tried again, and its webhook is delivered once."""

import itertools
import math
from contextlib import suppress
from pkgutil import resolve_name

import pytest
from django.db import OperationalError, connection, transaction
from django.db.models.functions import Now

from agents_app.executor import sweeper, transitions
from agents_app.executor.loop import execute
from agents_app.heartbeat import reports
from agents_app.models import Execution, Note, Report
from agents_app.notifications import webhooks
from tests.support.servers import Server
from tests.support.workers import drain

BODY = "agents_app.notifications.webhooks._details"
STORING = "agents_app.notifications.outbox.add"
WAKING = "agents_app.executor.endings._wake_waiting_work"
REPORT = "agents_app.heartbeat.reports.take_in"
NOTE = "agents_app.memory.notes.run_ended"
QUIET = "agents_app.heartbeat.reports.is_quiet"
passing_or_lasting = pytest.mark.parametrize("times", [1, math.inf], ids=["passing", "lasting"])


def bug():
    raise KeyError


def bad_query():
    """On PostgreSQL this spoils the transaction that it is in."""
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO core_lock (name) VALUES (NULL)")


def outage():
    raise OperationalError


@pytest.fixture
def plant(monkeypatch):
    """Makes a function fail so many times, `after` some good calls. Returns a list of the failed calls."""

    def plant(target, fail, times, after=0):
        real, calls, failed = resolve_name(target), itertools.count(), []

        def failing(*arguments):
            if after <= next(calls) < after + times:
                failed.append(arguments)
                fail()
            return real(*arguments)

        monkeypatch.setattr(target, failing)
        return failed

    return plant


@pytest.fixture
def announced(api, agent, monkeypatch):
    """Delivers what is due, and returns the `data` of every webhook so far."""
    monkeypatch.setenv("THRICE_KEY_HOOK", "secret")
    with Server("") as server:
        api.patch("/agents/writer", webhook_url=server.url, webhook_secret_env="THRICE_KEY_HOOK")

        def announced():
            for pk in webhooks.due().values_list("pk", flat=True):
                webhooks.deliver(pk)
            return [request.body["data"] for request in server.requests]

        yield announced


@pytest.fixture
def heartbeat(api, agent, model):
    """Queues a heartbeat that will give this answer."""
    api.put("/agents/writer/checklist", body="- Is the disk full?", cron="@yearly")

    def heartbeat(answer="The disk is full."):
        model.will(answer)
        return api.post("/schedules/heartbeat:writer/run")["run_id"]

    return heartbeat


@pytest.fixture
def status_of(api):
    return lambda pk: api.get(f"/runs/{pk}")["status"]


def by_its_worker(pk):
    Execution.objects.exclude(lease_until=None).update(lease_until=Now())
    sweeper.sweep()
    execute(pk)
    return "succeeded"


@transaction.atomic
def from_outside(pk, status="cancelled"):
    transitions.lock(pk)
    transitions.end(pk, status, "Ended by the test.")
    return status


either_way = pytest.mark.parametrize("end", [by_its_worker, from_outside])


@either_way
@passing_or_lasting
@pytest.mark.parametrize(
    ("target", "fail"), [(BODY, bug), (WAKING, bug), (REPORT, bug), (NOTE, bug), (NOTE, bad_query)]
)
def test_the_run_ends_and_is_announced_once(announced, heartbeat, plant, status_of, end, target, fail, times):
    pk, failed = heartbeat(), plant(target, fail, times)
    status = end(pk)
    assert failed
    assert status_of(pk) == status
    announced()
    [data] = announced()
    assert (data["id"], data["agent"], data["status"]) == (pk, "writer", status)
    assert ("output" in data, Note.objects.filter(run=pk).exists()) == (target != BODY, target != NOTE)


@passing_or_lasting
@pytest.mark.parametrize("by_worker", [True, False])
def test_a_heartbeat_that_cannot_be_hidden_is_announced(announced, heartbeat, plant, by_worker, times):
    # The worker asks once before the end, to decide whether to judge the run.
    pk, failed = heartbeat("HEARTBEAT_OK"), plant(QUIET, bug, times, after=by_worker)
    by_its_worker(pk) if by_worker else from_outside(pk, "unscored")
    assert failed
    assert [data["status"] for data in announced()] == ["unscored"]


@either_way
@pytest.mark.parametrize("target", [BODY, STORING, WAKING, REPORT, NOTE])
def test_an_outage_undoes_the_end_until_it_is_over(announced, heartbeat, plant, status_of, end, target):
    pk = heartbeat()
    plant(target, outage, 2)
    for _ in range(2):
        with pytest.raises(OperationalError):
            end(pk)
        assert (status_of(pk) in ("queued", "running"), announced()) == (True, [])
    status = end(pk)
    assert [(data["status"], "output" in data) for data in announced()] == [(status, True)]
    assert (Note.objects.filter(run=pk).count(), Report.objects.count()) == (1, status == "succeeded")


@either_way
@pytest.mark.parametrize("times", [1, 2])
def test_a_run_does_not_end_without_its_webhook(announced, heartbeat, plant, status_of, end, times):
    pk, failed = heartbeat(), plant(STORING, bug, times)
    for _ in range(times + 1):
        with suppress(KeyError):
            end(pk)
    assert len(failed) == times
    assert [data["status"] for data in announced()] == [status_of(pk)]


def test_a_report_that_could_not_be_written_is_made_later_and_once(heartbeat, plant):
    pk = heartbeat()
    plant(REPORT, bug, 2)
    execute(pk)
    reports.take_in_pending()
    assert not Report.objects.exists()
    reports.take_in_pending()
    reports.take_in_pending()
    assert list(Report.objects.values_list("run", "times")) == [(pk, 1)]


def test_a_panel_and_a_pipeline_that_were_not_woken_carry_on(api, agent, model, plant):
    api.post("/agents", slug="editor", provider="loopback")
    api.post("/panels", slug="desk", members=["writer", "editor"])
    stages = [{"name": "draft", "agent": "writer"}, {"name": "check", "panel": "desk"}]
    api.post("/pipelines", slug="post", task="Write.", stages=stages)
    model.will("A post.", *['{"choice": "yes"}'] * 2)
    failed = plant(WAKING, bug, math.inf)
    run = api.post("/pipelines/post/runs")
    drain()
    assert (len(failed), api.get(f"/pipeline-runs/{run['id']}")["output"]) == (3, "yes")
