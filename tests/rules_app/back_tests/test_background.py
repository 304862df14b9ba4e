"""A history too large for one request."""

from datetime import timedelta

import pytest

from rules_app.back_tests import history, services, tally
from rules_app.back_tests.history import Scope
from rules_app.back_tests.tasks import finish_back_tests
from rules_app.checks import kinds
from rules_app.models import BackTest
from tests.rules_app.back_tests.conftest import SMALL
from thrice.core import clock
from thrice.core.models import SetAside


@pytest.fixture
def runs(refunded, monkeypatch):
    """Newest first. Every other one is flagged, and a turn reads a single run."""
    monkeypatch.setattr(services, "_BATCH", 3)
    monkeypatch.setattr(services, "_TURN_SECONDS", 0)
    return [refunded(amount, score=0) for amount in (5, 500) * 4][::-1]


def start(limit=100, **options):
    check = kinds.parse(SMALL | {"value": f"args.amount <= {limit}"})
    return services.back_test(check, Scope(), seconds=0, **options)


def test_a_partial_figure_cannot_be_taken_for_the_whole(api, pages, tested, runs, refunded):
    first = tested(wait=0)
    assert (first["status"], first["runs"], first["total"]) == ("running", 1, 8)
    assert (first["flagged_by_status"], first["outcomes"]) == (None, None)
    assert (first["so_far"]["failed"]["flagged"], first["flagged"][0]["run_id"]) == (1, runs[0])
    assert first["summary"].startswith("So far")
    assert "Read the newest 1 of 8 runs" in pages.read(f"/rules/back-tests/{first['id']}")
    refunded(500, score=0)
    finish_back_tests()
    last = api.get(f"/checks/back-tests/{first['id']}")
    assert (last["status"], last["runs"], last["so_far"]) == ("done", 8, None)
    assert (last["flagged_by_status"]["failed"], [each["run_id"] for each in last["flagged"]]) == (
        4,
        runs[::2],
    )


def test_a_worker_that_dies_or_races_counts_no_run_twice(runs, monkeypatch):
    pk = start().pk
    stale = BackTest.objects.get()
    services.take_turns()
    services.take_turns()
    services.advance(stale, 0)
    assert BackTest.objects.get().tally.total.runs == 3
    with monkeypatch.context() as patch:
        patch.setattr(history, "repairs", lambda *_: 1 / 0)
        services.advance(BackTest.objects.get(), 0)
        services.take_turns()
    assert (SetAside.objects.get().key, BackTest.objects.get().tally.total.runs) == (str(pk), 4)
    finish_back_tests()
    assert [spot.run for spot in BackTest.objects.get().tally.listed("failed")] == runs[::2]
    assert not SetAside.objects.exists()


def test_the_next_edit_supersedes_only_what_nobody_else_wants(runs):
    typed, shared, theirs = start(1, editor="a"), start(2, editor="b"), start(3, editor="c")
    assert start(2).pk == shared.pk
    latest = [start(4, editor="a").pk, start(5, editor="b").pk]
    assert typed.pk not in latest
    assert sorted(BackTest.objects.values_list("pk", flat=True)) == [shared.pk, theirs.pk, *latest]


def test_an_edit_that_is_answered_late_does_not_supersede_a_later_one(runs, monkeypatch):
    read, later = services._read, []

    def overtaken(test, seconds):
        monkeypatch.setattr(services, "_read", read)
        later.append(start(2, editor="a").pk)
        read(test, seconds)

    monkeypatch.setattr(services, "_read", overtaken)
    start(1, editor="a")
    assert list(BackTest.objects.values_list("pk", flat=True)) == later


@pytest.mark.parametrize("change", ["run", "verdict"])
def test_a_long_back_test_is_kept_until_the_history_changes(api, runs, refunded, change):
    start()
    finish_back_tests()
    assert start(may_lag=timedelta()).done
    refunded(500) if change == "run" else api.post(f"/runs/{runs[0]}/verdict", good=True)
    assert start(may_lag=timedelta(minutes=5)).done
    assert not start(may_lag=timedelta()).done


def test_lists_are_bounded_and_counts_are_not(tested, runs, monkeypatch):
    monkeypatch.setattr(tally, "MOST_LISTED", 3)
    found = tested()
    assert (found["flagged_by_status"]["failed"], len(found["flagged"]), found["unlisted"]) == (4, 3, 1)


def test_old_back_tests_are_cleared_away(api, runs, monkeypatch):
    monkeypatch.setattr(services, "_MOST_KEPT", 3)
    ids = [start(limit).pk for limit in range(4)]
    services.clean_up()
    BackTest.objects.filter(pk=ids[2]).update(asked_at=clock.now() - timedelta(days=8))
    services.clean_up()
    assert sorted(BackTest.objects.values_list("pk", flat=True)) == [ids[1], ids[3]]
    assert api.refused("GET", f"/checks/back-tests/{ids[0]}")[0] == 404


def test_an_erased_run_leaves_the_figures(api, tested, runs):
    tested(wait=0)
    finish_back_tests()
    api.post(f"/runs/{runs[0]}/erase")
    assert [each["run_id"] for each in tested()["flagged"]] == runs[2::2]
