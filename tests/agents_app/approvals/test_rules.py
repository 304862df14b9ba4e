"""A rule that sends a call to a reviewer, for an agent that runs here and for one that runs elsewhere."""

import json
from datetime import timedelta

import pytest
from django.apps import apps

from agents_app.approvals import outside
from agents_app.approvals.services import expire_overdue
from agents_app.models import Hold
from tests.support.clients import Api
from tests.support.servers import calling
from tests.support.threads import together
from thrice.core import clock
from thrice.core.redaction import original
from thrice.ops import retention

SHORT = {"kind": "condition", "tools": ["publish"], "value": "size(args.text) < 6", "review": True}
CALL = {"name": "publish", "arguments": {"text": "Ottoline owes 900"}}
ASKED = [{"role": "user", "content": "Tell everyone about Ottoline."}]


@pytest.fixture
def rule(api):
    return api.post("/rules", text="A long post needs a second pair of eyes.", check=SHORT, enforce=True)


@pytest.fixture
def ask(db, rule):
    bot = Api("agent", "writer")
    return lambda **fields: bot.post("/agents/writer/check", **{"call": CALL, "session": "chat-1"} | fields)


def sent(result="Posted."):
    function = {"name": "publish", "arguments": json.dumps(CALL["arguments"])}
    return [
        {"role": "assistant", "tool_calls": [{"id": "c1", "function": function}]},
        {"role": "tool", "tool_call_id": "c1", "content": result},
    ]


def verdict(run):
    return run["status"], run["checks"][0]["outcome"]


@pytest.mark.parametrize("mutating", [True, False])
def test_an_approved_call_is_sent_and_breaks_nothing(
    api, pages, rule, add_tool, tool_server, model, run_task, hold_of, carry_on, mutating
):
    add_tool(mutating=mutating, needs_approval=mutating)
    model.will(calling("publish", text="A long post"), "Posted.")
    run = run_task()
    hold = hold_of(run)
    assert (hold["kind"], hold["objections"][0]["rule_id"], tool_server.requests) == ("rule", rule["id"], [])
    assert "second pair of eyes" in pages.read(f"/inbox?item=hold-{hold['id']}")
    api.post(f"/holds/{hold['id']}/approve")
    assert (verdict(carry_on(run)), len(tool_server.requests)) == (("succeeded", "approved"), 1)
    record = api.get(f"/rules/{rule['id']}/obedience")
    assert (record["approved"], record["broken"], record["stopped"]) == (1, 0, 0)


def test_a_rejected_call_tells_the_agent(
    api, rule, add_tool, tool_server, model, run_task, hold_of, carry_on
):
    add_tool()
    model.will(calling("publish", text="A long post"), "I may not.")
    run = run_task()
    api.post(f"/holds/{hold_of(run)['id']}/reject", reason="Not today.")
    assert (verdict(carry_on(run)), tool_server.requests) == (("succeeded", "stopped"), [])
    assert model.requests[1].last.endswith("A reviewer rejected it. Their reason: Not today.")


def test_an_approval_covers_only_the_rules_that_were_shown(
    api, rule, add_tool, tool_server, model, run_task, hold_of, carry_on
):
    add_tool(mutating=True)
    model.will(calling("publish", text="A long post"), "Posted.")
    run = run_task()
    api.post("/rules", text="Be briefer.", check=SHORT | {"value": "size(args.text) < 3"}, enforce=True)
    for shown in (1, 2):
        hold = hold_of(run)
        assert (len(hold["objections"]), tool_server.requests) == (shown, [])
        api.post(f"/holds/{hold['id']}/approve", arguments={"text": "An edited post"})
        run = carry_on(run)
    assert (run["status"], tool_server.requests[0].body) == ("succeeded", {"text": "An edited post"})


def test_a_call_that_another_rule_stops_is_not_sent_to_a_reviewer(api, ask):
    api.post("/rules", text="Never post.", check={"kind": "tool_never", "value": "publish"}, enforce=True)
    answer = ask()
    assert (answer["blocked"], answer["hold"], Hold.objects.count()) == (True, None, 0)


def test_only_a_check_of_calls_can_send_one(api):
    check = {"kind": "ends_with", "value": "Bye", "review": True}
    assert "looks at none" in api.refused("POST", "/rules", text="Say bye.", check=check)[1]


