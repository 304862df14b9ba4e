import re

import pytest

from tests.support.clients import Api, Pages

FORM = {
    "provider": "loopback",
    "max_attempts": 3,
    "self_evaluation": "fallback",
    "reflection": "on",
    "rule_budget": 4000,
    "max_examples": 2,
    "memory_size": 3,
    "memory_days": 30,
    "evaluator_threshold": 1,
    "max_steps": 50,
}


def test_self_evaluation_is_off_over_the_api_and_on_in_the_form(pages, agent):
    assert (agent["self_evaluation"], agent["planning"], agent["max_attempts"]) == ("never", False, 3)
    assert re.search(r'value="fallback"\s+selected', pages.read("/new/agent"))


def test_an_admin_creates_and_edits_an_agent_on_its_page(api, pages, add_tool):
    add_tool()
    api.put("/playbooks/voice", body="Be brief.")
    pages.submit("/new/agent", slug="poster", playbooks=["voice"], tools=["publish"], temperature=0.2, **FORM)
    saved = api.get("/agents/poster")
    assert (saved["playbooks"], saved["tools"], saved["temperature"]) == (["voice"], ["publish"], 0.2)
    assert "Be brief." in pages.read("/agents/poster")
    assert re.search(r'value="publish"[^>]*checked', pages.read("/agents/poster/edit"))
    pages.submit("/agents/poster/edit", budget_tokens=900, **FORM)
    saved = api.get("/agents/poster")
    assert (saved["tools"], saved["temperature"], saved["budget_tokens"]) == ([], None, 900)
    assert "900" in pages.read("/people/audit")


def test_a_refused_form_keeps_what_was_typed(pages, agent):
    response = pages.submit("/new/agent", slug="writer", instructions="A long text.", **FORM)
    assert (response.status_code, "A long text." in response.text) == (409, True)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"slug": "Two Words"}, "slug"),
        ({"provider": "nobody"}, "nobody"),
        ({"tools": ["missing"]}, "missing"),
        ({"playbooks": ["missing"]}, "missing"),
        ({"max_attempts": 0}, "max_attempts"),
        ({"budget_steps": 0}, "budget_steps"),
        ({"model_settings": {"stream": True}}, "stream"),
        ({"evaluator_url": "file:///scores"}, "http://"),
        ({"evaluator_secret_env": "DATABASE_URL"}, "THRICE_KEY_"),
        ({"webhook_url": "http://127.0.0.1/hook"}, "always signed"),
    ],
)
def test_a_bad_set_up_is_refused_whole(api, provider, fields, said):
    status, detail = api.refused("POST", "/agents", **{"slug": "poster", "provider": "loopback", **fields})
    assert (status, said in detail, api.items("/agents")) == (422, True, [])


def test_null_puts_a_setting_back_to_its_default(api, add_tool):
    add_tool()
    api.patch("/agents/writer", max_attempts=5, temperature=1)
    changed = api.patch("/agents/writer", max_attempts=None, tools=None)
    assert (changed["max_attempts"], changed["tools"], changed["temperature"]) == (3, [], 1)


@pytest.mark.parametrize("role", ["reviewer", "operator"])
def test_only_an_admin_sets_things_up(agent, role):
    api, pages = Api(role), Pages(role)
    for method, path in [("PATCH", "/agents/writer"), ("PUT", "/playbooks/a"), ("POST", "/tools")]:
        assert api.refused(method, path)[0] == 403
    for path in ("/agents/writer/edit", "/new/playbook", "/new/tool", "/new/tool/mcp"):
        assert pages.submit(path).status_code == 403
    assert "/agents/writer/edit" not in pages.read("/agents/writer")


def test_the_context_is_what_a_run_reads_stable_part_first(api, model, run_task):
    api.put("/playbooks/a-launches", body="Name the date.", tags=["launch"])
    api.put("/playbooks/refunds", body="Ask for the order.", tags=["refund"])
    api.put("/playbooks/voice", body="Be brief.")
    api.put("/playbooks/unread", body="Shout.")
    api.patch("/agents/writer", playbooks=["a-launches", "refunds", "voice"])
    rule = api.post("/rules", text="Never use hashtags.")
    context = Api("agent").get("/agents/writer/context?tags=Launch,other")
    parts = ["You write posts.", "Be brief.", "Name the date.", "Never use hashtags."]
    assert sorted(parts, key=context["prompt"].index) == parts
    assert not re.search("Shout|the order", context["prompt"])
    assert ([given["id"] for given in context["rules"]], context["omitted"]) == ([rule["id"]], [])
    run = run_task(tags=["launch"])
    assert model.requests[0].system == context["prompt"]
    assert run["receipt"]["playbooks"] == context["playbooks"]


def test_an_agent_that_runs_elsewhere_gets_its_rules_with_no_set_up(api):
    api.post("/rules", text="Never use hashtags.", agent="outside")
    assert "Never use hashtags." in api.get("/agents/outside/context")["prompt"]
    assert api.get("/agents/another/context")["prompt"] == ""


@pytest.mark.parametrize("field", ["temperature", "evaluator_threshold"])
@pytest.mark.parametrize("value", ["nan", "inf"])
def test_a_number_must_be_finite(api, agent, field, value):
    refusal = api.refused("PATCH", "/agents/writer", **{field: value})
    assert refusal == (422, f"{field}: Input should be a finite number")


@pytest.mark.parametrize(("field", "value"), [("id", 7), ("slug", "other"), ("paused", True)])
def test_a_change_cannot_reach_a_column_that_is_no_setting(api, agent, field, value):
    refusal = api.refused("PATCH", "/agents/writer", **{field: value})
    assert refusal == (422, f"{field}: Extra inputs are not permitted")
