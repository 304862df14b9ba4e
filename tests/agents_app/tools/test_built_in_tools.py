"""Tools that Thrice answers itself, and runs that may change nothing."""

import pytest
from django.db import OperationalError

from agents_app.executor.journal import Journal
from agents_app.models import Execution
from agents_app.tools import built_in
from tests.support.servers import calling
from thrice.core import audit
from thrice.core.errors import Invalid
from thrice.core.roles import SYSTEM

TEXT = {"properties": {"text": {"type": "string"}}, "required": ["text"]}


def jotted():
    return [entry.details["status"] for entry in audit.entries().filter(action__endswith="jotted")]


def offered(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", [])]


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    def jot(agent, run, given):
        audit.record(SYSTEM, "jotted", "workspace", status=given["text"])
        if given["text"] == "bad":
            raise Invalid("That is no note.")
        return "Noted."

    monkeypatch.setattr(built_in, "_registered", {})
    built_in.register(built_in.BuiltIn("jot", "Jot.", TEXT, jot, lambda agent, run: True, writes=True))
    built_in.register(built_in.BuiltIn("peek", "Peek.", {}, lambda *_: "Seen.", lambda agent, run: True))
    built_in.register(built_in.BuiltIn("other", "Other.", {}, lambda *_: "", lambda agent, run: False))


def test_it_is_offered_checked_and_answered_and_a_refusal_undoes_its_writes(model, run_task):
    model.will(calling("jot"), calling("jot", text="bad"), calling("other"), calling("jot", text="good"))
    run_task()
    assert offered(model.requests[0]) == ["jot", "peek"]
    told = [request.last for request in model.requests[1:]]
    assert "arguments are invalid" in told[0]
    assert told[1] == "Error: That is no note."
    assert "no tool named 'other'" in told[2]
    assert (told[3], jotted()) == ("Noted.", ["good"])


def test_a_write_is_lost_together_with_its_step(model, run_task, monkeypatch):
    add = Journal.add

    def failing(journal, kind, *rest, **fields):
        if kind == "tool":
            raise OperationalError
        return add(journal, kind, *rest, **fields)

    monkeypatch.setattr(Journal, "add", failing)
    model.will(calling("jot", text="good"))
    with pytest.raises(OperationalError):
        run_task()
    assert jotted() == []


def test_an_agents_own_tool_hides_a_built_in_one(add_tool, tool_server, model, run_task):
    add_tool("jot")
    model.will(calling("jot", text="good"))
    run_task()
    assert (offered(model.requests[0]), len(tool_server.requests), jotted()) == (["jot", "peek"], 1, [])


def test_a_read_only_run_is_neither_offered_nor_allowed_a_change(api, add_tool, tool_server, model, carry_on):
    add_tool("publish", mutating=True)
    add_tool("look")
    run = api.post("/runs", agent="writer", task="Look.")
    Execution.objects.update(read_only=True)
    model.will(calling("publish", text="a"), calling("jot", text="a"), calling("peek"))
    carry_on(run)
    assert offered(model.requests[0]) == ["look", "peek"]
    assert ["read-only run" in request.last for request in model.requests[1:]] == [True, True, False]
    assert (tool_server.requests, jotted()) == ([], [])


def test_a_trial_writes_nothing(api, agent, model, finish):
    rule = api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 9})
    model.default = lambda request: "Done." if "stand-in" in request.last else calling("jot", text="a")
    finish(api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=["Write."]))
    assert any("stand-in" in request.last for request in model.requests)
    assert jotted() == []
