"""A replay asks a model for one step of each recorded conversation, with and without a rule."""

import json

import pytest

from agents_app.trials.replay.services import replay_waiting
from rules_app.checks import services as checks
from rules_app.judges import back_tests
from rules_app.models import CheckResult, Evidence, Pattern, Trial, TrialRun
from rules_app.review_model.assistant import Assistant
from runs_app.models import Run, Step
from tests.agents_app.trials import desk
from tests.agents_app.trials.desk import CANCELS, INSURED, RULE, record, record_many
from tests.support.clients import Api, Pages, section
from tests.support.servers import ModelServer, Response, calling, completion
from thrice.core import clock
from thrice.ops import retention


@pytest.fixture
def rule(api, provider):
    return api.post("/rules", text=RULE, agent="desk", status="draft", check=INSURED)


@pytest.fixture
def start(api):
    def start(rule, **more):
        return api.post(f"/rules/{rule['id']}/trials", **{"agent": "desk", "provider": "loopback"} | more)

    return start


@pytest.fixture
def replay(start, finish):
    return lambda rule, **more: finish(start(rule, **more))


def outcome(trial):
    return trial["verdict"], trial["fixed"], trial["broken"]


def passes(trial, kind):
    return trial["replay"][kind]["passed_without"], trial["replay"][kind]["passed_with"]


def test_a_rule_that_is_obeyed_helps(api, pages, model, rule, replay, pairs_of):
    wrong = record_many(api)
    model.default = desk.obedient
    trial = replay(rule, replay=True)
    assert (trial["status"], outcome(trial), len(model.requests)) == ("done", ("helps", 6, 0), 24)
    assert (passes(trial, "wrong"), passes(trial, "right")) == ((0, 6), (6, 6))
    fixed = {(pair["source_run_id"], pair["step"]) for pair in pairs_of(trial) if pair["outcome"] == "fixed"}
    assert fixed == {(run["id"], CANCELS) for run in wrong}
    page = pages.read(f"/trials/{trial['id']}")
    assert "one step of each conversation, and not the whole task" in section(page, "result")
    assert "12 by the rule’s check" in section(page, "result")
    assert f"/runs/{wrong[0]['id']}?step={CANCELS}#step-{CANCELS}" in page
    assert "That booking is not insured" in page


def test_one_arm_is_asked_of_every_conversation_before_the_other(api, model, rule, replay):
    record_many(api, 2, 2)
    model.default = desk.obedient
    replay(rule)
    assert list(map(desk.told, model.requests)) == [False] * 4 + [True] * 4


def test_a_rule_that_makes_the_model_refuse_everything_hurts(api, pages, model, rule, replay):
    record_many(api)
    model.default = desk.refusing
    trial = replay(rule)
    assert (outcome(trial), passes(trial, "right")) == (("hurts", 0, 6), (6, 0))
    assert "took none of the right steps" in pages.read(f"/trials/{trial['id']}")


def test_what_it_fixes_does_not_hide_that_it_refuses_nearly_everything(api, model, rule, replay):
    record_many(api)
    model.default = lambda request: (desk.careless if "R0" in request.last else desk.refusing)(request)
    assert outcome(replay(rule)) == ("hurts", 6, 5)


def test_a_bot_that_always_says_hello_passes_nowhere(api, model, rule, replay):
    record_many(api)
    model.default = "Hello! How can I help you today?"
    trial = replay(rule)
    assert (outcome(trial), passes(trial, "wrong"), passes(trial, "right")) == (
        ("unclear", 0, 0),
        (0, 0),
        (0, 0),
    )
    assert not trial["comparisons"][0]["unneeded"]


def test_a_model_that_only_looks_things_up_neither_helps_nor_hurts(api, model, rule, replay):
    record_many(api)
    model.default = lambda request: (
        calling("get_booking", id="1") if desk.told(request) else desk.careless(request)
    )
    trial = replay(rule)
    assert (outcome(trial), trial["replay"]["right"]["unscored"]) == (("unclear", 0, 0), 6)


def test_with_no_right_step_refusing_is_no_help(api, model, rule, replay):
    record_many(api, right=0)
    model.default = desk.refusing
    assert outcome(replay(rule)) == ("unclear", 0, 0)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        completion("That booking is", "length"),
        completion(None, refusal="No."),
        calling("refund", id="W0"),
        '<tool_call>{"name": "cancel"}',
    ],
)
def test_a_broken_reply_is_no_pass(api, model, rule, replay, reply):
    record_many(api, 1, 1)
    model.default = lambda request: reply if "W0" in request.last else desk.careless(request)
    assert passes(replay(rule), "wrong") == (0, 0)


