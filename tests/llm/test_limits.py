import os
import subprocess
import sys
import threading
import time
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.db import connection, connections
from django.db.models import F
from django.db.models.functions import Now
from django.test.utils import CaptureQueriesContext

from tests.llm.vendors import ask, error
from tests.support.stack import ROOT, eventually
from thrice.llm.chat import Busy, ModelFault
from thrice.llm.models import Setback, Slot, Spending


@pytest.fixture
def callers(transactional_db):
    """Starts processes on this test's database, and lets them go together."""
    name, server = connection.settings_dict["NAME"], os.environ["DATABASE_URL"]
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "thrice.settings",
        "DATABASE_URL": urlsplit(server)._replace(path=name).geturl() if server else f"sqlite:///{name}",
    }
    started = []

    def start(processes, threads, times, lease=30):
        for _ in range(processes):
            started.append(
                subprocess.Popen(
                    [sys.executable, "-m", "tests.llm.caller", str(threads), str(times)],
                    env=environment | {"THRICE_LEASE_SECONDS": str(lease)},
                    cwd=ROOT,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
        assert all(process.stdout.readline() for process in started)
        for process in started:
            process.stdin.close()
        return started

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.mark.slow
def test_the_rate_limit_holds_across_processes_and_counts_retries(callers, connect, model):
    arrivals = []

    def answer(request):
        arrivals.append(time.monotonic())
        return error(500, headers={"Retry-After": "0"}) if len(arrivals) <= 4 else "Done."

    model.default = answer
    connect(model, "limited", rate_limit=7, rate_window_seconds=1)
    assert [process.wait(120) for process in callers(2, threads=4, times=3)] == [0, 0]
    arrivals.sort()
    assert len(arrivals) >= 28
    assert all(later - earlier > 0.99 for earlier, later in zip(arrivals, arrivals[7:], strict=False))
    assert Spending.objects.get().calls == 24


@pytest.mark.slow
def test_the_concurrency_cap_is_filled_and_never_passed_across_processes(callers, connect, model):
    inside, seen, filled = [], [], threading.Event()

    def answer(request):
        inside.append(1)
        seen.append(len(inside))
        if len(inside) >= 3:
            filled.set()
        filled.wait(30)
        time.sleep(0.1)
        inside.pop()
        return "Done."

    model.default = answer
    connect(model, "limited", max_concurrent=3)
    assert [process.wait(120) for process in callers(2, threads=6, times=2)] == [0, 0]
    assert (len(seen), max(seen)) == (24, 3)


@pytest.mark.slow
def test_a_long_call_keeps_its_slot_and_a_killed_one_loses_it(callers, connect, model):
    over = threading.Event()
    model.will(lambda request: over.wait(120) and "Too late.")
    provider = connect(model, "limited", max_concurrent=1)
    [process] = callers(1, threads=1, times=1, lease=2)
    eventually(lambda: model.requests)
    first_lease = Slot.objects.get().held_until
    eventually(Slot.objects.alias(now=Now()).filter(now__gt=first_lease).exists)
    with pytest.raises(Busy, match="limit of 1 at once"):
        ask(provider)
    process.kill()
    process.wait()
    assert Slot.objects.filter(held_until__lte=Now() + timedelta(seconds=2.1)).exists()
    eventually(Slot.objects.filter(held_until__lt=Now()).exists)
    assert ask(provider).text == "Done."
    over.set()


def age(seconds):
    Slot.objects.update(arrived_by=F("arrived_by") - timedelta(seconds=seconds))


def test_the_window_slides_and_a_long_wait_is_the_callers(connect, model):
    provider, waits = connect(model, rate_limit=2), []
    ask(provider)
    age(30)
    ask(provider)
    with pytest.raises(Busy, match="rate limit of 2 in 60 s") as busy:
        ask(provider, waits=waits)
    assert (waits, 15 < busy.value.seconds <= 30.1) == ([], True)
    age(31)
    ask(provider)
    with pytest.raises(Busy):
        ask(provider)
    assert (len(model.requests), Slot.objects.count()) == (3, 2)


def test_a_short_wait_goes_through_the_callback(connect, model):
    provider, waits = connect(model, rate_limit=1), []
    ask(provider)
    age(56)

    class Passing:
        def append(self, seconds):
            waits.append(seconds)
            age(seconds + 0.1)

    assert ask(provider, waits=Passing()).text == "Done."
    assert len(waits) == 1


def test_a_failed_try_gives_its_slot_back(connect, model):
    model.will(error(500), error(401))
    provider = connect(model, max_concurrent=1)
    with pytest.raises(ModelFault, match="401"):
        ask(provider)
    assert ask(provider).text == "Done."


def test_retries_run_out_even_if_the_rate_limit_postpones_each(connect, model):
    provider, model.default = connect(model, rate_limit=1), error(500)
    for _ in range(4):
        with pytest.raises(Busy, match="rate limit"):
            ask(provider)
        age(61)
        Setback.objects.update(due_at=Now() - timedelta(seconds=1))
    with pytest.raises(ModelFault, match="HTTP 500"):
        ask(provider)


def test_with_no_limit_a_call_makes_one_write_and_holds_no_transaction(transactional_db, connect, model):
    provider, mine = connect(model), connections["default"]
    ask(provider)
    during = []
    with CaptureQueriesContext(connection) as queries:
        model.will(lambda request: during.append((mine.in_atomic_block, len(mine.queries_log))) or "Done.")
        ask(provider)
    assert during == [(False, queries.initial_queries + 1)]
    assert [query["sql"].split()[0] for query in queries] == ["SELECT", "BEGIN", "UPDATE", "COMMIT", "SELECT"]
