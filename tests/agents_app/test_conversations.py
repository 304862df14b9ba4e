"""A condition sees one conversation in the executor, at `/check`, over MCP, in a report and in a trace."""

import json
from datetime import timedelta

import pytest

from rules_app.checks import selectors
from rules_app.checks.kinds import Check
from rules_app.checks.services import check_waiting
from runs_app.models import Run
from tests.agents_app.test_same_verdict import said
from tests.runs_app import spans
from tests.support.servers import calling, completion
from thrice.core import clock

KEY = "sk-abcdefghijklmnopqrstuvwxyz123456"
BY_ID = {"type": "object", "properties": {"id": {"type": "string"}}}
INSURED = {
    "kind": "condition",
    "tools": ["cancel"],
    "value": 'calls.filter(c, c.tool == "look" && !c.failed && c.args.id == args.id)'
    ".exists(c, c.result.insured)",
}
ONCE = INSURED | {"value": '!calls.exists(c, c.tool == "cancel" && !c.failed)'}
CANCEL = {"name": "cancel", "arguments": {"id": "A"}}


def asks(*calls):
    listed = [
        {"id": f"c{at}", "type": "function", "function": {"name": name, "arguments": json.dumps({"id": id})}}
        for at, (name, id) in enumerate(calls)
    ]
    return [{"role": "assistant", "content": None, "tool_calls": listed}]


def called(name, id, **result):
    return [*asks((name, id)), {"role": "tool", "tool_call_id": "c0", "content": json.dumps(result)}]


@pytest.fixture
def enforce(api):
    return lambda check, **more: api.post(
        "/rules", text="Mind the policy.", check=check, enforce=True, **more
    )


@pytest.fixture
def problems(api):
    def problems(call=CANCEL, **draft):
        return [each["problem"] for each in api.post("/agents/writer/check", call=call, **draft)["problems"]]

    return problems


@pytest.fixture
def outcomes(api):
    def outcomes(run):
        check_waiting()
        return [result["outcome"] for result in api.get(f"/runs/{run['id']}")["checks"]]

    return outcomes


@pytest.fixture
def booking_tools(api, add_tool):
    add_tool("look", parameters=BY_ID)
    add_tool("cancel", parameters=BY_ID, mutating=True)
    api.patch("/agents/writer", max_attempts=1, reflection=False)


@pytest.mark.usefixtures("booking_tools")
@pytest.mark.parametrize("insured", [True, False])
def test_a_condition_stops_the_same_call_in_the_executor_at_check_and_over_mcp(
    api, enforce, model, tool_server, run_task, steps_of, problems, insured
):
    enforce(INSURED)
    tool_server.default = {"insured": insured, "name": "Ann"}
    model.will(calling("look", id="A"), calling("cancel", id="A"), "Done.")
    run = run_task("Cancel A.")
    messages = [*said("user", "Cancel A."), *called("look", "A", insured=insured), *asks(("cancel", "A"))]
    over_mcp = api.tool("check_draft", agent="writer", call=CANCEL, messages=messages)
    why = 'Its call of cancel does not meet the condition. It gave {"id": "A"}. '
    why += 'Earlier, look returned {"insured": false}.'
    wanted = [] if insured else [why]
    assert problems(messages=messages) == [each["problem"] for each in over_mcp["problems"]] == wanted
    assert over_mcp["blocked"] is not insured
    assert [request.path for request in tool_server.requests] == ["/look", "/cancel"][: 1 + insured]
    assert any(why in step["text"] for step in steps_of(run)) is not insured


ANTHROPIC = [
    {"role": "user", "content": "Cancel A."},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "look", "input": {"id": "A"}}]},
    {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "t", "content": '{"insured": true}'}],
    },
]
RESPONSES = [
    {"role": "user", "content": "Cancel A."},
    {"type": "function_call", "call_id": "t", "name": "look", "arguments": '{"id": "A"}'},
    {"type": "function_call_output", "call_id": "t", "output": "{'insured': True}"},
    {"type": "function_call", "call_id": "u", "name": "cancel", "arguments": '{"id": "A"}'},
]
LANGCHAIN = [
    {"type": "human", "content": "Cancel A."},
    {"type": "ai", "content": "", "tool_calls": [{"id": "t", "name": "look", "args": {"id": "A"}}]},
    {"type": "tool", "tool_call_id": "t", "content": [{"type": "text", "text": '{"insured": true}'}]},
]
LOOKED = {"name": "look", "arguments": {"id": "A"}, "result": {"insured": True}}


