"""One worker at a time works on a run, and a run outlives its worker. Time passes here by backdating."""

import base64
import json
import threading
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import pytest
from django.db import connection, transaction

from agents_app.executor import backlog, leases, sweeper
from agents_app.executor.journal import Journal
from agents_app.executor.loop import execute
from agents_app.models import Effect, Execution, Hold
from agents_app.tools import dispatch
from runs_app.models import Run, Step
from tests.support.servers import Response, calling
from tests.support.threads import together
from thrice.core import clock, processes
from thrice.core.erasures import Watch
from thrice.core.models import QueueMessage

pytestmark = pytest.mark.django_db(transaction=True)
row_locks = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite locks no single row.")
POST = calling("publish", text="Hello")


class Died(BaseException):
    """Ends a worker's work with nothing more written."""


@pytest.fixture
def start(api, agent):
    return lambda: api.post("/runs", agent="writer", task="Write a post.")["id"]


@pytest.fixture
def stopping():
    yield processes.stopping
    processes.stopping.clear()


def backdate(field, seconds=60):
    Execution.objects.exclude(**{field: None}).update(**{field: clock.now() - timedelta(seconds=seconds)})


def expire():
    backdate("lease_until")


def replace():
    """Passes each running run to another worker, whose lease is live."""
    expire()
    sweeper.sweep()
    for run in Execution.objects.values_list("pk", flat=True):
        with leases.claim(run) as lease:
            assert lease


def die_with(*runs):
    """A worker takes those of the runs that it may, and dies. Returns the ones that it took."""
    with ExitStack() as worker:
        taken = [run for run in runs if worker.enter_context(leases.claim(run))]
    expire()
    sweeper.sweep()
    return taken


def meanwhile(action, answer):
    """A server's answer, which comes only after the action."""

    def respond(_):
        try:
            action()
        finally:
            connection.close()
        return answer

    return respond


@contextmanager
def locked_elsewhere(run):
    locked, done = threading.Event(), threading.Event()

    def hold():
        with transaction.atomic():
            Execution.objects.select_for_update().get(pk=run)
            locked.set()
            done.wait(30)
        connection.close()

    thread = threading.Thread(target=hold)
    thread.start()
    locked.wait(30)
    yield
    assert thread.is_alive(), "It waited for the row."
    done.set()
    thread.join()


def status(run):
    return Run.objects.get(pk=run).status


def woken():
    """The runs that the queue's messages name. The messages are then lost."""
    messages = [json.loads(message.payload) for message in QueueMessage.objects.order_by("pk")]
    QueueMessage.objects.all().delete()
    bodies = [message["body"] for message in messages if message["headers"]["task"] == "agents.execute"]
    return [json.loads(base64.b64decode(body))[0][0] for body in bodies]


def test_a_run_is_claimed_once(start):
    run = start()
    with leases.claim(run) as first, leases.claim(run) as second:
        assert (first.run_id, second, status(run)) == (run, None, "running")


def test_workers_that_claim_together_get_one_lease_between_them(start):
    for run in [start() for _ in range(5)]:
        # Beneath `claim`, whose lock would put the threads of one process in line.
        taken = together(leases._take, [(run,)] * 8)
        assert [lease for lease in taken if lease] == [leases.Lease(run, 1)]


def test_a_worker_that_is_stopping_claims_nothing(start, stopping):
    run = start()
    stopping.set()
    execute(run)
    assert (status(run), Step.objects.count()) == ("queued", 0)


