import pytest

from rules_app.models import Correction, Rule
from runs_app.models import Run
from tests.support.clients import Api
from thrice.core.models import Token


@pytest.fixture
def bot(db):
    return Api("agent", agent="bot")


def test_a_token_is_limited_on_the_page_and_over_the_api(api, pages):
    assert "only bot" in pages.submit("/people/tokens", name="one", role="agent", agent="bot").text
    made = api.post("/tokens", name="two", role="agent", agent="bot")
    assert (made["agent"], made["secret"][:7]) == ("bot", "thrice_")
    assert [token["agent"] for token in api.items("/tokens")] == ["bot", "bot", None]
    assert api.items("/audit?q=token.created")[0]["details"]["agent"] == "bot"


def test_the_form_makes_a_token_for_every_agent_only_when_asked(pages):
    token = {"name": "gateway", "role": "agent"}
    assert "Name the agent" in pages.submit("/people/tokens", **token).text
    assert "not both" in pages.submit("/people/tokens", **token, agent="bot", every_agent="on").text
    assert not Token.objects.exists()
    assert ">every agent</span>" in pages.submit("/people/tokens", **token, every_agent="on").text
    pages.submit("/people/tokens", name="dashboard", role="viewer")
    assert list(Token.objects.values_list("agent", flat=True)) == ["", ""]


@pytest.mark.parametrize(("role", "agent"), [("admin", "bot"), ("agent", "Not a slug")])
def test_a_limit_that_cannot_hold_is_refused(api, pages, role, agent):
    assert api.refused("POST", "/tokens", name="new", role=role, agent=agent)[0] == 422
    assert pages.submit("/people/tokens", name="new", role=role, agent=agent).status_code == 422
    assert not Token.objects.filter(name="new").exists()


def test_it_reads_only_its_agents_active_rules(api, bot):
    shared, own = (
        api.post("/rules", text="Sign as Acme."),
        api.post("/rules", text="Sign as Bot.", agent="bot"),
    )
    hidden = [
        api.post("/rules", text="Sign as Other.", agent="other"),
        api.post("/rules", text="Sign as Draft.", agent="bot", status="draft"),
    ]
    assert {rule["id"] for rule in bot.items("/rules")} == {shared["id"], own["id"]}
    assert {each["rule"]["id"] for each in bot.items("/rules/similar?text=Sign as")} == {
        shared["id"],
        own["id"],
    }
    assert [bot.refused("GET", f"/rules/{rule['id']}")[0] for rule in hidden] == [404, 404]
    for path in ("/rules?agent=other", "/rules/similar?text=Sign&agent=other", "/agents/other/context"):
        assert bot.refused("GET", path) == (403, "This token is limited to the agent bot.")
    exported = bot.send("GET", "/rules/export").text
    assert [name for name in ("Acme", "Bot", "Other", "Draft") if f"as {name}" in exported] == ["Acme", "Bot"]
    assert bot.refused("POST", "/agents/other/check", answer="Out.")[0] == 403


def test_it_reads_only_the_playbooks_that_its_agent_has(api, bot, provider):
    for slug in ("mine", "theirs", "nobodys"):
        api.put(f"/playbooks/{slug}", body="Be warm.")
    for agent, playbook in (("bot", "mine"), ("other", "theirs")):
        api.post("/agents", slug=agent, provider="loopback", playbooks=[playbook])
    assert {each["slug"] for each in bot.items("/playbooks")} == {"mine"}
    assert bot.tool("get_rules", task="Post.")["playbooks"] == ["mine"]
    assert {bot.refused("GET", f"/playbooks/theirs{part}")[0] for part in ("", "/sections")} == {404}
    assert "no playbook named theirs" in bot.tool("read_playbook", slug="theirs")
    assert {each["slug"] for each in Api("agent").items("/playbooks")} == {"mine", "theirs"}
    api.patch("/agents/bot", playbooks=[])
    assert (bot.items("/playbooks"), bot.refused("GET", "/playbooks/mine")[0]) == ([], 404)
    assert "no playbook named mine" in Api("agent").tool("read_playbook", slug="mine")


