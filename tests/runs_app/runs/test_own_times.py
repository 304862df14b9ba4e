import json
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from rules_app.inbox.inbox_items import draw_sample
from rules_app.models import Sample
from runs_app.ingest.files import exported
from runs_app.ingest.services import ingest
from runs_app.models import Run
from runs_app.runs import exports, statistics, times
from runs_app.runs.records import AttemptRecord, RunRecord, StepRecord
from thrice.core import clock
from thrice.core.roles import COMMAND_LINE
from thrice.ops import retention

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
MOMENTS = st.none() | st.datetimes(timezones=st.none() | st.timezones())


def imported(identity="a", **fields):
    attempt = AttemptRecord([StepRecord("user", "Hi"), StepRecord("assistant", "Hello")], "Hello", 1)
    [result] = ingest(
        COMMAND_LINE, "bot", "imported", [RunRecord("Hi", [attempt], identity=identity, **fields)]
    )
    return result


def days_ago(days):
    return clock.now() - timedelta(days=days)


@given(MOMENTS, MOMENTS, st.floats())
def test_settled_times_are_in_order_and_never_in_the_future(start, end, seconds):
    own = times.settle(start, end, seconds, NOW)
    if own.started_at:
        assert times.EARLIEST <= own.started_at <= own.finished_at <= NOW
        assert times.settle(own.started_at, own.finished_at, seconds, NOW) == (*own[:2], {})
    else:
        assert own.finished_at is None
        assert len(own.notes) == sum(each is not None for each in (start, end))


def test_a_report_states_its_times(report, settings):
    settings.TIME_ZONE = "Europe/Berlin"
    run = Run.objects.get(pk=report(started_at="2026-04-01T10:00", finished_at="2026-04-01T08:00:42Z")["id"])
    assert run.created_at == datetime(2026, 4, 1, 8, tzinfo=UTC)
    assert (run.finished_at - run.created_at).seconds == run.seconds == 42
    assert run.arrived_at > days_ago(0.01)


@pytest.mark.parametrize(
    ("stated", "why"), [("2999-01-01T00:00Z", "in the future"), (5, "before the year 2000")]
)
def test_a_wrong_clock_loses_no_run_and_is_noted(report, stated, why):
    run = Run.objects.get(pk=report(started_at=stated)["id"])
    assert run.created_at == run.arrived_at
    assert why in run.extra["Its start time was not used"]


def test_a_report_is_held_to_the_rules_of_its_time(api, report):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3}, enforce=True)
    assert report(started_at=days_ago(1).isoformat())["status"] == "unscored"
    assert report()["status"] == "failed"


def test_charts_count_an_import_on_its_own_day_and_leave_out_one_with_no_times(db):
    imported("a", started_at=days_ago(2))
    imported("b")
    assert [day.runs for day in statistics.activity_by_day(3).values()] == [1, 0, 0]


def test_importing_again_gives_an_undated_run_its_times_once(db):
    imported()
    spring = days_ago(200)
    assert [imported(started_at=spring).change for _ in range(2)] == ["grown", "known"]
    assert list(Run.objects.values_list("created_at", "undated")) == [(spring, False)]


def test_a_fresh_import_of_old_logs_is_kept_and_spot_checked(db):
    retention.set_days(COMMAND_LINE, 30)
    imported(started_at=days_ago(200))
    draw_sample()
    assert (retention.sweep(), Sample.objects.count()) == (0, 1)
    with clock.at(days_ago(-31)):
        assert retention.sweep() == 1


def test_an_export_keeps_times_metadata_and_the_lack_of_times(db):
    spring = days_ago(200)
    imported("a", started_at=spring, seconds=9, metadata={"release": "1.4", "beta": True})
    imported("b")
    records = [exported.read(json.loads(line)) for line in exports.lines(COMMAND_LINE)]
    dated, undated = (result.run for result in ingest(COMMAND_LINE, "copy", "imported", records))
    assert (dated.created_at, dated.finished_at) == (spring, spring + timedelta(seconds=9))
    assert dated.metadata == {"release": "1.4", "beta": True}
    assert (dated.undated, undated.undated) == (False, True)


def test_metadata_is_kept_by_reruns_and_follow_ups(api, run_task):
    run = run_task(metadata={"release": "1.4"})
    later = api.post(f"/runs/{run['id']}/rerun"), api.post(f"/runs/{run['id']}/follow-up", task="More.")
    assert [each["metadata"] for each in (run, *later)] == [{"release": "1.4"}] * 3


def test_too_much_metadata_is_refused_in_a_report_and_set_aside_in_an_import(api):
    given = {"release": "1.4", "page": "x" * 2001}
    body = {"agent": "bot", "task": "Hi", "output": "Hello", "metadata": given}
    assert "“page” does not fit" in api.refused("POST", "/runs/report", **body)[1]
    run = imported(metadata=given).run
    assert (run.metadata, list(run.extra["Metadata over the limits"])) == ({"release": "1.4"}, ["page"])


def test_the_overview_charts_the_last_days_that_have_runs(pages):
    spring = days_ago(200)
    imported("a", started_at=spring)
    day = timezone.localdate(spring)
    shown = pages.read("/")
    assert "100% of 1 run in 30 days" in shown
    assert f"to {day.day} {day:%b %Y}" in shown
    imported("b", started_at=days_ago(1))
    assert f'href="?until={day}">Earlier' in pages.read("/")
    assert f'href="?until={clock.today()}">Later' in pages.read(f"/?until={day}")
    assert "No run has been judged in these 30 days" in pages.read("/?until=0001-01-01")
