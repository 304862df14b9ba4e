import pytest

from rules_app.condition_drafts.instructions import split
from tests.rules_app.condition_drafts.conftest import NOT_SHIPPED, RULE, reply

BODY = f"# Shop\n\n## Cancelling\n\n- {RULE}\n- Be kind.\n"
PATH = "/playbooks/shop/condition-drafts"
REPLIES = reply(), "NONE: No call shows kindness."


@pytest.fixture
def playbook(api, orders):
    api.put("/playbooks/shop", body=BODY, tags=[])


def test_instructions_become_draft_rules_once(api, pages, assist, playbook):
    estimate = api.get(f"{PATH}?agent=writer")["estimate"]
    assert (estimate["calls"], estimate["most_calls"]) == (2, 6)
    assert "With retries, up to 6 calls" in pages.read("/playbooks/shop/conditions?agent=writer")
    assert assist(*REPLIES) == []
    assert "0 answered, and 2 waiting" in pages.submit("/playbooks/shop/conditions?agent=writer").text
    assert api.post(PATH, agent="writer")["waiting"] == 2
    questions = assist(*REPLIES)
    assert [each.rpartition("Rule: ")[2] for each in questions] == [
        f"Shop > Cancelling: {text}" for text in (RULE, "Be kind.")
    ]
    assert sum(map(len, questions)) / 4 == pytest.approx(estimate["input_tokens"], rel=0.2)

    [rule] = api.items("/rules")
    assert (rule["text"], rule["status"], rule["enforce"], rule["agent"]) == (RULE, "draft", False, "writer")
    assert rule["check"]["value"] == NOT_SHIPPED
    assert api.get("/agents/writer/context")["rules"] == []
    drafted, none = api.post(PATH, agent="writer")["instructions"]
    assert (drafted["rule_id"], drafted["draft"]["outcomes"]["failed"]["flagged"]) == (rule["id"], 3)
    assert none["status"] == "none"
    assert none["reason"].endswith("No call shows kindness.")
    text = pages.read("/playbooks/shop/conditions?agent=writer")
    assert "3 of 3 failed runs" in text
    assert "No call shows kindness." in text

    api.put("/playbooks/shop", body=BODY.replace("# Shop", "# Store").replace("- Be kind.\n", ""))
    assert "has a check already" in api.post(PATH, agent="writer")["instructions"][0]["reason"]
    assert (assist(*REPLIES), len(api.items("/rules"))) == ([], 1)


def test_an_instruction_that_is_a_rule_already_gets_an_offer_there(api, assist, playbook):
    pk = api.post("/rules", text=RULE, agent="writer")["id"]
    api.post(PATH, agent="writer")
    assist(*REPLIES)
    assert [(rule["id"], rule["check"]) for rule in api.items("/rules")] == [(pk, None)]
    assert api.get(f"/rules/{pk}/condition-draft")["check"]["value"] == NOT_SHIPPED


def test_another_model_is_asked_about_those_that_got_none(api, assist, playbook):
    api.post(PATH, agent="writer")
    assist(*REPLIES)
    [provider] = api.items("/providers")
    api.patch(f"/providers/{provider['id']}", model="larger", input_price=1, output_price=10)
    estimate = api.get(f"{PATH}?agent=writer")["estimate"]
    assert (estimate["calls"], estimate["cost"]) == (1, pytest.approx(estimate["input_tokens"] / 1e6 + 0.001))


def test_a_private_playbook_is_drafted_only_for_its_owner(api, assist, playbook):
    api.put("/playbooks/shop", body=BODY, owner="other")
    assert api.send("POST", PATH, {"agent": "writer"}).json()["detail"] == "agent: shop is private to other."


def test_an_instruction_keeps_its_headings_and_lead_in():
    body = (
        "# Refunds\n\nRefund within 30 days.\n\n## Limits\n\nNever do these:\n\n- Refund twice.\n"
        "- Pay out in:\n  - cash\n  - cheques\n\nBy tier:\n\n| Tier | Most |\n|---|---|\n| Gold | 500 |\n\n"
        "## Never refund gift cards\n"
    )
    assert split(body) == [
        ("Refunds", "Refund within 30 days."),
        ("Refunds > Limits > Never do these", "Refund twice."),
        ("Refunds > Limits > Never do these", "Pay out in:\n- cash\n- cheques"),
        ("Refunds > Limits > By tier", "Tier: Gold; Most: 500"),
        ("Refunds", "Never refund gift cards"),
    ]


def test_no_line_of_a_real_policy_is_left_out(samples):
    for path in (samples / "playbooks").iterdir():
        found = "\n".join(part for each in split(path.read_text()) for part in each)
        assert [line for line in path.read_text().splitlines() if line.strip(" #-:") not in found] == []