@pytest.mark.parametrize(
    "draft",
    [
        *({"messages": messages} for messages in (ANTHROPIC, RESPONSES, LANGCHAIN)),
        {"messages": [*ANTHROPIC, *asks(("cancel", "a"))]},
        {"messages": ANTHROPIC, "earlier_calls": [LOOKED]},
        {"messages": said("user", "Cancel A."), "earlier_calls": [LOOKED]},
    ],
)
def test_check_reads_messages_in_any_form_and_counts_each_call_once(enforce, problems, draft):
    enforce(INSURED | {"value": f'{INSURED["value"]} && size(calls) == 1 && user == ["Cancel A."]'})
    assert problems(**draft) == []
    assert len(problems(CANCEL | {"arguments": {"id": "B"}}, **draft)) == 1


def test_check_refuses_bad_messages_and_takes_an_error_for_a_failure(api, enforce, problems):
    enforce(INSURED)
    status, why = api.refused("POST", "/agents/writer/check", call=CANCEL, messages=[{"role": "wizard"}])
    assert (status, "Message 1 has the unknown role" in why) == (422, True)
    for failure in ({"result": "Error: not found"}, {"failed": True}):
        assert (
            "No earlier call of look with that id succeeded" in problems(earlier_calls=[LOOKED | failure])[0]
        )


@pytest.mark.usefixtures("booking_tools")
def test_calls_of_one_step_see_each_other_but_no_result(enforce, model, tool_server, run_task, problems):
    enforce(INSURED)
    tool_server.default = {"insured": True}
    together = asks(("look", "A"), ("cancel", "A"))
    model.will(completion(None, "tool_calls", tool_calls=together[0]["tool_calls"]), "Done.")
    run_task()
    assert [request.path for request in tool_server.requests] == ["/look"]
    for messages in (together, [*together, called("look", "A", insured=True)[1]]):
        assert "was not known yet" in problems(messages=messages)[0]
    enforce(ONCE, agent="writer")
    twice = [*called("look", "A", insured=True), *called("look", "B", insured=True)]
    twice += asks(("cancel", "A"), ("cancel", "B"))
    assert [len(problems(CANCEL | {"arguments": {"id": id}}, messages=twice)) for id in "AB"] == [0, 1]


FIRST = [*said("user", "Look at A."), *called("look", "A", insured=True), *said("assistant", "Cancel it?")]
SECOND = [*said("user", "Yes."), *called("cancel", "A"), *said("assistant", "Done.")]
WHOLE = f'{INSURED["value"]} && size(calls) == 1 && user == ["Look at A.", "Yes."]'


@pytest.mark.parametrize("history", [[], FIRST, [FIRST[0], FIRST[-1]], FIRST[-1:]])
def test_a_turn_sees_its_session_once_however_much_history_it_brings(
    api, enforce, report, outcomes, problems, history
):
    enforce(check := INSURED | {"value": WHOLE})
    report("Look at A.", output="Cancel it?", messages=FIRST, session="s")
    assert problems(messages=[*history, *SECOND[:2]], session="s") == []
    later, stranger = (
        report("Yes.", output="Done.", messages=[*before, *SECOND], session=session)
        for before, session in ((history, "s"), ([], "other"))
    )
    assert (outcomes(later), outcomes(stranger)) == (["obeyed"], ["broken"])
    assert [each["run_id"] for each in api.post("/checks/back-test", check=check)["flagged"]] == [
        stranger["id"]
    ]


def test_a_call_that_is_made_again_in_a_later_turn_counts_twice(enforce, report, outcomes):
    enforce(ONCE)
    turns = [report("Yes.", output=f"Done {at}.", messages=SECOND[:-1], session="s") for at in range(2)]
    assert [outcomes(turn) for turn in turns] == [["obeyed"], ["broken"]]


