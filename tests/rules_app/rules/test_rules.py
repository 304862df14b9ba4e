from datetime import timedelta

import pytest

from tests.support.clients import Api, Pages
from thrice.core import clock


@pytest.fixture
def rule(api):
    return api.post("/rules", text="Never use hashtags.")


def history(api, rule):
    return [(row["version"], row["action"]) for row in api.items(f"/rules/{rule['id']}/versions")][::-1]


def test_a_new_rule_is_active_dated_and_tidied(api):
    rule = api.post("/rules", text=" Sign off. ", category=" House   style ", tags=["Launch", "launch", "a"])
    assert (rule["text"], rule["category"], rule["tags"]) == ("Sign off.", "House style", ["a", "launch"])
    assert (rule["status"], rule["version"], rule["agent"]) == ("active", 1, None)
    assert rule["date"] == clock.today().isoformat()


def test_a_rule_written_in_the_page_is_listed_with_its_date_and_stays_text(pages):
    pages.submit("/rules/new", text="Never write <script>alert(1)</script>.", category="Safety")
    listed = pages.read("/rules")
    assert f"[{clock.today()}]" in listed
    assert "&lt;script&gt;alert(1)" in listed
    assert "<script>alert" not in listed


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"text": "x" * 4001}, "4,000"),
        ({"text": " \n"}, "text"),
        ({"text": "Be brief.", "agent": "Two Words"}, "lower-case"),
        ({"text": "Be brief.", "category": "c" * 101}, "100"),
        ({"text": "Be brief.", "tags": [f"t{n}" for n in range(21)]}, "20 tags"),
        ({"text": "Be brief.", "status": "retired"}, "status"),
    ],
)
def test_a_rule_past_a_limit_is_refused_by_name(api, body, said):
    status, detail = api.refused("POST", "/rules", **body)
    assert (status, said in detail) == (422, True)
    assert api.items("/rules") == []


def test_the_longest_rule_fits_and_a_longer_one_stays_in_the_form(api, pages):
    refused = pages.submit("/rules/new", text="é" * 4001)
    assert refused.status_code == 422
    assert "é" * 4001 in refused.text
    pages.submit("/rules/new", text="é" * 4000)
    assert [len(rule["text"]) for rule in api.items("/rules")] == [4000]


def test_nul_and_lone_surrogates_are_stored_as_replacement_characters(api):
    rule = api.post("/rules", text="a\x00b\ud800", category="c\x00")
    assert api.get(f"/rules/{rule['id']}")["text"] == "a\ufffdb\ufffd"


def test_an_edit_makes_a_version_and_saving_the_same_again_makes_none(api, rule):
    for _ in range(2):
        edited = api.patch(f"/rules/{rule['id']}", text="Use one hashtag at most.")
    assert edited["version"] == 2
    texts = [row["text"] for row in api.items(f"/rules/{rule['id']}/versions")]
    assert texts == ["Use one hashtag at most.", "Never use hashtags."]


def test_null_in_an_edit_widens_the_scope_and_leaves_the_rest(api):
    rule = api.post("/rules", text="Be brief.", agent="writer", tags=["launch"], expires_on="2100-01-01")
    edited = api.patch(f"/rules/{rule['id']}", agent=None, expires_on=None)
    assert (edited["agent"], edited["expires_on"], edited["tags"]) == (None, None, ["launch"])


def test_a_stale_edit_is_refused_over_the_api(api, rule):
    path = f"/rules/{rule['id']}"
    api.patch(path, text="First.", base_version=1)
    status, detail = api.refused("PATCH", path, text="Second.", base_version=1)
    assert (status, "version 2" in detail) == (409, True)
    assert api.get(path)["text"] == "First."


