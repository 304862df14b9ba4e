"""What a run costs, the budgets that stop it, and pausing."""

import pytest
from django.db import connection

from agents_app.models import Agent, Tool
from runs_app.models import Run
from tests.agents_app.replies import reflecting, scoring
from tests.support.clients import Api, Pages
from tests.support.servers import calling

POST = calling("publish", text="Hello")


def test_a_run_counts_the_tokens_cost_and_time_of_every_call(api, pages, provider, model, run_task, steps_of):
    api.patch(f"/providers/{provider['id']}", input_price=1000, output_price=4000)
    api.patch("/agents/writer", planning=True, self_evaluation="always", max_attempts=1)
    model.will("A plan.", "A post.", scoring(2), reflecting("Give the date."))
    run = run_task()
    assert (run["input_tokens"], run["output_tokens"], run["cost"]) == (40, 20, pytest.approx(0.12))
    assert api.get("/spending")["spent"] == pytest.approx(0.12)
    assert run["seconds"] >= sum(step["seconds"] or 0 for step in steps_of(run)) > 0
    assert "$0.12" in pages.read(f"/runs/{run['id']}")


@pytest.mark.parametrize(("budget", "limit", "made"), [("steps", 1, 0), ("steps", 2, 1), ("tokens", 15, 0)])
def test_a_budget_stops_the_next_call_and_raising_it_lets_the_run_resume(
    api, pages, add_tool, tool_server, model, run_task, carry_on, budget, limit, made
):
    add_tool(mutating=True)
    api.patch("/agents/writer", **{f"budget_{budget}": limit})
    model.will(POST, "Posted.")
    run = run_task()
    assert (run["status"], f"{limit} {budget}" in run["reason"]) == ("failed", True)
    assert carry_on(api.post(f"/runs/{run['id']}/resume"))["status"] == "failed"
    assert (len(model.requests), len(tool_server.requests)) == (1, made)
    api.patch("/agents/writer", **{f"budget_{budget}": 100})
    assert "/resume" in pages.read(f"/runs/{run['id']}")
    pages.submit(f"/runs/{run['id']}/resume")
    assert (carry_on(run)["status"], len(model.requests), len(tool_server.requests)) == ("succeeded", 2, 1)


def test_time_already_worked_counts_against_the_budget(api, agent, model, carry_on):
    api.patch("/agents/writer", budget_seconds=600)
    run = api.post("/runs", agent="writer", task="Write.")
    Run.objects.update(seconds=600)
    assert ("600 seconds" in carry_on(run)["reason"], model.requests) == (True, [])


def test_the_conversation_so_far_uses_none_of_the_budget(api, run_task):
    api.patch("/agents/writer", budget_steps=1)
    earlier = [POST["choices"][0]["message"], {"role": "tool", "tool_call_id": "call_1", "content": "ok"}]
    assert run_task(messages=earlier)["status"] == "succeeded"


def test_at_the_daily_cap_a_run_waits_in_the_queue(api, model, run_task):
    api.put("/spending", daily_cap=0)
    run = run_task()
    assert (run["status"], "cap" in run["reason"], model.requests) == ("queued", True, [])


@pytest.mark.parametrize("path", ["/agents/writer/pause", "/pause"])
def test_an_operator_pauses_and_unpauses(model, run_task, carry_on, path):
    pages = Pages("operator")
    assert Api("reviewer").refused("PUT", path, paused=True)[0] == 403
    Api("operator").put(path, paused=True)
    run = run_task()
    assert (run["status"], model.requests) == ("queued", [])
    assert "is paused" in pages.read(f"/runs/{run['id']}")
    pages.submit(path, paused="no")
    assert carry_on(run)["status"] == "succeeded"


@pytest.mark.parametrize("path", ["/agents/writer/pause", "/pause"])
def test_unpausing_sends_for_as_many_runs_as_a_worker_holds(api, run_task, settings, monkeypatch, path):
    settings.THRICE_CONCURRENCY, sent = 2, []
    monkeypatch.setattr("agents_app.agents.pauses.wake", lambda *message: sent.append(message))
    api.post("/agents", slug="other", provider="loopback")
    for paused in "/agents/other/pause", path:
        api.put(paused, paused=True)
    _, *queued = [run_task(agent=slug)["id"] for slug in ("other", "writer", "writer", "writer")]
    api.put(path, paused=False)
    assert sent == [("agents.execute", run) for run in queued[:2]]


def test_an_agent_paused_by_itself_stays_paused_and_holds_up_no_other(api, run_task):
    api.post("/agents", slug="other", provider="loopback")
    api.put("/agents/writer/pause", paused=True)
    api.put("/pause", paused=True)
    api.put("/pause", paused=False)
    assert [run_task(agent=slug)["status"] for slug in ("writer", "other")] == ["queued", "succeeded"]


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda: Agent.objects.update(paused=True), "queued"),
        (lambda: Tool.objects.update(needs_approval=True), "waiting"),
        (lambda: Agent.objects.get().tools.clear(), "succeeded"),
    ],
    ids=["paused", "approval required", "tool taken away"],
)
def test_a_run_under_way_is_stopped_before_its_next_call(
    transactional_db, add_tool, tool_server, model, run_task, change, status
):
    def meanwhile(_):
        change()
        connection.close()
        return POST

    add_tool(mutating=True)
    model.will(meanwhile)
    assert (run_task()["status"], tool_server.requests) == (status, [])