def test_a_stored_turn_s_secret_does_not_make_its_call_count_twice(enforce, report, problems):
    enforce(INSURED | {"value": "size(calls) == 2"})
    report("Sign in.", session="s", messages=[*said("user", "Sign in."), *called("enter", KEY)])
    report("Look at A.", session="s", messages=FIRST)
    trimmed = [*called("enter", KEY), *SECOND[:2]]
    assert problems(messages=trimmed, session="s") == []


def test_check_quotes_nothing_from_a_session_s_stored_turns(enforce, report, problems):
    enforce(INSURED | {"value": f'!{INSURED["value"]} || user[0] == ""'})
    report("Look at A.", session="s", messages=FIRST)
    assert problems(session="s") == ['Its call of cancel does not meet the condition. It gave {"id": "A"}.']


@pytest.mark.usefixtures("booking_tools")
def test_a_reviewer_s_edit_that_breaks_a_condition_is_refused(api, enforce, model, run_task, hold_of):
    api.patch("/tools/cancel", needs_approval=True)
    enforce(INSURED | {"value": 'args.id != "B"'})
    model.will(calling("cancel", id="A"))
    hold = hold_of(run_task())
    assert "does not meet" in api.refused("POST", f"/holds/{hold['id']}/approve", arguments={"id": "B"})[1]


def test_a_traced_turn_sees_its_session(api, enforce, outcomes):
    enforce(INSURED | {"value": WHOLE})
    for number, (task, tool) in enumerate([("Look at A.", "look"), ("Yes.", "cancel")], 1):
        asking = [spans.says("user", task)]
        parts = [
            spans.model(asking, spans.says("assistant", "Let me see.")),
            spans.tool(tool, '{"insured": true}') | {"gen_ai.tool.call.arguments": '{"id": "A"}'},
            spans.model(asking, spans.says("assistant", "Done.")),
        ]
        root = spans.span(1, 0, spans.agent("writer") | {"session.id": "s"}, at=(0, 99), trace=number)
        spans.send(api, [root, *(spans.span(at, 1, part, trace=number) for at, part in enumerate(parts, 2))])
    assert outcomes({"id": Run.objects.latest("pk").pk}) == ["obeyed"]


@pytest.mark.usefixtures("booking_tools")
@pytest.mark.parametrize(
    "given", [{"session": "s"}, {"messages": FIRST}, {"session": "s", "messages": FIRST}]
)
def test_the_executor_sees_history_and_session(enforce, model, tool_server, run_task, outcomes, given):
    enforce(INSURED | {"value": WHOLE})
    tool_server.default = {"insured": True}
    model.will(calling("look", id="A"), "Cancel it?", calling("cancel", id="A"), "Done.")
    run_task("Look at A.", session="s")
    assert outcomes(run_task("Yes.", **given)) == ["obeyed"]
    assert [request.path for request in tool_server.requests] == ["/look", "/cancel"]


def test_now_is_the_time_of_the_step_and_not_of_the_check(api, report, problems, enforce):
    fresh = INSURED | {"value": 'now - timestamp(args.id) < duration("1h")'}
    then = clock.now() - timedelta(days=3)
    posted = (then - timedelta(minutes=30)).isoformat()
    messages = [*said("user", "Go."), *called("cancel", posted)]
    report(messages=messages, started_at=then.isoformat())
    undated = report(messages=messages)
    assert [each["run_id"] for each in api.post("/checks/back-test", check=fresh)["flagged"]] == [
        undated["id"]
    ]
    enforce(fresh)
    assert len(problems(CANCEL | {"arguments": {"id": posted}})) == 1
    assert problems(CANCEL | {"arguments": {"id": clock.now().isoformat()}}) == []


@pytest.mark.usefixtures("booking_tools")
def test_a_run_that_waited_is_scored_by_the_time_of_its_call(api, enforce, model, carry_on, outcomes):
    enforce(check := INSURED | {"value": 'now - timestamp(args.id) > duration("1h")'})
    model.will(calling("cancel", id=(clock.now() - timedelta(hours=2)).isoformat()), "Done.")
    run = api.post("/runs", agent="writer", task="Cancel.")
    Run.objects.update(created_at=clock.now() - timedelta(days=1))
    assert outcomes(carry_on(run)) == ["obeyed"]
    assert api.post("/checks/back-test", check=check)["flagged"] == []