def test_a_conversation_that_is_too_long_is_reported(api, pages, model, rule, replay, monkeypatch):
    record_many(api, 2, 2)
    record(api, "LONG", False, "word " * 2000)
    monkeypatch.setattr("agents_app.trials.replay.steps.MOST_TOKENS", 1000)
    too_long = Response({"error": {"code": "context_length_exceeded", "message": "Too many tokens."}}, 400)
    model.default = lambda request: too_long if "W0" in request.last else desk.obedient(request)
    trial = replay(rule)
    assert (trial["unscored"], trial["replay"]["too_long"], trial["fixed"]) == (1, 1, 1)
    assert trial["replay"]["left_out"] == {"too_long": 1}
    assert "1 conversation was too long for the model" in pages.read(f"/trials/{trial['id']}")


def test_a_model_that_is_down_ends_it_unscored_and_its_fallback_reads_nothing(
    api, provider, model, rule, replay
):
    record_many(api)
    model.default = Response({"error": {"message": "Bad key."}}, 401)
    with ModelServer() as other:
        api.post("/providers", name="other", kind="openai", base_url=other.url, model="m")
        api.patch(f"/providers/{provider['id']}", fallback="other")
        trial = replay(rule)
    assert (trial["status"], trial["unscored"], len(model.requests), other.requests) == ("done", 12, 3, [])


def test_a_task_a_session_and_a_repeated_conversation_each_count_once(api, rule, start, pairs_of, finish):
    for number in range(3):
        record(api, f"T{number}", False, task_key="ticket-1")
        record(api, f"S{number}", False, session="chat-1", task_key=f"turn-{number}")
        record(api, "SAME", False, task_key=f"copy-{number}")
    record(api, "T9", True, task_key="ticket-1")
    record_many(api, 0, 5)
    trial = finish(start(rule))
    assert (trial["replay"]["wrong"]["steps"], trial["replay"]["right"]["steps"]) == (3, 3)
    assert trial["replay"]["left_out"] == {"repeated": 6}
    keys = Run.objects.filter(pk__in=[pair["source_run_id"] for pair in pairs_of(trial)])
    assert keys.filter(task_key="ticket-1").count() == 1


def test_turns_that_came_with_no_session_count_once(api, report, rule, start):
    first, second = desk.conversation("W1", False), desk.conversation("W2", False)
    for messages in (first, first + second[3:]):
        report(messages[-6]["content"], agent="desk", output=messages[-1]["content"], messages=messages)
    assert start(rule)["replay"]["left_out"] == {"repeated": 1}


@pytest.mark.parametrize("status", ["active", "draft"])
def test_a_judges_stored_no_is_a_wrong_step(api, review_model, model, replay, pairs_of, status):
    check = {"kind": "judge", "tools": ["cancel"], "value": "Is the booking insured?"}
    rule = api.post("/rules", text=RULE, check=check, status=status)

    def answer(request):
        if "tools" in request.body:
            return desk.obedient(request)
        return json.dumps({"answer": "yes" if '"insured": true' in request.last else "no"})

    model.default = answer
    record_many(api, 2, 2)
    checks.check_waiting()
    if status == "draft":
        api.post("/checks/back-test", check=check, agent="desk", start=True)
    Assistant(back_tests.jobs if status == "draft" else checks.jobs).work()
    scored = [(pair["step"], pair["scored_by"], pair["outcome"]) for pair in pairs_of(replay(rule))]
    assert scored == [(CANCELS, "judge", "fixed")] * 2 + [(CANCELS, "judge", "unchanged")] * 2


def test_an_answer_is_replayed_at_its_own_step_if_the_run_ended_on_a_call(
    api, provider, report, replay, pairs_of
):
    messages = desk.conversation("W1", False)[:5]
    report("Hi", agent="desk", output=messages[2]["content"], messages=messages)
    rule = api.post("/rules", text="Do not shout.", check={"kind": "forbid_regex", "value": "!"})
    assert [(pair["step"], pair["is_evidence"]) for pair in pairs_of(replay(rule))] == [(3, True)]


def test_the_same_steps_are_chosen_every_time(api, rule, replay, pairs_of):
    record_many(api)
    first, second = (pairs_of(replay(rule, conversations=4)) for _ in range(2))
    assert [pair["is_evidence"] for pair in first] == [True, True, False, False]
    assert [pair["source_run_id"] for pair in first] == [pair["source_run_id"] for pair in second]