@pytest.mark.parametrize("lose", [expire, replace])
class TestALostLease:
    def test_records_no_reply(self, start, model, lose):
        run = start()
        model.will(meanwhile(lose, "Too late."))
        execute(run)
        assert (status(run), Step.objects.filter(kind="assistant").count()) == ("running", 0)

    def test_records_no_result_of_an_effect(self, start, model, add_tool, tool_server, lose):
        add_tool(mutating=True)
        model.will(POST)
        tool_server.will(meanwhile(lose, {"id": "p1"}))
        execute(start())
        assert list(Effect.objects.values_list("state", "result")) == [("sending", "")]
        assert not Step.objects.filter(kind="tool").exists()

    @pytest.mark.parametrize("key_recorded", [False, True])
    def test_sends_no_effect(self, start, model, add_tool, tool_server, monkeypatch, lose, key_recorded):
        def stalling(real):
            def stall(*arguments, **options):
                result = real(*arguments, **options)
                transaction.on_commit(lose)
                return result

            return stall

        add_tool(mutating=True)
        model.will(POST)
        if key_recorded:
            monkeypatch.setattr(Effect, "save", stalling(Effect.save))
        else:
            monkeypatch.setattr("agents_app.executor.stops.decision_on", stalling(lambda *_: None))
        execute(start())
        assert (tool_server.requests, Effect.objects.exists()) == ([], key_recorded)

    @pytest.mark.parametrize("ending", ["succeeded", "errored", "waiting", "queued"])
    def test_cannot_end_the_run(self, start, lose, ending):
        run = start()
        with leases.claim(run) as lease:
            journal = Journal(lease, Run.objects.get(pk=run), Watch())
            lose()
            before = Execution.objects.values().get()
            with pytest.raises(leases.LeaseLost):
                journal.leave(ending)
        assert (status(run), Execution.objects.values().get()) == ("running", before)

    def test_is_not_revived_by_the_heartbeat(self, start, lose):
        with leases.claim(start()):
            lose()
            before = Execution.objects.values().get()
            leases.heartbeat()
            assert Execution.objects.values().get() == before


def test_a_run_that_is_cancelled_during_a_call_stays_cancelled(api, start, model):
    run = start()
    model.will(meanwhile(lambda: api.post(f"/runs/{run}/cancel"), "Too late."))
    execute(run)
    assert (status(run), Step.objects.filter(kind="assistant").count()) == ("cancelled", 0)


def test_the_heartbeat_renews_only_what_is_still_in_hand(start, settings):
    settings.THRICE_LEASE_SECONDS = 3600
    kept, dropped = start(), start()
    with leases.claim(dropped):
        pass
    with leases.claim(kept):
        backdate("lease_until", -600)
        leases.heartbeat()
    renewed = Execution.objects.filter(lease_until__gt=clock.now() + timedelta(seconds=1800))
    assert [execution.pk for execution in renewed] == [kept]


@row_locks
def test_one_locked_run_holds_up_no_heartbeat_sweep_or_claim(start):
    stuck, other, queued = start(), start(), start()
    with leases.claim(stuck), leases.claim(other):
        before = Execution.objects.get(pk=other).lease_until
        with locked_elsewhere(stuck):
            leases.heartbeat()
        assert Execution.objects.get(pk=other).lease_until > before
    expire()
    with locked_elsewhere(stuck):
        sweeper.sweep()
    assert (status(stuck), status(other)) == ("running", "queued")
    with locked_elsewhere(queued), leases.claim(queued) as lease:
        assert lease is None


@row_locks
def test_a_run_that_waits_to_retry_leaves_its_connection_to_the_heartbeat(
    start, model, add_tool, tool_server, monkeypatch
):
    held = []
    monkeypatch.setattr(processes.stopping, "wait", lambda _: held.append(connection.connection))
    add_tool(mutating=True)
    model.will(POST)
    tool_server.will(Response("busy", 429))
    execute(start())
    assert held == [None]


def test_a_lost_message_is_swept_up(start):
    run = start()
    assert woken() == [run]
    backdate("due_at")
    sweeper.sweep()
    assert woken() == [run]
    execute(run)
    sweeper.sweep()
    assert (status(run), woken()) == ("succeeded", [])


def test_the_sweeper_wakes_no_more_than_the_worker_has_room_for(start, settings):
    settings.THRICE_CONCURRENCY = 3
    first, *_ = [start() for _ in range(6)]
    woken()
    backdate("due_at")
    with leases.claim(first):
        sweeper.sweep()
    assert len(woken()) == 2


def test_a_run_that_ends_wakes_the_oldest_that_nobody_has_gone_for(start):
    first, second, third = [start() for _ in range(3)]
    backlog._asked.clear()
    woken()
    for expected in ([second], [third], []):
        execute(first)
        assert woken() == expected