def test_agents_with_no_set_up_are_given_a_playbook_by_slug(api, pages, bot):
    assert 'value="bot"' in pages.read("/new/playbook")
    pages.submit("/new/playbook", slug="voice", body="Be warm.", version=0, outside_agents=["bot", "other"])
    assert "Be warm." in bot.get("/agents/bot/context")["prompt"]
    assert bot.get("/playbooks/voice")["outside_agents"] == ["bot"]
    assert "bot, other" in pages.read("/playbooks")
    assert api.refused("PUT", "/playbooks/voice", body="Be warm.", owner="bot")[0] == 422
    api.put("/playbooks/voice", body="Be warm.", outside_agents=["other"])
    assert (bot.items("/playbooks"), bot.get("/agents/bot/context")["playbooks"]) == ([], [])


def test_setting_an_outside_agent_up_moves_its_playbooks_into_its_set_up(api, bot, provider):
    api.put("/playbooks/voice", body="Be warm.", outside_agents=["bot", "other"])
    assert api.post("/agents", slug="bot", provider="loopback")["playbooks"] == ["voice"]
    assert api.get("/playbooks/voice")["outside_agents"] == ["other"]
    assert api.refused("PUT", "/playbooks/voice", body="Be warm.", outside_agents=["bot"])[0] == 422
    api.patch("/agents/bot", playbooks=[])
    assert bot.items("/playbooks") == []


def test_proposing_the_same_edit_does_not_show_another_agents_reason(api, bot):
    api.put("/playbooks/voice", body="Be warm.", outside_agents=["bot", "other"])
    path, edit = "/playbooks/voice/proposals", {"find": "warm", "replace": "kind"}
    Api("agent", agent="other").post(path, reason="Ada Quill complained.", **edit)
    mine = bot.post(path, reason="It reads better.", **edit)
    assert (mine["agent"], mine["reason"]) == ("bot", "It reads better.")
    assert bot.post(path, reason="Again.", **edit) == mine


def test_it_writes_only_for_its_agent(api, bot, report):
    run = report(agent="other")
    theirs = {"agent": "other", "task": "Post.", "output": "Out."}
    for fields in (theirs, theirs | {"receipt": api.get("/agents/other/context")["receipt"]}):
        assert bot.refused("POST", "/runs/report", **fields)[0] == 403
        assert "limited" in bot.tool("report_run", **fields)
    assert bot.refused("POST", f"/runs/{run['id']}/corrections", note="Do better.")[0] == 403
    assert bot.refused("POST", f"/runs/{run['id']}/outcomes", metric="clicks", value=1)[0] == 403
    assert "limited" in bot.tool("propose_correction", run_id=run["id"], note="Do better.")
    assert (Run.objects.count(), Correction.objects.count()) == (1, 0)


def test_nothing_that_it_sends_makes_or_changes_a_rule(api, bot, group):
    rule = api.post("/rules", text="Be brief.", agent="bot")
    for number in range(3):
        run = bot.post("/runs/report", agent="bot", task=f"Post {number}.", output="Out.")
        path, note = f"/runs/{run['id']}/corrections", "Always link to the release notes."
        correction = bot.post(path, note=note, make_rule=True)
        assert correction["rule_id"] is None
    [pattern] = group()
    assert pattern["data_points"] == 3
    assert bot.refused("POST", f"/patterns/{pattern['id']}/approve")[0] == 403
    assert bot.refused("POST", f"/corrections/{correction['id']}/rule")[0] == 403
    assert bot.refused("POST", path, note=note, strengthens=rule["id"])[0] == 403
    assert list(Rule.objects.values_list("text", "version")) == [("Be brief.", 1)]


def test_it_writes_a_granted_document_unless_it_is_locked(api, bot):
    api.put("/documents/prices", body="Tea is 3.", agents=["bot"], locked=False)
    assert bot.post("/documents/prices/append", body="Coffee is 4.")["version"] == 2
    assert bot.refused("PUT", "/documents/prices", body="Mine.", locked=True)[0] == 403
    kept = api.put("/documents/prices", body="Tea is 5.", locked=True)
    for method, path, body in [
        ("PUT", "", {"body": "Free.", "locked": False}),
        ("POST", "/append", {"body": "Free."}),
        ("POST", "/restore", {"version": 1}),
    ]:
        assert bot.refused(method, f"/documents/prices{path}", **body)[0] == 409
    assert bot.get("/documents/prices") == kept
