"""Trials of a playbook edit and of another model, audits, and the prune candidates that come of them."""

import pytest

from tests.support.clients import Api, Pages
from tests.support.servers import ModelServer

TASKS = [f"Write about feature {number}." for number in range(20)]


@pytest.fixture
def ban(api, agent):
    return lambda word: api.post(
        "/rules", text=f"Avoid {word}.", check={"kind": "forbid_words", "value": [word]}
    )


@pytest.fixture
def pruned(api):
    return lambda: {each["rule"]["id"]: each["reasons"][0]["name"] for each in api.items("/prune")}


@pytest.mark.parametrize("entry_point", ["api", "page"])
def test_a_playbook_edit_is_tried_before_it_goes_live(api, pages, model, ban, finish, entry_point):
    ban("cheap")
    api.put("/playbooks/voice", body="Sell hard.\nAlways.")
    api.patch("/agents/writer", playbooks=["voice"])
    model.default = lambda request: "It is cheap." if "Sell hard." in request.system else "It is good."
    about = {"agent": "writer", "playbook": "voice", "body": "Be modest.", "tasks": TASKS[:5]}
    assert Api("reviewer").refused("POST", "/trials", **about)[0] == 403
    if entry_point == "api":
        api.post("/trials", **about)
    else:
        path = "/trials/new?playbook=voice"
        assert "nothing to try" in pages.submit(path, body="Sell hard.\r\nAlways.").text
        pages.submit(path, body="Be modest.", tasks="\r\n".join(TASKS[:5]), start="1")
    [trial] = api.items("/trials")
    assert (finish(trial)["verdict"], api.get("/playbooks/voice")["version"]) == ("helps", 1)
    assert "Be modest." in pages.read(f"/playbooks/voice/edit?trial={trial['id']}")


@pytest.mark.parametrize("entry_point", ["api", "page"])
def test_another_model_is_tried_before_it_goes_live(api, pages, model, ban, finish, entry_point):
    ban("cheap")
    with ModelServer() as other:
        other.default = "It is cheap."
        api.post("/providers", name="other", kind="openai", base_url=other.url, model="small")
        if entry_point == "api":
            api.post("/trials", agent="writer", provider="other", tasks=TASKS[:5])
        else:
            fields = {"agent": "writer", "provider": "other", "tasks": "\n".join(TASKS[:5]), "start": "1"}
            assert Pages("operator").submit("/trials/new?model=1", **fields).status_code == 403
            pages.submit("/trials/new?model=1", **fields)
        trial = finish(api.items("/trials")[0])
    assert (trial["verdict"], len(other.requests), len(model.requests)) == ("hurts", 5, 5)
    assert api.get("/agents/writer")["provider"] == "loopback"


def test_an_audit_leaves_each_rule_out_and_finds_those_to_prune(api, pages, model, ban, finish, pruned):
    useful, unneeded = ban("cheap"), ban("zebra")
    harmful = api.post("/rules", text="Answer in French.")
    api.post("/suites", name="Core", csv="\n".join(["task,expected", *(f"{task},good" for task in TASKS)]))

    def reply(request):
        french = "French" in request.system and request.last in TASKS[:6]
        return ("Bon" if french else "good") + ("" if "Avoid cheap" in request.system else " and cheap")

    model.default = reply
    trial = finish(api.post("/trials", agent="writer", suite="Core"))
    assert [(each["rule_id"], each["verdict"], each["unneeded"]) for each in trial["comparisons"]] == [
        (useful["id"], "helps", False),
        (unneeded["id"], "unclear", True),
        (harmful["id"], "hurts", False),
    ]
    assert (trial["runs"], trial["comparisons"][2]["p_value"]) == (80, 3 / 64)
    assert "correction for testing 3 at once" in pages.read(f"/trials/{trial['id']}")
    assert pruned() == {unneeded["id"]: "unneeded", harmful["id"]: "hurts"}
    api.patch(f"/rules/{harmful['id']}", text="Answer in the customer's language.")
    assert pruned() == {unneeded["id"]: "unneeded"}


def test_too_few_tasks_do_not_show_that_a_rule_is_obeyed_untold(api, ban, finish, pruned):
    trial = finish(api.post("/trials", agent="writer", rule=ban("zebra")["id"], tasks=TASKS[:18]))
    assert (trial["verdict"], trial["unchanged"], pruned()) == ("unclear", 18, {})


def test_a_check_that_never_applied_does_not_show_that_a_rule_is_obeyed_untold(api, agent, finish, pruned):
    rule = api.post("/rules", text="Look first.", check={"kind": "tool_before", "value": ["look", "pay"]})
    trial = finish(api.post("/trials", agent="writer", rule=rule["id"], tasks=TASKS))
    assert (trial["unchanged"], pruned()) == (20, {})