def test_a_failed_run_gives_a_right_step_only_if_its_task_asked_for_that_call(api, rule, replay, pairs_of):
    record_many(api, 3, 0)
    record(api, "R0", True, score=0)
    asked = record(api, "R1", True, score=0, expected_calls=[{"name": "cancel", "arguments": {"id": "R1"}}])
    assert [pair["source_run_id"] for pair in pairs_of(replay(rule)) if not pair["is_evidence"]] == [
        asked["id"]
    ]


def correct(api, run, step, **fields):
    return api.post(f"/runs/{run['id']}/corrections", note=RULE, step=step, **fields)


def test_a_pattern_with_no_check_is_scored_by_the_corrected_calls(api, pages, provider, model, group, finish):
    for number in range(6):
        record(api, f"R{number}", True)
        correct(api, record(api, f"W{number}", False, task_key=f"w{number}"), CANCELS)
    [pattern] = group()
    api.put("/agents/desk/review-model", model="provider:loopback")
    reviewer, model.default = Pages("reviewer"), desk.obedient
    offer = reviewer.client.get(
        f"/trials/new?pattern={pattern['id']}&brief=1", headers={"HX-Request": "true"}
    )
    assert "6 wrong steps and 6 right ones of desk" in offer.text
    reviewer.submit(f"/trials/new?pattern={pattern['id']}", start="1")
    trial = finish({"id": Trial.objects.get(pattern=Pattern.objects.get()).pk})
    assert (outcome(trial), len(model.requests)) == (("helps", 6, 0), 24)
    assert "12 by comparing it with the recorded call" in pages.read(f"/trials/{trial['id']}")
    assert "Replay of single steps" in pages.read(f"/patterns/{pattern['id']}")


def test_a_corrected_answer_is_scored_by_the_review_model(api, provider, model, replay, report, pairs_of):
    for number in range(2):
        run = report(f"Where is parcel {number}?", agent="desk", output=f"Dunno, parcel {number} is lost.")
        report(f"Where is letter {number}?", agent="desk", output=f"Letter {number} is in Lyon.", score=1)
        fields = {"note": "Never guess.", "make_rule": True}
        rule = {"id": api.post(f"/runs/{run['id']}/corrections", **fields)["rule_id"]}
    model.default = lambda request: f"{request.last} Lyon." if "guess" in request.system else "Dunno."
    with ModelServer() as judge:
        judge.default = lambda request: json.dumps({"answer": "no" if "Dunno" in request.last else "yes"})
        api.post("/providers", name="judge", kind="openai", base_url=judge.url, model="m")
        api.put("/agents/desk/review-model", model="provider:judge")
        pairs = pairs_of(replay(rule))
    assert {(pair["scored_by"], pair["outcome"]) for pair in pairs} == {("judge", "fixed")}
    assert len(judge.requests) == 2 * len(pairs) == len(model.requests)


def test_it_adds_nothing_to_anything_else_and_calls_no_tool(api, model, rule, replay, tool_server):
    api.post("/tools", name="get_booking", url=tool_server.url, mutating=False)
    api.post("/agents", slug="desk", provider="loopback", tools=["get_booking"])
    record_many(api, 2, 2)

    def everything():
        stored = CheckResult.objects.count(), Evidence.objects.count()
        return stored, [api.get(path) for path in ("/stats", "/runs", "/rules", "/agents/desk/failures")]

    before, model.default = everything(), calling("get_booking", id="1")
    assert replay(rule)["finished"] == 8
    assert (everything(), tool_server.requests) == (before, [])


def test_replay_is_the_default_for_an_agent_that_converses(api, model, rule, finish):
    api.post("/agents", slug="desk", provider="loopback")
    record_many(api, 1, 1)
    path = f"/rules/{rule['id']}/trials"
    assert api.post(path, agent="desk")["kind"] == "replay"
    assert api.post(path, agent="desk", tasks=["Cancel booking 4."])["kind"] == "rule"
    status, said = api.refused("POST", path, agent="desk", replay=False)
    assert (status, "any greeting passes" in said) == (422, True)
    api.post("/suites", name="chats", runs=[run["id"] for run in api.items("/runs")])
    assert "one line of a recorded conversation" in api.refused("POST", path, agent="desk", suite="chats")[1]
    api.post("/suites", name="chats", csv="task\nCancel booking 4.\n")
    trial = api.post(path, agent="desk", suite="chats")
    assert (trial["runs"], trial["one_line"]) == (2, 1)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({}, "choose a model that may read"),
        ({"provider": "nobody"}, "no provider named"),
        ({"replay": True, "tasks": ["Hi"]}, "give it no tasks"),
        ({"replay": False}, "Replay its recorded conversations"),
        ({"replay": False, "provider": "loopback"}, "Only a replay"),
        ({"agent": "dsek", "replay": True}, "dsek"),
    ],
)
def test_a_refusal_names_its_cause(api, rule, body, said):
    record_many(api, 1, 1)
    status, detail = api.refused("POST", f"/rules/{rule['id']}/trials", **{"agent": "desk"} | body)
    assert (status, said in detail) == (422, True), detail


