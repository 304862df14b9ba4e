from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from agents_app.executor.loop import execute
from agents_app.models import Execution
from agents_app.schedules import firings
from runs_app.models import Run
from tests.support.clients import Api
from tests.support.servers import Response
from thrice.core import clock, processes
from thrice.core.models import Process

START = datetime(2026, 3, 2, 8, tzinfo=UTC)


def at(**later):
    return clock.at(START + timedelta(**later))


def seen(name, kind, seconds_ago=-3600):
    """By default it stays alive for as long as any test takes."""
    moment = timezone.now() - timedelta(seconds=seconds_ago)
    Process.objects.update_or_create(name=name, defaults={"kind": kind, "seen_at": moment})


@pytest.fixture(autouse=True)
def _running(db):
    seen("a:1", "worker")
    seen("a:2", "beat")


@pytest.fixture
def problems(api):
    return lambda: [problem["key"].partition(":")[0] for problem in api.get("/health")["problems"]]


def test_a_daily_schedule_is_overdue_after_26_hours(api, pages, agent, problems):
    with at():
        api.post("/schedules", slug="brief", agent="writer", task="Brief us.", cron="0 9 * * *")
    with at(hours=1):
        firings.tick()
    with at(hours=27):
        assert problems() == []
    with at(hours=27, seconds=1):
        assert problems() == ["overdue"]
        assert "brief is overdue" in pages.read("/")
        # The first run never ended, so this slot is skipped, which does not make all well.
        firings.tick()
        assert problems() == ["overdue"]
        api.post("/schedules/brief/pause")
        assert problems() == []


def test_a_schedule_whose_run_errored_is_a_problem_until_one_gets_through(api, agent, model, problems):
    api.post("/schedules", slug="brief", agent="writer", task="Brief us.", cron="@yearly")
    model.will(Response(status=401))
    execute(api.post("/schedules/brief/run")["run_id"])
    second = api.post("/schedules/brief/run")
    assert problems() == ["failing"]
    execute(second["run_id"])
    assert problems() == []


def test_dead_processes_show_and_can_be_replaced_or_forgotten(api, pages, problems, monkeypatch):
    assert api.get("/health") == {"ok": True, "workers": 1, "beats": 1, "problems": []}
    seen("b:1", "worker", 31)
    seen("c:1", "worker", 40)
    assert "The worker b:1 has not answered" in pages.read("/")
    monkeypatch.setattr(processes, "repeat", lambda seconds, pulse: (pulse(), pulse()))
    processes.announce("worker")
    assert problems() == ["dead"]
    assert Api("operator").post("/health/forget-dead")["ok"]
    Process.objects.all().delete()
    assert problems() == ["no-worker", "no-beat"]


def test_a_queue_is_a_problem_only_while_it_is_old_and_not_shrinking(api, agent, problems, run_task):
    run_task()
    api.post("/runs", agent="writer", task="Write.")
    assert problems() == []
    Execution.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(minutes=6))
    assert problems() == ["queue"]
    api.put("/pause", paused=True)
    assert problems() == []
    api.put("/pause", paused=False)
    Run.objects.update(created_at=timezone.now() - timedelta(hours=1))
    assert problems() == []
