from datetime import UTC, datetime, timedelta

import pytest
from django.db import IntegrityError, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents_app.executor import services as executor
from agents_app.models import Firing, Schedule
from agents_app.schedules import firings
from runs_app.models import Run
from tests.support.clients import Api, Pages
from tests.support.servers import Response
from tests.support.threads import together
from thrice.core import clock
from thrice.core.models import Process

START = datetime(2026, 10, 23, 8, tzinfo=UTC)
DAILY = {"slug": "brief", "agent": "writer", "task": "Brief us on {date}.", "cron": "0 9 * * *"}


def at(hours=0, **more):
    return clock.at(START + timedelta(hours=hours, **more))


def tick(hours=0, **more):
    with at(hours, **more):
        firings.tick()


@pytest.fixture
def add(api, agent):
    def add(**changes):
        with at():
            return api.post("/schedules", **DAILY | changes)

    return add


@pytest.fixture
def history(api):
    return lambda: sorted(api.items("/schedules/brief/firings?limit=500"), key=lambda one: one["slot"] or "z")


@pytest.fixture
def states(history):
    return lambda: [one["state"] for one in history()]


def test_each_slot_starts_one_run_of_its_own(api, add, history, carry_on):
    schedule = add(time_zone="europe/berlin", tags=["News"])
    assert (schedule["words"], schedule["time_zone"]) == ("At 09:00 every day", "Europe/Berlin")
    assert schedule["next_times"][:2] == ["2026-10-24T09:00:00+02:00", "2026-10-25T09:00:00+01:00"]
    tick(23, seconds=-1)
    assert history() == []
    for hours in (23, 48):
        tick(hours)
        tick(hours, seconds=5)
        carry_on({"id": history()[-1]["run_id"]})
    second, first = api.items("/runs")
    assert (first["task"], first["task_key"]) == ("Brief us on 2026-10-24.", "brief@2026-10-24T07:00Z")
    assert (second["task_key"], second["tags"]) == ("brief@2026-10-25T08:00Z", ["news"])
    assert Run.objects.values("intent").distinct().count() == 2
    with pytest.raises(IntegrityError), transaction.atomic():
        Firing.objects.create(schedule=Schedule.objects.get(), slot=Firing.objects.first().slot)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("latest", ["missed", "missed", "started"]),
        ("skip", ["missed", "missed", "missed"]),
        ("all", ["started", "waiting", "waiting"]),
    ],
)
def test_missed_slots_follow_the_policy(add, history, states, policy, expected):
    add(if_missed=policy)
    tick(52)
    assert states() == expected
    assert "3 h late" in history()[-1]["reason"]


def test_a_restart_across_a_slot_loses_nothing_even_when_missed_slots_are_skipped(add, states):
    add(if_missed="skip")
    tick(1, minutes=4)
    assert states() == ["started"]


@pytest.mark.parametrize("policy", Schedule.IfMissed.values)
def test_no_slot_is_missed_within_five_minutes_however_many_have_come_since(add, states, policy):
    add(cron="* * * * *", if_missed=policy)
    tick(minutes=6)
    assert states() == ["started", *["waiting"] * 5]
    tick(minutes=12, seconds=1)
    assert states().count("missed") == (policy != "all")


@pytest.mark.parametrize(
    ("processes", "why"),
    [
        ([("worker", 2, 2), ("beat", 2, 2)], "Thrice was not running."),
        ([("worker", 0, 0), ("worker", 2, 2), ("beat", 0, 2)], "no worker was running."),
        ([("worker", 0, 2), ("worker", 2, 2), ("beat", 2, 2)], "beat was not running."),
        ([("worker", 0, 2), ("beat", 0, 0)], "Thrice was running but could not fire it"),
    ],
)
def test_a_missed_slot_says_what_was_not_running(add, history, processes, why):
    add(if_missed="skip")
    for name, (kind, *hours) in enumerate(processes):
        started, seen = (START + timedelta(hours=each) for each in hours)
        Process.objects.create(name=str(name), kind=kind, started_at=started, seen_at=seen)
    tick(2)
    assert history()[0]["reason"].startswith(f"It was reached 60 min late: {why}")


@pytest.mark.parametrize(
    ("policy", "before", "after"),
    [("skip", "skipped", "skipped"), ("wait", "waiting", "started"), ("allow", "started", "started")],
)
def test_overlap_follows_the_policy(add, history, states, carry_on, policy, before, after):
    add(if_overlapping=policy)
    tick(1)
    tick(25)
    first, second = history()
    assert second["state"] == before
    assert (second["reason"] == f"Run {first['run_id']} was still under way.") == (policy == "skip")
    carry_on({"id": first["run_id"]})
    tick(26)
    assert states() == ["started", after]


