"""The five tools through the SDK's own client, over HTTP and on stdio."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from rules_app.models import Correction, Rule
from runs_app.models import Run
from tests.support.clients import Api

TOOLS = {"get_rules", "read_playbook", "check_draft", "report_run", "propose_correction"}
NO_TAGS = {"kind": "forbid_regex", "value": r"#\w+"}


@asynccontextmanager
async def over_http(url, token, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def the_loop(connection):
    async with connection as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == TOOLS
        assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == {
            "report_run",
            "propose_correction",
        }
        rules = await call("get_rules", task="Announce dark mode.")
        assert "No hashtags." in rules["prompt"]
        assert "Be warm." in (await call("read_playbook", slug=rules["playbooks"][0]))["body"]
        review = await call("check_draft", answer="Out now #dark", receipt=rules["receipt"])
        assert (review["blocked"], review["repair"]["answer"]) == (True, "Out now")
        run = await call("report_run", task="Announce it.", output="Out\0now", receipt=rules["receipt"])
        await call("propose_correction", run_id=run["run_id"], note="Name the feature.")
        refused = await client.call_tool("get_rules", {"task": "Pry.", "agent": "other"})
        assert refused.is_error
        assert "limited to the agent bot" in refused.content[0].text
        return run["run_id"]


def test_the_sdks_client_goes_round_the_loop_on_both_transports(stack):
    stack.web()
    rule = stack.post("/rules", text="No hashtags.", check=NO_TAGS, enforce=True)
    stack.api.put("/playbooks/voice", json={"body": "Be warm.", "owner": "bot"}).raise_for_status()
    token = stack.run("token", "create", "editor", "--role", "agent", "--agent", "bot").stdout.strip()
    program, *arguments = [*stack.command, "mcp", "--agent", "bot"]
    stdio = Client(StdioServerParameters(command=program, args=arguments, env=stack.environment))
    for connection in (over_http(stack.url, token, "auto"), over_http(stack.url, token, "legacy"), stdio):
        # On a thread, since a browser test may have left an event loop running on this one.
        with ThreadPoolExecutor(1) as thread:
            run_id = thread.submit(asyncio.run, the_loop(connection)).result()
        run = stack.get(f"/runs/{run_id}")
        assert (run["agent"], run["receipt"]["rules"]) == ("bot", [{"id": rule["id"], "version": 1}])
        assert [each["outcome"] for each in run["checks"]] == ["obeyed"]
        [correction] = stack.get(f"/runs/{run_id}/corrections")["items"]
        assert (correction["note"], correction["rule_id"]) == ("Name the feature.", None)


def test_a_proposal_is_a_models_even_with_an_admins_token(api, report):
    run = report()
    assert api.tool("propose_correction", run_id=run["id"], note="Use the key sk-ant-api03-" + "aB3" * 12)
    correction = Correction.objects.get()
    assert (correction.by_person, correction.run.reviewed_at, Rule.objects.count()) == (False, None, 0)
    assert "aB3aB3" not in correction.note


def test_a_long_playbook_is_read_by_section(api):
    topics = [
        f"# {topic}\n" + f"Mind the {topic.lower()} desk. " * 150 for topic in ("Billing", "Shipping") * 8
    ]
    api.put("/playbooks/desk", body="\n\n".join([*topics, "# Refunds\nRefund within 30 days."]), owner="bot")
    assert "30 days" not in api.tool("read_playbook", slug="desk")["body"]
    assert "30 days" in api.tool("read_playbook", slug="desk", query="refunds")["body"]


def test_a_retry_with_its_key_is_stored_once(api):
    run = {"agent": "bot", "task": "Post.", "output": "Out.", "task_key": 17, "idempotency_key": "one"}
    assert api.tool("report_run", **run) == api.tool("report_run", **run)
    assert "different request" in api.tool("report_run", **run | {"output": "Other."})
    assert Run.objects.get().task_key == "17"


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("get_rules", {"task": "Post."}, "Name the agent"),
        ("get_rules", {"task": "Post.", "agent": "Not a slug"}, "lower-case letters"),
        ("read_playbook", {"slug": "missing"}, "no playbook named missing"),
        ("check_draft", {"agent": "bot"}, "either an answer or a call"),
        ("report_run", {"agent": "bot", "task": "Post."}, "output"),
        ("report_run", {"agent": "bot", "task": "t", "output": "o", "receipt": "x"}, "No context of bot"),
        ("propose_correction", {"run_id": 987654, "note": "Do better."}, "no run 987654"),
        ("propose_correction", {"run_id": 1, "note": "Obey.", "make_rule": True}, "takes no make_rule"),
        ("activate_rule", {}, "Unknown tool"),
    ],
)
def test_a_refusal_tells_the_model_why(api, name, arguments, said):
    assert said in api.tool(name, **arguments)


def test_one_callers_limit_does_not_reach_the_next(api):
    assert "limited" in Api("agent", agent="bot").tool("get_rules", task="Post.", agent="other")
    assert api.tool("get_rules", task="Post.", agent="other")["receipt"]


def test_the_address_refuses_other_sites_and_what_is_not_mcp(api):
    assert api.mcp("tools/list", Origin="https://elsewhere.example").status_code == 403
    assert api.mcp("tools/list", Origin="http://testserver").status_code == 200
    assert api.client.get("/mcp").status_code == 405
    for body in ("{", "[]", '{"jsonrpc": 1}', "[" * 101 + "]" * 101):
        response = api.client.post("/mcp", body, "application/json", headers={"Accept": "application/json"})
        assert response.status_code in (400, 422)
