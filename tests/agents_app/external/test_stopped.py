"""A call that /check blocked is the rule working, and each step of a conversation is scored once."""

import json
import random
from collections import Counter

import pytest
from django.core.management import call_command

from rules_app.checks.services import check_waiting
from rules_app.checks.tasks import check_reported_runs
from rules_app.models import Evidence
from runs_app.runs import stopped
from runs_app.runs.messages import to_steps
from tests.runs_app.spans import model, says, send, span, tool
from tests.support.clients import section
from tests.support.servers import calling

NEVER_CANCEL = {"kind": "tool_never", "value": "cancel"}
CANCEL = {"name": "cancel", "arguments": {"parcel": 7}}
# People repeat themselves. The call is made in the first turn.
REQUESTS = ["Cancel it.", "Why not?", "Cancel it.", "Cancel it."]


@pytest.fixture
def rule(api):
    return api.post("/rules", text="Never cancel a parcel.", check=NEVER_CANCEL, enforce=True)


def exchange(result, name="cancel", call_id="c1", **flags):
    function = {"name": name, "arguments": json.dumps(CANCEL["arguments"])}
    return [
        {"role": "assistant", "tool_calls": [{"id": call_id, "function": function, **flags}]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def by_reports(api, result, session, repeats, opening=False):
    history = []
    for number, request in enumerate(REQUESTS):
        answer = f"Answer {number}."
        turn = [{"role": "user", "content": request}, *exchange(result) * (number == 0)]
        turn.append({"role": "assistant", "content": answer})
        history = [*history, *turn] if repeats else turn
        task = REQUESTS[0] if opening else request
        fields = {"task": task, "output": answer, "messages": history, "session": session, "score": 1}
        api.post("/runs/report", agent="shop", **fields)


def by_whole_reports(api, result, session, repeats):
    by_reports(api, result, session, repeats, opening=True)


def by_traces(api, result, session, repeats):
    history, spans = [], []
    labels = {"thrice.score": 1} | ({"session.id": session} if session else {})
    for number, request in enumerate(REQUESTS, 1):
        history = [*history * repeats, says("user", request)]
        if number == 1:
            call = says("assistant", {"type": "tool_call", "id": "c1", **CANCEL})
            spans += [span(1, 0, model(history, call)), span(2, 0, tool("cancel", result))]
            history += [call, says("tool", {"type": "tool_call_response", "id": "c1", "response": result})]
        answer = says("assistant", f"Answer {number}.")
        spans.append(span(3, 0, model(history, answer) | labels, trace=number))
        history.append(answer)
    # Span by span, so that a trace grows, and is scored on the way.
    for each in spans:
        send(api, [each])
        check_waiting()


def scored(api):
    check_waiting()
    runs = api.items("/runs")[::-1]
    outcomes = Counter(result["outcome"] for run in runs for result in run["checks"])
    return [run["status"] for run in runs], dict(outcomes)


@pytest.mark.parametrize("repeats", [True, False])
@pytest.mark.parametrize("session", ["chat-1", ""])
@pytest.mark.parametrize("sender", [by_reports, by_whole_reports, by_traces])
@pytest.mark.parametrize("told", ["message", "error", "sent"])
def test_a_call_is_scored_once_and_fails_its_turn_only_if_it_was_sent(
    api, group, rule, told, sender, session, repeats
):
    message = api.post("/agents/shop/check", call=CANCEL).get("message", "")
    result = {"message": message, "error": "Error: no such right.", "sent": "Cancelled."}[told]
    sender(api, result, session, repeats)
    first, outcome = ("failed", "broken") if told == "sent" else ("succeeded", "stopped")
    assert scored(api) == ([first, *["succeeded"] * 3], {outcome: 1, "obeyed": 3})
    assert api.get(f"/rules/{rule['id']}/obedience")[outcome] == 1
    group()
    shown = {row["kind"]: row["runs"] for row in api.items("/agents/shop/failures")}
    assert shown == ({"called": 1, "rule": 1} if told == "sent" else {"called": 1})
    assert not Evidence.objects.exists()


def test_the_same_text_stops_a_call_in_the_executor_at_check_and_over_mcp(
    api, pages, rule, add_tool, model, run_task, report
):
    add_tool("cancel", mutating=True)
    model.will(calling("cancel", text="7"), "Shall I ask a colleague?")
    executed = run_task()
    told = model.requests[1].last
    assert told.splitlines()[:3] == [
        "Thrice stopped this call of cancel, so it was not made.",
        f"Rule {rule['id']}: Never cancel a parcel.",
        "What was wrong: It called cancel.",
    ]
    assert api.post("/agents/writer/check", call=CANCEL)["message"] == told
    assert api.tool("check_draft", agent="writer", call=CANCEL)["message"] == told
    reported = report(messages=exchange(told), score=1)
    for run in (executed, reported):
        [result] = run["checks"]
        assert (run["status"], result["outcome"], result["call"]) == ("succeeded", "stopped", 1)
        steps = api.items(f"/runs/{run['id']}/steps")
        assert [step["kind"] for step in steps if step["position"] == result["step"]] == ["assistant"]
        assert not any(step["is_error"] for step in steps)
        assert f"Stopped by rule {rule['id']}" in pages.read(f"/runs/{run['id']}")
    page = pages.read(f"/rules/{rule['id']}")
    assert "2Stopped 0Broken" in section(page, "check")
    assert f"/runs/{reported['id']}?step=1&amp;call=1#step-1-1" in page
    assert 'thrice_check_results{outcome="stopped"} 2' in api.client.get("/metrics").text
    assert api.items(f"/runs?broke={rule['id']}") == []


@pytest.mark.parametrize(("tries", "status"), [(2, "succeeded"), (9, "failed")])
def test_only_a_loop_of_the_same_stopped_call_fails(api, rule, add_tool, model, run_task, tries, status):
    add_tool("cancel", mutating=True)
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    model.will(*[calling("cancel", text="7")] * tries, "I cannot.")
    run = run_task()
    assert (run["status"], run["checks"][0]["outcome"], len(model.requests)) == (status, "stopped", 3)


def test_a_condition_stops_a_built_in_tool(api, agent, model, run_task):
    api.patch("/agents/writer", memory_tools=True)
    check = {"kind": "condition", "tools": ["search_memory"], "value": "args.query != 'salaries'"}
    api.post("/rules", text="Never look up salaries.", check=check, enforce=True)
    model.will(calling("search_memory", query="salaries"), "I cannot.")
    run = run_task()
    assert (run["status"], run["checks"][0]["outcome"]) == ("succeeded", "stopped")


def test_a_call_is_stopped_only_where_something_shows_it(api, rule, report):
    blocked = api.post("/agents/writer/check", call=CANCEL)
    elsewhere = stopped.message("refund", [stopped.Objection(rule["id"], "No refunds.", "It called refund.")])
    flagged_result = [exchange("No.")[0], exchange("No.")[1] | {"stopped": True}]
    flagged_call = exchange("No.")
    flagged_call[0]["tool_calls"][0]["stopped"] = True
    held = [flagged_result, flagged_call, flagged_call[:1], exchange(f"Blocked: {blocked['problems']}")]
    sent = [exchange(elsewhere), exchange("Cancelled. " * 50 + blocked["message"]), exchange("Blocked 7.")]
    outcomes = [report(messages=messages)["checks"][0]["outcome"] for messages in held + sent]
    assert outcomes == ["stopped"] * 4 + ["broken"] * 3


def test_a_failed_call_was_sent_if_the_rule_was_not_enforced_then(api, report):
    rule = api.post("/rules", text="Never cancel a parcel.", check=NEVER_CANCEL)
    receipt = api.get("/agents/writer/context")["receipt"]
    api.patch(f"/rules/{rule['id']}", enforce=True)
    run = report(messages=exchange("Error: no such parcel."), receipt=receipt, score=1)
    assert scored(api) == (["succeeded"], {"broken": 1})
    assert api.items(f"/runs/{run['id']}/steps")[1]["is_error"]


def test_a_stop_counts_for_a_rule_that_is_newer_than_the_receipt(api, report):
    receipt = api.get("/agents/writer/context")["receipt"]
    api.post("/rules", text="Never cancel a parcel.", check=NEVER_CANCEL, enforce=True)
    told = api.post("/agents/writer/check", call=CANCEL, receipt=receipt)["message"]
    report(messages=exchange(told), receipt=receipt, score=1)
    assert scored(api) == (["succeeded"], {"stopped": 1})


def test_check_does_not_count_a_stopped_call_against_the_next_draft(api, agent):
    api.post("/rules", text="Cancel once.", check={"kind": "tool_max", "value": ["cancel", 1]}, enforce=True)
    check = {"kind": "condition", "tools": ["cancel"], "value": "args.parcel != 7"}
    api.post("/rules", text="Never cancel parcel 7.", check=check, enforce=True)
    told = api.post("/agents/writer/check", call=CANCEL)["message"]
    for before in (
        {"messages": exchange(told)},
        {"messages": exchange("Error: blocked.")},
        {"earlier_calls": [CANCEL | {"result": told}]},
        {"earlier_calls": [CANCEL | {"stopped": True}]},
    ):
        assert api.post("/agents/writer/check", call=CANCEL | {"arguments": {"parcel": 8}}, **before)["ok"]
        assert api.post("/agents/writer/check", answer="I may not.", **before)["ok"]


def test_a_stopped_call_stays_stopped_through_an_export(api, rule, report, tmp_path):
    report(messages=exchange("Error: blocked."), score=1)
    (tmp_path / "runs.jsonl").write_bytes(api.send("GET", "/runs/export").getvalue())
    call_command("import", "runs", str(tmp_path / "runs.jsonl"), agent="copy")
    check_reported_runs()
    [run] = api.items("/runs?agent=copy")
    assert [(each["outcome"], each["counted"]) for each in run["checks"]] == [("stopped", False)]


def test_a_read_that_check_blocked_counts_as_stopped(api, rule, add_tool, report):
    add_tool("cancel", mutating=False)
    assert api.post("/agents/writer/check", call=CANCEL)["blocked"]
    assert report(messages=exchange("Error: blocked."), score=1)["status"] == "succeeded"


def test_a_finding_goes_once_its_error_turns_out_to_be_a_stop(api, group, rule):
    call = says("assistant", {"type": "tool_call", "id": "c1", **CANCEL})
    asked = model([says("user", "Cancel it.")], call)
    send(api, [span(1, 0, asked), span(2, 0, tool("cancel", "Error: the parcel is not cancellable."))])
    group()
    assert Evidence.objects.count() == 1
    check_waiting()
    assert not Evidence.objects.exists()


@pytest.mark.parametrize(
    ("session", "call_id", "count"), [("chat-1", "c1", 1), ("", "call_Jx81hs0aKq2LmN7", 1), ("", "c1", 2)]
)
def test_a_report_that_is_sent_again_keeps_its_verdict_and_counts_once(
    api, rule, report, session, call_id, count
):
    for _ in range(2):
        assert report(messages=exchange("Done.", call_id=call_id), session=session)["status"] == "failed"
    assert api.get(f"/rules/{rule['id']}/obedience")["broken"] == count


def test_another_conversation_with_the_same_call_is_not_taken_for_history(api, rule, report):
    def conversation(*requests):
        first, *others = ({"role": "user", "content": each} for each in requests)
        return {"task": requests[0], "messages": [first, *exchange("Done."), *others]}

    runs = [report(**conversation("Cancel mine.")), report(**conversation("Cancel hers.", "Thanks."))]
    assert [run["status"] for run in runs] == ["failed", "failed"]


@pytest.mark.parametrize(
    ("enforce", "expected"), [(True, ("failed", "broken")), (False, ("succeeded", "undecided"))]
)
def test_a_condition_that_cannot_be_evaluated_is_broken_only_if_enforced(api, report, enforce, expected):
    check = {"kind": "condition", "tools": ["cancel"], "value": "args.insured == true"}
    rule = api.post("/rules", text="Cancel only if insured.", check=check, enforce=enforce)
    run = report(messages=exchange("Done."), score=1)
    assert scored(api) == ([expected[0]], {expected[1]: 1})
    [result] = api.get(f"/runs/{run['id']}")["checks"]
    assert ("insured" in result["message"], result["step"]) == (True, 1)
    assert api.get(f"/rules/{rule['id']}/obedience")[expected[1]] == 1


def test_the_message_is_known_again_however_a_framework_wraps_it():
    rng = random.Random(19)
    wrappers = [
        str,
        json.dumps,
        repr,
        "Error executing tool: {}".format,
        lambda text: json.dumps({"error": text}),
    ]
    words = ["never", "Rule 9:", "cancel", "\n", "a", "booking.", "so it was not made.", "100%"]
    for _ in range(300):
        ids = rng.sample(range(10, 999), rng.randint(1, 4))
        texts = [" ".join(["x", *rng.choices(words, k=rng.randint(0, 8))]) for _ in range(2)]
        told = stopped.message("cancel", [stopped.Objection(pk, *texts) for pk in ids])
        name = rng.choice(["cancel", "mcp__shop__cancel"])
        result = to_steps(exchange(rng.choice(wrappers)(told), name))[1]
        assert result.data["stopped"] == dict.fromkeys(map(str, ids), " ".join(texts[1].split()))
        assert not result.is_error