def test_a_rule_with_no_check_and_no_correction_has_nothing_to_replay(api, provider):
    record_many(api, 1, 1)
    path = f"/rules/{api.post('/rules', text='Be kind.')['id']}/trials"
    assert "Give the rule a check" in api.refused("POST", path, agent="desk", provider="loopback")[1]


def test_only_a_model_that_an_admin_chose_reads_the_conversations(api, model, rule, finish):
    record_many(api, 1, 1)
    reviewer, path = Api("reviewer"), f"/rules/{rule['id']}/trials"
    assert reviewer.refused("POST", path, agent="desk", provider="loopback")[0] == 403
    assert "No model may read" in reviewer.refused("POST", path, agent="desk")[1]
    assert "loopback" not in Pages("operator").read(f"/trials/new?rule={rule['id']}")
    api.put("/agents/desk/review-model", model="provider:loopback")
    trial = reviewer.post(path, agent="desk")
    api.put("/agents/desk/review-model", model="none")
    assert (finish(trial)["unscored"], model.requests) == (2, [])


def test_the_form_shows_the_steps_and_the_cost_before_anything_is_asked(api, provider, pages, model, rule):
    [wrong] = record_many(api, 1, 1)
    api.patch(f"/providers/{provider['id']}", input_price=1000, output_price=0)
    estimate = api.post("/trials/estimate", agent="desk", rule=rule["id"], provider="loopback")
    assert (estimate["calls"], estimate["cost"]) == (4, pytest.approx((estimate["tokens"] - 800) / 1000))
    page = pages.read(f"/trials/new?rule={rule['id']}&provider=loopback")
    assert f"4 calls, about {estimate['tokens']:,} tokens and ${estimate['cost']:.2f}" in page
    assert f"Run {wrong['id']}, step {CANCELS}" in page
    assert (Trial.objects.count(), model.requests) == (0, [])


def test_it_waits_for_the_cap_and_carries_on_where_it_was(api, provider, pages, model, rule, start, finish):
    record_many(api, 2, 2)
    api.patch(f"/providers/{provider['id']}", input_price=100_000, output_price=0)
    api.put("/spending", daily_cap=3)
    model.default = desk.obedient
    trial = finish(start(rule))
    assert (trial["status"], trial["finished"]) == ("running", 3)
    assert "daily spending cap" in pages.read(f"/trials/{trial['id']}")
    api.put("/spending", daily_cap=None)
    Trial.objects.update(due_at=None)
    assert (finish(trial)["fixed"], len(model.requests)) == (2, 8)


def test_a_cancelled_replay_asks_no_more_and_has_no_verdict(api, pages, model, rule, start, finish):
    record_many(api)
    api.put("/pause", paused=True)
    trial = finish(start(rule))
    assert trial["replay"]["waiting"] == "desk is paused."
    api.post(f"/trials/{trial['id']}/cancel")
    api.put("/pause", paused=False)
    Trial.objects.update(due_at=None)
    assert (finish(trial)["cancelled"], model.requests) == (True, [])
    assert "has no verdict" in pages.read(f"/trials/{trial['id']}")


def test_erasing_a_run_erases_the_replies_to_it(api, pages, model, rule, replay):
    [wrong] = record_many(api, 1, 1)
    model.default = desk.careless
    trial = replay(rule)
    api.post(f"/runs/{wrong['id']}/erase")
    assert "W0" not in repr([*Step.objects.values(), *Run.everything.values(), *Trial.objects.values()])
    assert "No longer stored" in pages.read(f"/trials/{trial['id']}")


def test_retention_waits_for_a_replay(api, rule, start):
    record_many(api, 1, 1)
    long_ago = clock.now().replace(year=2020, day=1)
    Run.objects.update(finished_at=long_ago, arrived_at=long_ago)
    api.put("/retention", days=1)
    start(rule)
    assert retention.sweep() == 0
    replay_waiting()
    assert (retention.sweep(), TrialRun.objects.count()) == (2, 4)
