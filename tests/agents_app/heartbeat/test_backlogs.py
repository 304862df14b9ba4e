from datetime import timedelta

import pytest
from django.db.models.functions import Now

from agents_app.heartbeat import backlogs
from agents_app.models import Execution
from rules_app.checks.tasks import check_reported_runs
from rules_app.models import Unchecked
from runs_app.failures.signs import SIGNS
from runs_app.models import Reflection, Upload
from tests.agents_app.heartbeat.test_system import seen
from tests.support.clients import section
from thrice.core import clock, locks, set_aside
from thrice.core.derived import full_text
from thrice.core.models import Loop, Process
from thrice.ops import doctor


@pytest.fixture
def late(api):
    """The backlogs that are late so many minutes from now, after a process has looked at them."""
    seen("a:1", "worker")
    seen("a:2", "beat")
    start = clock.now()

    def late(minutes, indexing=True):
        if indexing:
            full_text.catch_up_all()
            SIGNS.catch_up()
        with clock.at(start + timedelta(minutes=minutes)):
            backlogs.watch()
            keys = {problem["key"].removeprefix("backlog:") for problem in api.get("/health")["problems"]}
            assert {each["name"] for each in api.items("/health/backlogs") if each["late"]} <= keys
        return keys - {"comparisons", "set-aside"}

    return late


@pytest.fixture
def checked(api):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3})


def test_a_backlog_that_stands_still_shows_everywhere(api, pages, report, checked, late):
    report()
    full_text.catch_up_all()
    with clock.at(clock.now() + timedelta(minutes=10)):
        said = "Unchecked runs: 1 waiting, and none has moved for 10 minutes."
        assert said in pages.read("/")
        assert "Unchecked runs1 waiting, the oldest for 10 minutesLate" in section(
            pages.read("/heartbeat"), "backlogs"
        )
        assert 'thrice_backlog_age_seconds{backlog="checks"} 60' in api.client.get("/metrics").text
        assert doctor._work() == ("warning", said)
        assert api.client.get("/healthz").status_code == 200
        Process.objects.filter(kind="worker").delete()
        assert [problem["key"] for problem in api.get("/health")["problems"]] == ["no-worker"]
    seen("a:1", "worker")
    assert late(11) == {"checks"}
    check_reported_runs()
    assert late(11.1) == set()


def test_one_that_moves_is_late_only_when_it_is_far_behind(report, checked, late):
    runs = [report(f"Task {number}")["id"] for number in range(6)]
    for minutes, expected in [(1, set()), (5, set()), (9, set()), (300, set()), (365, {"checks"})]:
        Unchecked.objects.filter(pk=runs.pop(0)).delete()
        assert late(minutes) == expected


def test_an_old_row_that_has_only_now_begun_to_wait_is_not_late(report, checked, late):
    with clock.at(clock.now() - timedelta(days=30)):
        run = report()
    check_reported_runs()
    assert late(0) == set()
    Unchecked.objects.create(run_id=run["id"])
    assert (late(0.2), late(4), late(6)) == (set(), set(), {"checks"})


def test_rows_with_no_date_are_timed_from_when_they_were_first_seen(api, agent, report, late):
    api.post("/schedules", slug="brief", agent="writer", task="Brief us.", cron="* * * * *")
    api.post(f"/runs/{report()['id']}/corrections", note="Never use hashtags.")
    assert late(2, indexing=False) == set()
    assert late(20, indexing=False) >= {"words", "signs", "slots", "grouping"}


def test_steady_traffic_that_never_leaves_a_backlog_empty_is_not_late(report, late):
    for minutes in (0, 200, 400):
        full_text.catch_up_all()
        report(f"Task {minutes}")
        assert "words" not in late(minutes, indexing=False)
    assert "words" in late(420, indexing=False)


def test_comparisons_are_not_late_behind_grouping_that_moves(api, report, checked, late):
    runs = [report(f"Task {number}", score=0, reflections=["Cite the source."])["id"] for number in range(4)]
    for minutes, run in zip((0, 10, 20), runs, strict=False):
        Reflection.objects.filter(run=run).update(grouped_at=clock.now())
        late(minutes)
    with clock.at(clock.now() + timedelta(minutes=20)):
        assert [each.name for each in backlogs.late()] == ["checks"]


def test_work_that_rightly_waits_is_in_no_backlog(api, agent, report, checked, review_model, late):
    def waiting():
        return {each.name for each in backlogs.measure() if each.waiting} - {"words", "signs", "comparisons"}

    api.post("/runs", agent="writer", task="Write.")
    Execution.objects.update(due_at=Now() - timedelta(hours=1))
    run = report(score=0)
    upload = Upload.objects.create(agent="writer", batch="0" * 32)
    assert waiting() == {"runs", "checks", "review", "imports"}
    api.put("/spending", daily_cap=0)
    assert "review" not in waiting()
    api.put("/spending", daily_cap=None)
    api.put("/agents/writer/pause", paused=True)
    for _ in range(2):
        set_aside.add(Loop.CHECKS, Unchecked, run["id"], ValueError())
    with locks.holding(f"upload:{upload.pk}"):
        assert waiting() == set()
