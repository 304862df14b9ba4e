"""Act, evaluate, reflect, and try afresh."""

import json

import pytest
from django.db import connection

from agents_app.models import Execution
from runs_app.models import Run
from tests.agents_app.replies import reflecting, scoring
from tests.llm.vendors import error, message, tool_use
from tests.support.servers import Response, calling, completion

LESSON = "Name the capital city."


@pytest.fixture
def anthropic(api, agent, model):
    api.post("/providers", name="claude", kind="anthropic", base_url=model.url, model="test-model")
    api.patch("/agents/writer", provider="claude")


def test_a_retry_starts_afresh_with_the_reflection_after_the_stable_prompt(model, run_task):
    model.will("Lyon.", reflecting(LESSON), "Paris.")
    run = run_task("Where is the Louvre?", expected="Paris")
    assert (run["status"], run["attempts"], run["output"]) == ("succeeded", 2, "Paris.")
    first, reflection, retry = model.requests
    assert "Lyon." in reflection.last
    assert retry.system.startswith(first.system)
    assert LESSON in retry.system
    assert retry.body["messages"][1:] == first.body["messages"][1:]
    assert not any(b"Paris" in request.raw for request in model.requests)


def test_running_out_of_attempts_is_failed(api, pages, model, run_task):
    lessons = [LESSON, "Look the museum up in an atlas.", "Answer in French."]
    for answer, lesson in zip(["Lyon.", "Nice.", "Lille."], lessons, strict=True):
        model.will(answer, reflecting(lesson))
    run = run_task(expected="Paris")
    assert (run["status"], run["attempts"], run["output"]) == ("failed", 3, "Lille.")
    assert [row["lesson"] for row in api.items("/reflections")] == lessons[::-1]
    assert all(lesson in model.requests[4].system for lesson in lessons[:2])
    assert lessons[1] in pages.read(f"/runs/{run['id']}?attempt=2")
    assert api.refused("POST", f"/runs/{run['id']}/resume")[0] == 409


def test_with_reflection_off_every_attempt_gets_the_same_request(api, model, run_task):
    api.patch("/agents/writer", reflection=False)
    assert run_task(expected="Paris")["attempts"] == 3
    assert [request.raw for request in model.requests] == [model.requests[0].raw] * 3
    assert api.items("/reflections") == []


def test_empty_advice_is_flagged_and_is_no_evidence(api, model, run_task, group):
    model.will("Lyon.", reflecting("Be more careful next time."), "Paris.")
    run_task(expected="Paris")
    assert [row["empty_advice"] for row in api.items("/reflections")] == [True]
    assert group() == []


@pytest.mark.parametrize(
    "reply",
    [
        "",
        completion(None, refusal="I will not."),
        completion('{"cause": "It named the wrong', "length"),
        '{"cause": "", "lesson": ""}',
    ],
)
def test_a_reply_that_holds_no_reflection_says_so_and_the_run_goes_on(api, pages, model, run_task, reply):
    model.will("Lyon.", reply, "Paris.")
    run = run_task(expected="Paris")
    assert (run["status"], api.items("/reflections")) == ("succeeded", [])
    assert "holds no reflection" in pages.read(f"/runs/{run['id']}?attempt=1")


def test_a_model_that_is_down_errors_the_run_without_a_lesson(api, model, run_task, carry_on):
    model.will(*[error(500)] * 5, "Paris.")
    run = run_task(expected="Paris")
    assert (run["status"], "500" in run["reason"], api.items("/reflections")) == ("errored", True, [])
    resumed = carry_on(api.post(f"/runs/{run['id']}/resume"))
    assert (resumed["status"], resumed["attempts"], resumed["reason"]) == ("succeeded", 1, "")


def test_a_tool_that_is_down_once_leaves_no_trace_to_learn_from(add_tool, tool_server, model, run_task):
    add_tool()
    tool_server.will(Response("maintenance", 503))
    model.will(calling("publish"), "Lyon.", reflecting(LESSON), "Paris.")
    assert run_task(expected="Paris")["status"] == "succeeded"
    assert not any(b"maintenance" in request.raw for request in model.requests)


def test_a_busy_provider_sends_the_run_back_to_the_queue(model, run_task, carry_on):
    model.will(error(429, headers={"Retry-After": "120"}))
    run = run_task()
    assert (run["status"], "pause of 120 s" in run["reason"]) == ("queued", True)
    assert Execution.objects.get().lease_until is None
    assert (carry_on(run)["status"], len(model.requests)) == ("queued", 1)
    Execution.objects.update(due_at=run["created_at"])
    assert carry_on(run)["status"] == "succeeded"