def test_an_outside_agent_asks_again_and_one_approval_lets_one_call_through(api, pages, ask, report):
    first = ask(messages=ASKED)
    hold = first["hold"]
    assert (first["blocked"], hold["state"], "waits for a reviewer" in first["message"]) == (
        True,
        "waiting",
        True,
    )
    assert api.tool("check_draft", agent="writer", call=CALL, session="chat-1")["hold"]["id"] == hold["id"]
    assert verdict(report(messages=sent(first["message"]), session="chat-1", score=1)) == (
        "succeeded",
        "stopped",
    )
    page = pages.read(f"/inbox?item=hold-{hold['id']}")
    assert "Ottoline owes 900" in page
    assert "Tell everyone about Ottoline." in page
    pages.submit(f"/inbox/items/hold-{hold['id']}/decide", action="approve", note="Go on.")
    for other in ({"session": "chat-2"}, {"call": CALL | {"arguments": {"text": "Something else"}}}):
        assert ask(**other)["hold"]["state"] == "waiting"
    assert not Api("viewer").post("/agents/writer/check", call=CALL, session="chat-1")["hold"]
    assert Api("agent", "other").refused("POST", "/agents/writer/check", call=CALL)[0] == 403
    through, again = ask(), ask()
    assert (through["ok"], through["blocked"], through["hold"]["note"]) == (True, False, "Go on.")
    assert (again["blocked"], again["hold"]["state"]) == (True, "waiting")
    assert not ask(call=None, answer="Posted.", earlier_calls=[CALL])["blocked"]
    assert ask(call=None, answer="Posted.", earlier_calls=[CALL], session="chat-2")["blocked"]
    runs = [
        report(task, messages=sent(), output=task, session="chat-1", score=1) for task in ("Now.", "Again.")
    ]
    assert [*map(verdict, runs)] == [("succeeded", "approved"), ("failed", "broken")]


def test_a_rejection_stands_and_can_be_undone_unlike_a_used_approval(api, ask):
    key = f"hold-{ask()['hold']['id']}"
    rejected = api.post(f"/inbox/items/{key}/decide", action="reject", note="Too personal.")
    assert [ask()["message"].endswith("Their reason: Too personal.") for _ in range(2)] == [True, True]
    api.post(f"/inbox/decisions/{rejected['id']}/undo")
    assert "cannot be edited" in api.refused("POST", f"/holds/{key[5:]}/approve", arguments={"text": "Hi"})[1]
    approved = api.post(f"/inbox/items/{key}/decide", action="approve")
    assert not ask()["blocked"]
    assert "cannot be undone" in api.refused("POST", f"/inbox/decisions/{approved['id']}/undo")[1]


@pytest.mark.django_db(transaction=True)
def test_of_several_askers_at_once_one_gets_the_approval(api, rule):
    bots = [(Api("agent", "writer"),) for _ in range(4)]

    def ask(bot):
        return bot.post("/agents/writer/check", call=CALL)

    [held] = {answer["hold"]["id"] for answer in together(ask, bots)}
    api.post(f"/holds/{held}/approve")
    assert sorted(answer["blocked"] for answer in together(ask, bots)) == [False, True, True, True]


def test_holds_are_bounded_and_run_out(api, ask, monkeypatch):
    monkeypatch.setattr(outside, "MOST_WAITING", 2)
    approved, waiting = (ask(session=name)["hold"]["id"] for name in "ab")
    refused = ask(session="c")
    assert (refused["blocked"], refused["hold"], "too many" in refused["message"]) == (True, None, True)
    api.post(f"/holds/{approved}/approve")
    Hold.objects.update(expires_at=clock.now() - timedelta(days=9))
    expire_overdue()
    assert Hold.objects.get(pk=waiting).state == "expired"
    assert ask(session="a")["blocked"]
    retention.sweep()
    assert Hold.objects.exclude(conversation=None).count() == 1
    api.put("/retention", days=7)
    retention.sweep()
    assert Hold.objects.count() == 1


@pytest.mark.parametrize("session", ["chat-1", ""])
def test_erasing_the_run_erases_its_hold(api, ask, report, session):
    told = ask(session=session, messages=ASKED)["message"]
    run = report(messages=ASKED + sent(told), session=session)
    api.post(f"/runs/{run['id']}/erase")
    assert "Ottoline" not in str(original([list(each._base_manager.values()) for each in apps.get_models()]))
    assert api.items("/holds") == []
