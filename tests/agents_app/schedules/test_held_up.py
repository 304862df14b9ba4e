"""Slots that come while a pause or a person holds the schedule's work up."""

from datetime import UTC, datetime

import pytest

from tests.agents_app.schedules.test_firing import at, tick
from tests.support.panels import vote
from tests.support.servers import calling
from tests.support.workers import drain
from thrice.core import clock

DRAFT = {"name": "draft", "agent": "writer"}


@pytest.fixture
def daily(api, agent):
    for slug in ("poster", "judge"):
        api.post("/agents", slug=slug, provider="loopback")
    api.post("/panels", slug="board", members=["poster", "judge"])

    def daily(*stages, **options):
        if stages:
            api.post("/pipelines", slug="daily", task="Post for {date} at {time}.", stages=stages)
        target = {"pipeline": "daily"} if stages else {"agent": "writer", "task": "Post."}
        with at():
            api.post("/schedules", slug="daily", cron="0 9 * * *", **target, **options)

    return daily


def slots(api):
    return [(one["state"], one["reason"]) for one in api.items("/schedules/daily/firings")[::-1]]


def overdue(api, hours):
    with at(hours):
        return [one for one in api.get("/health")["problems"] if one["key"].startswith("overdue")]


@pytest.mark.parametrize(
    ("last", "paused", "reason"),
    [
        ({"agent": "poster"}, ["writer"], "writer was paused."),
        ({"agent": "poster"}, ["poster"], "poster was paused."),
        ({"panel": "board"}, ["poster", "judge"], "Every member of board was paused."),
    ],
)
def test_a_pipelines_slot_never_runs_if_it_came_during_a_pause(api, model, daily, last, paused, reason):
    daily(DRAFT, {"name": "post", **last})
    for state in (True, False):
        for slug in paused:
            api.put(f"/agents/{slug}/pause", paused=state)
        tick(1)
        drain()
    assert (slots(api), model.requests, overdue(api, 4)) == ([("skipped", reason)], [], [])


def test_nor_does_it_wait_behind_a_run_that_the_pause_holds(api, model, daily):
    daily(if_overlapping="wait")
    tick(1)
    api.put("/agents/writer/pause", paused=True)
    tick(25)
    api.put("/agents/writer/pause", paused=False)
    drain()
    tick(26)
    assert [state for state, _ in slots(api)] == ["started", "skipped"]


@pytest.mark.parametrize("overlap", ["skip", "wait"])
@pytest.mark.parametrize("wait", ["gate", "approval", "stage's approval", "ruling"])
def test_work_that_waits_for_a_person_is_not_overdue(api, model, daily, add_tool, wait, overlap):
    add_tool(mutating=True, needs_approval=True)
    if "approval" in wait:
        model.will(calling("publish", text="Hello"))
    elif wait == "ruling":
        model.default = lambda _: vote("yes" if len(model.requests) % 2 else "no")
    stages = {"gate": [DRAFT | {"gate": True}], "approval": [], "ruling": [{"name": "a", "panel": "board"}]}
    daily(*stages.get(wait, [DRAFT]), if_overlapping=overlap)
    tick(1)
    drain()
    tick(25)
    assert slots(api)[1][0] != "started"
    assert overdue(api, 30) == []
    # A beat that has stopped is still noticed.
    assert overdue(api, 52) != []


def test_the_date_is_filled_in_however_a_pipeline_is_started(api, pages, daily, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    daily(DRAFT, time_zone="America/New_York", if_overlapping="allow")
    with clock.at(datetime(2026, 10, 23, 23, 30, tzinfo=UTC)):
        api.post("/pipelines/daily/runs")
        pages.submit("/pipelines/daily/start", task="Only for {date}.")
        api.post("/schedules/daily/run")
    tasks = ["Post for 2026-10-24 at 08:30.", "Only for 2026-10-24.", "Post for 2026-10-23 at 19:30."]
    assert [run["task"] for run in api.items("/runs")[::-1]] == tasks