def test_waiting_slots_are_bounded(add, states, monkeypatch):
    monkeypatch.setattr(firings, "MOST_WAITING", 2)
    add(if_overlapping="wait")
    for day in range(4):
        tick(1, days=day)
    assert states() == ["started", "waiting", "waiting", "skipped"]


def test_a_gap_of_years_is_recorded_in_bounded_space(add):
    add(cron="* * * * *")
    tick(days=3650)
    assert Firing.objects.count() == firings.MOST_RECORDED + 1
    assert "stands for every slot before" in Firing.objects.earliest("slot").reason
    assert Run.objects.count() == 1


def test_a_clock_that_ran_ahead_and_was_put_right_does_not_stall_the_schedule(add, states):
    add(if_overlapping="allow")
    tick(50)
    assert states() == ["missed", "missed", "started"]
    for hours in (0, 1, 25, 49, 73):
        tick(hours)
    assert states() == ["started"] * 4
    assert Run.objects.count() == 4


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    zone=st.sampled_from(["Europe/Berlin", "Europe/London", "Antarctica/Troll", "Asia/Kathmandu"]),
    cron=st.sampled_from(["30 1 * * *", "30 2 * * *", "0 */6 * * *"]),
    missed=st.sampled_from(Schedule.IfMissed.values),
    minutes=st.lists(st.integers(-1440, 4 * 1440), max_size=10),
)
def test_however_the_clock_jumps_each_slot_has_one_record_and_one_run_at_most(
    add, zone, cron, missed, minutes
):
    with transaction.atomic():
        add(cron=cron, time_zone=zone, if_missed=missed, if_overlapping="allow")
        for minute in [*minutes, 4 * 1440]:
            tick(minutes=minute)
        slots = Schedule.objects.get().timing.latest(START, START + timedelta(days=4), 100)
        assert sorted(Firing.objects.values_list("slot", flat=True)) == slots
        started = sorted(one.task_key for one in Firing.objects.filter(state="started"))
        assert sorted(Run.objects.values_list("task_key", flat=True)) == started
        assert not Firing.objects.exclude(state="started").filter(reason="")
        assert missed != "all" or len(started) == len(slots)
        transaction.set_rollback(True)


@pytest.mark.django_db(transaction=True)
def test_ticks_at_the_same_moment_start_one_run(add):
    add(if_overlapping="allow")
    together(tick, [(1,)] * 6)
    assert Run.objects.count() == Firing.objects.count() == 1


def test_a_crash_leaves_the_slot_for_the_next_tick_and_spares_others(add, states, monkeypatch):
    add()
    add(slug="other", task="Other.")
    real = executor.start_run

    def crashing(actor, agent, task, **options):
        run = real(actor, agent, task, **options)
        if task != "Other.":
            raise RuntimeError
        return run

    with monkeypatch.context() as patch:
        patch.setattr(executor, "start_run", crashing)
        tick(1)
    assert (states(), Run.objects.count()) == ([], 1)
    tick(1, seconds=5)
    assert (states(), Run.objects.count()) == (["started"], 2)


def test_pause_resume_and_run_now(api, add, history):
    add()
    operator = Api("operator")
    assert operator.post("/schedules/brief/pause")["next_times"] == []
    tick(1)
    with at(30):
        assert not api.get("/schedules/brief")["overdue"]
        manual = operator.post("/schedules/brief/run")
        assert operator.refused("POST", "/schedules/brief/run")[0] == 409
        operator.post("/schedules/brief/resume")
    tick(30)
    assert [one["reason"] for one in history()] == ["The schedule was paused."] * 2 + [""]
    assert (manual["slot"], manual["status"], manual["started_by"]) == (None, "queued", "operator (token)")
    actions = {entry["action"] for entry in api.items("/audit")}
    assert {"schedule.created", "schedule.paused", "schedule.resumed", "schedule.run_now"} <= actions
    assert operator.refused("PATCH", "/schedules/brief", task="Other.")[0] == 403


def test_a_paused_agent_gathers_no_backlog(api, add, history):
    add()
    api.put("/agents/writer/pause", paused=True)
    tick(1)
    assert [(one["state"], one["reason"]) for one in history()] == [("skipped", "writer was paused.")]


