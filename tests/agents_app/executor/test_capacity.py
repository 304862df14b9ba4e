"""What hangs takes only its share of a worker, says so, and can be ended."""

import threading
from contextlib import ExitStack

import pytest
from django.db import connection
from django.db.models.functions import Now

from agents_app.executor import backlog, capacity, leases, sweeper
from agents_app.executor.capacity import Room, Seat, room_among
from agents_app.executor.loop import execute
from agents_app.models import Announcement, Effect
from agents_app.notifications import outbox, webhooks
from tests.agents_app.executor.test_leases import POST, backdate, expire, meanwhile, status, woken
from tests.support.servers import Hanging, Response, Server
from tests.support.stack import eventually
from thrice.core import processes
from thrice.core.models import Process

committing = pytest.mark.django_db(transaction=True)
NOW = 100


def seats(count, agent, callee=None, seconds=60, **more):
    return [Seat(agent, call=callee and (callee, NOW - seconds), **more) for _ in range(count)]


@pytest.mark.parametrize(
    ("taken", "room"),
    [
        ([], Room(32)),
        (seats(32, 2, "other model", seconds=1), Room(0)),
        (seats(32, 2, "other model"), Room(32)),
        (seats(32, 2, "model"), Room(0, "model")),
        (seats(20, 2, "model") + seats(10, 1), Room(2, "model")),
        (seats(32, 2, "tool"), Room(32)),
        (seats(31, 2, "tool") + seats(1, 1, "tool"), Room(0, "tool")),
        (seats(32, 1, "tool", lost=True), Room(32)),
        (seats(32, 2, "a") + seats(32, 3, "b"), Room(16)),
    ],
)
def test_stalled_runs_count_only_against_those_who_would_wait_for_the_same(taken, room):
    assert room_among(taken, NOW, 1, "model", None) == room


def test_no_run_is_started_only_to_wait_for_a_providers_own_limit():
    assert room_among(seats(4, 2, "model"), NOW, 1, "model", 4) == Room(0, "model")


@pytest.fixture
def start(api, agent, model):
    api.post("/providers", name="second", kind="openai", base_url=model.url, model="test-model")
    api.post("/agents", slug="other", provider="second")
    return lambda agent="writer": api.post("/runs", agent=agent, task="Write a post.")["id"]


def hanging_problems(api):
    return [each["text"] for each in api.get("/health")["problems"] if each["key"].startswith("hanging")]


@committing
def test_a_backlog_behind_a_hanging_model_says_so_and_hides_no_other_run(api, start, settings, monkeypatch):
    settings.THRICE_CONCURRENCY = 1
    Process.objects.create(name=processes.this_process(), kind="worker", seen_at=Now())
    first, second, *_, other = [*(start() for _ in range(4)), start("other")]
    backdate("due_at")
    woken()
    with leases.claim(first), capacity.calling("the model loopback"):
        monkeypatch.setattr(capacity, "STALLED_SECONDS", 600)
        sweeper.sweep()
        assert (woken(), "earlier runs fill" in api.get(f"/runs/{second}")["reason"]) == ([], True)
        monkeypatch.setattr(capacity, "STALLED_SECONDS", 0)
        sweeper.sweep()
        assert (woken(), hanging_problems(api)) == ([other], [])
        assert "waiting for the model loopback to answer" in api.get(f"/runs/{second}")["reason"]
        execute(second)
        assert (status(second), woken()) == ("queued", [])
        monkeypatch.setattr(capacity, "SILENT_SECONDS_WITH_A_QUEUE", 0)
        sweeper.sweep()
        assert hanging_problems(api)[0].startswith("The model loopback is not answering.")
    sweeper.sweep()
    assert hanging_problems(api) == []


@committing
def test_the_agent_with_the_fewest_runs_goes_first(start):
    first, _, other = start(), start(), start("other")
    backlog._asked.clear()
    woken()
    with leases.claim(first):
        backlog.refill()
    assert woken() == [other]


@pytest.fixture
def in_background():
    def work(run):
        execute(run)
        connection.close()

    def begin(run):
        thread = threading.Thread(target=work, args=[run], daemon=True)
        thread.start()
        return lambda: eventually(lambda: leases.notice_losses() or not thread.is_alive(), 30)

    yield begin
    processes.stopping.clear()


@committing
@pytest.mark.parametrize(
    ("callee", "cause", "after"),
    [
        ("model", "cancel", "cancelled"),
        ("model", "lease", "running"),
        ("model", "shutdown", "queued"),
        ("tool", "cancel", "cancelled"),
        ("evaluator", "cancel", "cancelled"),
    ],
)
def test_a_call_that_nobody_wants_is_closed(
    api, provider, start, model, add_tool, in_background, monkeypatch, callee, cause, after
):
    monkeypatch.setattr(processes, "LAST_SECONDS", 0)
    with Hanging() as server:
        if callee == "model":
            api.post("/providers", name="hangs", kind="openai", base_url=server.url, model="test-model")
            api.patch("/agents/writer", provider="hangs")
        elif callee == "tool":
            add_tool(url=server.url, mutating=False)
            model.will(POST)
        else:
            api.patch("/agents/writer", evaluator_url=server.url)
        ended = in_background(run := start())
        eventually(lambda: server.open)
        causes = {"cancel": lambda: api.post(f"/runs/{run}/cancel"), "lease": expire}
        causes.get(cause, processes.stop)()
        ended()
        eventually(lambda: not server.open, 30)
    assert status(run) == after


@committing
def test_cancel_ends_a_wait_between_tries(api, start, model, add_tool, tool_server, in_background):
    add_tool(mutating=False)
    model.will(POST)
    tool_server.will(Response("busy", 429, {"Retry-After": 60}))
    ended = in_background(run := start())
    eventually(lambda: tool_server.requests)
    api.post(f"/runs/{run}/cancel")
    ended()
    assert len(tool_server.requests) == 1


@committing
@pytest.mark.parametrize(
    ("answer", "state"),
    [({"id": "p1"}, "done"), (Response("no", 422), "not_done"), (Response("", 504), "sending")],
)
def test_a_mutating_call_outlives_a_cancel_and_its_outcome_is_kept(
    api, start, model, add_tool, tool_server, carry_on, answer, state
):
    def cancel():
        api.post(f"/runs/{run}/cancel")
        leases.notice_losses()
        # Long enough for a call that could be interrupted to notice.
        threading.Event().wait(0.5)

    add_tool(mutating=True)
    model.will(POST)
    tool_server.will(meanwhile(cancel, answer))
    execute(run := start())
    assert (status(run), Effect.objects.get().state) == ("cancelled", state)
    resumed = carry_on(api.post(f"/runs/{run}/resume"))
    assert resumed["status"] == ("waiting" if state == "sending" else "succeeded")
    assert len(tool_server.requests) == (2 if state == "not_done" else 1)


def test_a_webhook_that_hangs_is_a_problem_until_it_takes_a_later_message(api, run_task, monkeypatch):
    monkeypatch.setenv("THRICE_KEY_HOOK", "whsec_c2VjcmV0")
    with ExitStack() as servers:
        for server, seconds, problems in [(Hanging(), 0.2, 1), (Server(""), 15, 0)]:
            monkeypatch.setattr(outbox, "TIMEOUT_SECONDS", seconds)
            url = servers.enter_context(server).url
            api.patch("/agents/writer", webhook_url=url, webhook_secret_env="THRICE_KEY_HOOK")
            run_task()
            webhooks.deliver(Announcement.objects.latest("pk").pk)
            assert len(hanging_problems(api)) == problems
