import pytest
from django.db import OperationalError

from agents_app.heartbeat import bad_rows
from agents_app.models import Schedule
from agents_app.schedules import firings
from runs_app.models import Run
from tests.support.clients import Api, Pages, section
from thrice.core import queue, set_aside
from thrice.core.models import Loop, SetAside
from thrice.ops import tasks


@pytest.fixture
def slots(api, agent):
    for slug in ("bad", "good"):
        api.post("/schedules", slug=slug, agent="writer", task="Write.", cron="@yearly")


def test_a_row_is_shown_to_all_and_tried_again_by_an_operator(api, pages, slots):
    bad = Schedule.objects.get(slug="bad")
    for _ in range(2):
        with set_aside.on_error(Loop.SCHEDULES, Schedule, bad.pk):
            firings.task_of(None, None)
    said = "Thrice could not fire it: AttributeError in agents_app.schedules.firings, line"
    viewer = Pages("viewer")
    for path in ("/", "/heartbeat", "/schedules/bad"):
        assert said in viewer.read(path)
        assert "Try again" not in viewer.read(path)
    assert said not in viewer.read("/schedules/good")
    assert "Try again" in section(pages.read("/heartbeat"), "set-aside")
    assert "set-aside" in [problem["key"] for problem in api.get("/health")["problems"]]
    assert 'thrice_set_aside{loop="schedules"} 1' in api.client.get("/metrics").text
    assert not set_aside.due(Loop.SCHEDULES, Schedule)
    assert Api("operator").send("POST", "/health/set-aside/retry", {}).json() == {"retried": 1}
    assert set_aside.due(Loop.SCHEDULES, Schedule) == [bad.pk]


def test_it_goes_with_its_record_or_when_its_work_is_called_off(api, slots):
    for schedule in Schedule.objects.all():
        set_aside.add(Loop.SCHEDULES, Schedule, schedule.pk, ValueError())
    api.post("/schedules/bad/pause")
    assert len(api.items("/health/set-aside")) == 1
    Schedule.objects.filter(slug="good").delete()
    assert api.items("/health/set-aside") == []
    bad_rows.tidy()
    assert not SetAside.objects.exists()


def test_an_outage_is_no_fault_of_the_row_but_a_limit_of_the_database_is(db):
    def fail(message):
        raise OperationalError from Exception(message)

    with pytest.raises(OperationalError):
        set_aside.in_batch(Loop.CHECKS, Run, [1, 2], lambda _: fail("database is locked"))
    assert not SetAside.objects.exists()
    set_aside.in_batch(Loop.CHECKS, Run, [1, 2], lambda keys: 2 in keys and fail("too many SQL variables"))
    assert SetAside.objects.get().key == "2"


def test_a_periodic_task_that_raises_is_shown_until_it_succeeds(api, monkeypatch):
    tick = queue._lanes["operating.scrub"]._work
    with monkeypatch.context() as patch:
        patch.setattr(tasks.scrubbing, "finish", lambda: 1 / 0)
        tick()
    assert [each["name"] for each in api.items("/health/set-aside")] == ["The task operating.scrub"]
    tick()
    assert api.items("/health/set-aside") == []