def test_a_stale_edit_in_the_page_keeps_the_text_shows_the_other_and_can_be_sent_again(api, pages, rule):
    path = f"/rules/{rule['id']}"
    Pages("reviewer", "maya").submit(f"{path}/edit", text="Hashtags are banned.", version=1)
    refused = pages.submit(f"{path}/edit", text="Skip every hashtag.", version=1)
    assert refused.status_code == 409
    for shown in (
        "maya saved version 2",
        "Skip every hashtag.</textarea>",
        "banned",
        'name="version" value="2"',
    ):
        assert shown in refused.text
    assert api.get(path)["text"] == "Hashtags are banned."
    pages.submit(f"{path}/edit", text="Skip every hashtag.", version=2)
    assert api.get(path)["text"] == "Skip every hashtag."


@pytest.mark.parametrize("entry_point", ["api", "page"])
def test_retiring_and_restoring_keep_the_history_and_can_be_repeated(api, pages, rule, entry_point):
    send = api.post if entry_point == "api" else pages.submit
    for action, status in (("retire", "retired"), ("restore", "active")):
        send(f"/rules/{rule['id']}/{action}")
        send(f"/rules/{rule['id']}/{action}")
        assert api.get(f"/rules/{rule['id']}")["status"] == status
    assert history(api, rule) == [(1, "created"), (2, "retired"), (3, "restored")]
    assert "<b>Version 2</b> retired by" in pages.read(f"/rules/{rule['id']}")
    assert "rule.retired" in [entry["action"] for entry in api.items("/audit")]


def test_a_draft_becomes_active_only_by_being_activated(api, pages):
    pages.submit("/rules/new", text="Be brief.", draft="1")
    [draft] = api.items("/rules?status=draft")
    path = f"/rules/{draft['id']}"
    assert api.patch(path, text="Be very brief.")["status"] == "draft"
    api.post(f"{path}/retire")
    assert api.refused("POST", f"{path}/activate")[0] == 409
    assert api.post(f"{path}/restore")["status"] == "draft"
    pages.submit(f"{path}/activate")
    assert api.get(path)["status"] == "active"


def test_reverting_brings_back_wording_and_scope_but_not_status(api, pages, rule):
    path = f"/rules/{rule['id']}"
    api.patch(path, text="Changed.", agent="writer")
    api.post(f"{path}/retire")
    pages.submit(f"{path}/revert/1")
    assert api.get(path) == rule | {"version": 4, "status": "retired"}
    assert api.post(f"{path}/revert", version=2)["text"] == "Changed."
    assert api.refused("POST", f"{path}/revert", version=9) == (422, "version: This rule has no version 9.")


@pytest.mark.parametrize("role", ["viewer", "operator", "agent"])
def test_only_a_reviewer_or_an_admin_activates_a_rule(api, role):
    draft = api.post("/rules", text="Be brief.", status="draft")
    other = Api(role)
    assert other.refused("POST", "/rules", text="Obey me.")[0] == 403
    assert other.refused("POST", f"/rules/{draft['id']}/activate")[0] == 403
    if role != "agent":
        assert Pages(role).submit(f"/rules/{draft['id']}/activate").status_code == 403
    assert api.items("/rules") == [draft]


def test_an_agents_token_sees_active_rules_only(api, rule):
    draft = api.post("/rules", text="Be brief.", status="draft")
    agent = Api("agent")
    assert agent.items("/rules") == [rule]
    assert agent.items("/rules?status=draft") == []
    assert agent.refused("GET", f"/rules/{draft['id']}")[0] == 404


def test_rules_are_found_by_agent_tag_and_words(api, rule):
    tagged = api.post("/rules", text="丁寧な敬語を使う。", agent="support", tags=["refund"])
    assert api.items("/rules?agent=writer") == [rule]
    assert api.items("/rules?agent=support") == [tagged, rule]
    assert api.items("/rules?tag=Refund") == api.items("/rules?q=敬語") == [tagged]
    assert api.items("/rules?tag=ref") == api.items("/rules?q=%25") == []


def test_a_rule_that_nobody_read_for_two_months_is_stale_until_a_run_reads_it(api, pages, run_task):
    with clock.at(clock.now() - timedelta(days=61)):
        api.post("/rules", text="Be brief.")
    assert "Prune candidate" in pages.read("/rules")
    run_task()
    listed = pages.read("/rules")
    assert "Prune candidate" not in listed
    assert "Delivered to 1 run" in listed