def test_the_run_shows_its_phase_during_each_call(transactional_db, api, model, run_task):
    phases = []

    def noting(reply):
        def answer(_):
            phases.append(Run.objects.get().phase)
            connection.close()
            return reply

        return answer

    api.patch("/agents/writer", planning=True, self_evaluation="always", max_attempts=1)
    model.will(*map(noting, ["Think first.", "A post.", scoring(3), reflecting(LESSON)]))
    assert run_task()["phase"] == ""
    assert phases == ["planning", "executing", "evaluating", "reflecting"]


def test_a_plan_is_recorded_with_its_reasoning_and_guides_the_attempt(api, pages, add_tool, model, run_task):
    add_tool()
    api.patch("/agents/writer", planning=True)
    model.will(json.dumps({"reasoning": "Drafts catch typos.", "steps": ["Draft it", "Publish it"]}))
    page = pages.read(f"/runs/{run_task()['id']}")
    planning, acting = model.requests
    assert ("publish" in planning.last, "tools" in planning.body) == (True, False)
    assert acting.system.endswith("1. Draft it\n2. Publish it")
    assert ("Drafts catch typos." in page, "2. Publish it" in page) == (True, True)


def test_a_plan_that_was_cut_off_is_not_followed(api, pages, model, run_task):
    api.patch("/agents/writer", planning=True)
    model.will(completion('{"reasoning": "I should', "length"))
    assert "holds no plan" in pages.read(f"/runs/{run_task()['id']}")
    assert model.requests[1].system == "You write posts."


def test_settings_for_the_answer_do_not_spoil_the_calls_about_it(api, add_tool, model, run_task):
    add_tool()
    extra = {"parallel_tool_calls": False, "tool_choice": "auto", "stop": ["\n"], "seed": 7}
    api.patch("/agents/writer", self_evaluation="always", max_tokens=40, model_settings=extra)
    model.will("A post.", scoring(9))
    run_task()
    acting, judging = (request.body for request in model.requests)
    assert (extra.items() <= acting.items(), acting["max_tokens"]) == (True, 40)
    assert (extra.keys() & judging.keys(), judging["max_tokens"]) == ({"seed"}, 500)


def test_the_calls_of_a_truncated_reply_never_run(api, add_tool, tool_server, model, run_task, failures_of):
    add_tool(mutating=True)
    api.patch("/agents/writer", max_attempts=1)
    cut = calling("publish", text="Hello")
    cut["choices"][0]["finish_reason"] = "length"
    model.will(cut)
    run = run_task()
    assert (run["status"], failures_of(run), tool_server.requests) == ("failed", [["Cut off"]], [])


def test_a_paused_turn_is_sent_back_and_its_parts_make_one_answer(anthropic, model, run_task):
    model.will(message("It is in Paris", stop_reason="pause_turn"), message(", on the right bank."))
    run = run_task(expected="Paris")
    assert (run["status"], run["output"]) == ("succeeded", "It is in Paris, on the right bank.")
    assert model.requests[1].body["messages"][-1]["role"] == "assistant"


def test_a_whole_run_with_tools_on_anthropic(anthropic, add_tool, tool_server, model, run_task):
    add_tool("lookup", parameters={"properties": {"order": {"type": "integer"}}})
    thinking = {"type": "thinking", "thinking": "Two orders.", "signature": "sig"}
    turn = [thinking, tool_use("toolu_1", order=1), tool_use("toolu_2", order="two")]
    model.will(message(*turn, stop_reason="tool_use"), message("Lost."))
    model.will(message(reflecting(LESSON)), message("Shipped."))
    run = run_task(expected="shipped")
    assert (run["status"], run["tool_calls"], run["input_tokens"]) == ("succeeded", 2, 40)
    assert [request.body for request in tool_server.requests] == [{"order": 1}]
    _, sent_back, results = model.requests[1].body["messages"]
    assert sent_back["content"] == turn
    answered = [(block["tool_use_id"], "is_error" in block) for block in results["content"]]
    assert answered == [("toolu_1", False), ("toolu_2", True)]
    stable, lessons = model.requests[3].body["system"]
    assert (stable, LESSON in lessons["text"]) == (model.requests[0].body["system"][0], True)
    assert "cache_control" in stable