def test_the_sweeper_leaves_a_live_lease_alone(start):
    with leases.claim(start()) as lease:
        sweeper.sweep()
        lease.check()
        assert status(lease.run_id) == "running"


def test_a_message_that_comes_again_during_or_after_the_run_executes_nothing(start, model):
    run = start()
    model.will(meanwhile(lambda: execute(run), "Done."))
    execute(run)
    execute(run)
    assert (status(run), len(model.requests), Execution.objects.get().fence) == ("succeeded", 1, 1)


def test_a_run_that_keeps_killing_workers_is_given_up_on_visibly_and_can_be_resumed(api, pages, start):
    run = start()
    for _ in range(leases.GIVE_UP_AT):
        assert status(run) == "queued"
        die_with(run)
    assert api.get(f"/runs/{run}")["status"] == "errored"
    assert "Its worker died 5 times running at the same step" in pages.read(f"/runs/{run}")
    assert die_with(run) == []
    api.post(f"/runs/{run}/resume")
    die_with(run)
    execute(run)
    assert status(run) == "succeeded"


def test_a_death_after_progress_does_not_count(start):
    run = start()
    for _ in range(3):
        for _ in range(leases.GIVE_UP_AT - 1):
            die_with(run)
        with leases.claim(run) as lease:
            journal = Journal(lease, Run.objects.get(pk=run), Watch())
            with journal.progress():
                journal.add("notice", "A step.")
        die_with()
        assert status(run) == "queued"


def test_a_failed_try_is_not_progress(start, model, add_tool, tool_server, monkeypatch):
    def fail_and_then_die(*arguments, repeated):
        if len(tool_server.requests) > deaths:
            raise Died
        return send(*arguments, repeated=repeated)

    add_tool(mutating=True, honours_keys=True)
    model.will(POST)
    tool_server.default = Response("down", 503)
    run, send = start(), dispatch.send
    monkeypatch.setattr(dispatch, "send", fail_and_then_die)
    for deaths in range(1 + leases.GIVE_UP_AT):  # noqa: B007
        with pytest.raises(Died):
            execute(run)
        die_with()
    assert status(run) == "errored"


def test_runs_that_shared_a_worker_with_the_culprit_are_spared(start):
    poison, *innocents = runs = [start() for _ in range(4)]
    deaths = [die_with(*runs) for _ in range(leases.GIVE_UP_AT)]
    assert deaths == [runs, runs, [poison], [poison], [poison]]
    for run in innocents:
        execute(run)
    assert [status(run) for run in runs] == ["errored", "succeeded", "succeeded", "succeeded"]


def test_a_stream_of_new_culprits_cannot_use_up_an_innocent_runs_last_try(start):
    innocent = start()
    for _ in range(2 * leases.GIVE_UP_AT):
        die_with(start(), innocent)
    with leases.claim(innocent) as lease, leases.claim(start()) as newcomer:
        assert (lease.run_id, newcomer) == (innocent, None)


def test_a_last_try_does_not_wait_for_ever_for_an_idle_worker(start):
    run = start()
    for _ in range(leases.GIVE_UP_AT - 1):
        die_with(run)
    with leases.claim(start()):
        execute(run)
        assert status(run) == "queued"
        backdate("due_at", 3600)
        execute(run)
    assert status(run) == "succeeded"


@pytest.mark.parametrize("honours_keys", [False, True])
def test_concurrent_reruns_of_one_intent_send_once(api, start, model, add_tool, tool_server, honours_keys):
    def reply(request):
        if request.body["messages"][-1]["role"] == "tool":
            return "Posted."
        level.wait(30)
        return POST

    add_tool(mutating=True, honours_keys=honours_keys)
    first, level = start(), threading.Barrier(6)
    api.post(f"/runs/{first}/cancel")
    reruns = [api.post(f"/runs/{first}/rerun")["id"] for _ in range(level.parties)]
    model.default = reply
    together(execute, [(run,) for run in reruns])
    # Those that found the call in flight stepped back into the queue.
    backdate("due_at")
    for run in reruns:
        execute(run)
    assert {status(run) for run in reruns} == {"succeeded"}
    assert (len(tool_server.requests), Hold.objects.count()) == (1, 0)