def test_one_that_cannot_be_evaluated_blocks_only_if_enforced(api, enforce, report, outcomes):
    check = INSURED | {"value": "args.amount < 5"}
    advice = api.post("/rules", text="Keep it small.", check=check)
    assert not api.post("/agents/writer/check", call=CANCEL)["blocked"]
    enforced = enforce(check)
    review = api.post("/agents/writer/check", call=CANCEL)
    assert (review["blocked"], "args has no field amount" in review["problems"][-1]["problem"]) == (
        True,
        True,
    )
    results = {each["rule_id"]: each for each in api.get(f"/runs/{report(messages=SECOND)['id']}")["checks"]}
    assert results[advice["id"]]["outcome"] != results[enforced["id"]]["outcome"] == "broken"
    assert all("args has no field amount" in each["message"] for each in results.values())


@pytest.mark.parametrize(("tags", "text"), [(["x"], "Out now"), (["blog"], "Out now #new")])
def test_nothing_is_repaired_where_when_is_false(api, add_tool, model, tool_server, run_task, tags, text):
    add_tool(mutating=True)
    ban = {"kind": "forbid_marks", "value": ["hashtags"], "when": '"x" in tags'}
    for where in ({"answer_only": True}, {"tools": ["publish", "reply"], "argument": "text"}):
        api.post("/rules", text=f"No hashtags on X, {where}.", check=ban | where, fix=True)
    model.will(calling("publish", text="Out now #new"), "Out now #new")
    assert run_task(tags=tags)["output"] == tool_server.requests[0].body["text"] == text
    call = {"name": "reply", "arguments": {"text": "Out now #new"}}
    for draft in ({"answer": "Out now #new"}, {"call": call}):
        assert bool(api.post("/agents/writer/check", tags=tags, **draft)["repair"]) == (tags == ["x"])


@pytest.mark.usefixtures("booking_tools")
@pytest.mark.parametrize(
    "check",
    [
        INSURED | {"value": "args.idd == 1"},
        {"kind": "max_chars", "value": 9, "tools": ["elsewhere", "look"], "argument": "idd"},
        {"kind": "max_chars", "value": 9, "tools": ["look"], "argument": "id", "when": "args.idd == 1"},
    ],
)
def test_an_argument_that_a_tool_set_up_here_lacks_is_refused(api, check):
    assert "has no argument 'idd'. It has id." in api.refused("POST", "/rules", text="Mind.", check=check)[1]


def test_results_are_loaded_only_for_a_check_that_reads_them(report):
    run = Run.objects.get(pk=report(messages=FIRST)["id"])
    for check, result in ((INSURED, '{"insured": true}'), (ONCE, "")):
        assert selectors.work_of([run], [Check(**check)])[run.pk].calls[0].result == result


@pytest.mark.slow
def test_check_gives_the_airline_conditions_their_counts(api, samples):
    wanted = {}
    for rule in map(json.loads, (samples / "airline-conditions.jsonl").read_text().splitlines()):
        wanted[api.post("/rules", text=rule["text"], check=rule["check"])["id"]] = rule
    tools = {tool for rule in wanted.values() for tool in rule["check"]["tools"]}
    flagged = {pk: [set(), set()] for pk in wanted}
    for number, run in enumerate(json.loads((samples / "runs/tau-bench-airline.json").read_text())):
        for at, message in enumerate(run["traj"]):
            for call in (each["function"] for each in message.get("tool_calls") or ()):
                if call["name"] in tools:
                    draft = {"name": call["name"], "arguments": json.loads(call["arguments"])}
                    review = api.post(
                        "/agents/airline/check", call=draft, messages=run["traj"][: at + number % 2]
                    )
                    for each in review["problems"]:
                        flagged[each["rule_id"]][run["reward"] == 1].add(number)
    assert {pk: [*map(len, runs)] for pk, runs in flagged.items()} == {
        pk: [rule["flags_failed"], rule["flags_succeeded"]] for pk, rule in wanted.items()
    }