def test_new_times_apply_from_now_and_a_due_slot_is_not_lost(api, add, history):
    add(if_overlapping="allow")
    with at(1, seconds=2):
        api.patch("/schedules/brief", cron="@hourly")
    tick(1, seconds=5)
    tick(2)
    assert [one["slot"] for one in history()] == ["2026-10-23T09:00:00Z", "2026-10-23T10:00:00Z"]
    assert api.send("DELETE", "/schedules/brief").status_code == 200
    assert (api.items("/schedules"), Run.objects.count()) == ([], 2)


def test_a_schedule_starts_a_pipeline(api, add, history, states):
    api.post("/pipelines", slug="post", stages=[{"name": "draft", "agent": "writer"}])
    add(agent=None, pipeline="post")
    tick(1)
    tick(25)
    assert states() == ["started", "skipped"]
    assert Firing.objects.get(state="started").pipeline_run.task_key == "brief@2026-10-23T09:00Z"


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"cron": "61 9 * * *"}, "cron: Bad minute"),
        ({"cron": "* * * * * *"}, "cron: Give five fields"),
        ({"cron": "0 0 30 2 *"}, "cron: Bad day-of-month"),
        ({"cron": "0 0 */31 * MON#3"}, "never fire"),
        ({"time_zone": "Mars/Olympus"}, "no time zone"),
        ({"agent": "nobody"}, "No agent named"),
        ({"pipeline": "post"}, "either an agent or a pipeline"),
        ({"task": " "}, "task: Say what"),
        ({"slug": "heartbeat:writer"}, "slug: Use up to"),
        ({"if_missed": "maybe"}, "if_missed"),
    ],
)
def test_bad_input_is_refused_with_its_cause(api, agent, changes, said):
    status, detail = api.refused("POST", "/schedules", **DAILY | changes)
    assert status == 422
    assert said in detail


def test_the_pages(pages, agent):
    assert "No schedules yet" in pages.read("/schedules")
    form = {"slug": "brief", "target": "agent:writer", "task": "Brief <b>us</b>.", "time_zone": "Asia/Tokyo"}
    form |= {"if_missed": "latest", "if_overlapping": "skip"}
    refused = pages.submit("/new/schedule", **form, cron="0 25 * * *")
    assert (refused.status_code, "Bad hour" in refused.text, "Brief &lt;b&gt;" in refused.text) == (
        422,
        True,
        True,
    )
    with at():
        preview = pages.read("/new/schedule/preview?cron=0+9+*+*+1&time_zone=Asia/Tokyo")
        assert (preview.count("<time"), "Mon 26 Oct 2026, 09:00 JST" in preview) == (5, True)
        assert "At 09:00 every day" in pages.submit("/new/schedule", **form, cron="0 9 * * *").text
    tick(70)
    operator = Pages("operator")
    assert "was reached 2 days late" in operator.read("/schedules/brief?status=missed")
    assert "is paused" in operator.submit("/schedules/brief/pause").text
    assert "still under way" in operator.submit("/schedules/brief/run").text
    assert "Last: queued" in operator.read("/schedules?q=writer")
    assert "brief is saved" in pages.submit("/schedules/brief/edit", **form, cron="@weekly").text
    assert "No schedules yet" in pages.submit("/schedules/brief/delete").text


def test_a_schedule_shows_as_failing_until_a_run_gets_through(api, pages, agent, model, carry_on):
    api.post("/schedules", **DAILY)
    paths = ("/schedules", "/schedules/brief", "/agents/writer")

    def failing():
        return {">Failing<" in pages.read(path) for path in paths}

    assert failing() == {False}
    model.will(Response({"error": {"message": "Wrong key."}}, 401))
    carry_on({"id": api.post("/schedules/brief/run")["run_id"]})
    assert "Wrong key." in pages.read("/schedules/brief")
    under_way = api.post("/schedules/brief/run")
    assert failing() == {True}
    carry_on({"id": under_way["run_id"]})
    assert failing() == {False}


@pytest.mark.parametrize(("last_tick", "first_tick"), [(-9, -1), (-1, 0), (-1, 90), (0, 1), (1, 90)])
def test_a_restart_just_before_across_or_after_a_slot_fires_it_once(add, states, last_tick, first_tick):
    add()
    for seconds in (last_tick, first_tick, first_tick + 5):
        tick(1, seconds=seconds)
    assert (states(), Run.objects.count()) == (["started"], 1)
