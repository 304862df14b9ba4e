"""Edits that wait in the inbox, from an agent or from a pattern."""

import pytest

from agents_app.playbooks.patches import Patch
from tests.support.clients import Api, Pages
from tests.support.servers import calling

BODY = "# Refunds\n\n- Refund up to 50 euros.\n\n# Tone\n\nBe brief.\n"
RAISED = BODY.replace("50", "80")
EDIT = {"find": "up to 50", "replace": "up to 80", "reason": "The limit went up."}
LESSON = "Ask for the order number first."


@pytest.fixture(autouse=True)
def body(api, agent):
    api.put("/playbooks/policy", body=BODY)
    api.patch("/agents/writer", playbooks=["policy"])
    return lambda: api.get("/playbooks/policy")["body"]


@pytest.fixture
def edit():
    return f"edit-{Api('agent', agent='writer').post('/playbooks/policy/proposals', **EDIT)['id']}"


@pytest.fixture
def pattern(api, report, group):
    def pattern(points=3):
        for number in range(points):
            report(f"Ticket {number}", score=0, reflections=[LESSON])
        return f"pattern-{group()[0]['id']}"

    return pattern


def decide(api, key, action, **values):
    return api.post(f"/inbox/items/{key}/decide", action=action, **values)


def undo(api, decision):
    return api.send("POST", f"/inbox/decisions/{decision['id']}/undo").status_code


@pytest.mark.parametrize(
    ("before", "patch", "after"),
    [
        ("", Patch(replace="- B"), "- B\n"),
        ("# X\n- A\n# Y\n", Patch(replace="- B", section="x"), "# X\n- A\n- B\n\n# Y\n"),
        ("Text", Patch(replace="- B", section="## New"), "Text\n\n## New\n\n- B\n"),
        ("A\r\nB\r\nC\r\n", Patch("A\nB", "D\nE"), "D\r\nE\r\nC\r\n"),
    ],
)
def test_a_patch_changes_only_its_place(before, patch, after):
    assert patch.applied_to(before) == after


def test_an_agents_edit_waits_as_a_diff_and_can_be_undone(api, pages, model, run_task, body):
    api.patch("/agents/writer", memory_tools=True)
    model.will(*[calling("propose_playbook_edit", playbook="policy", **EDIT)] * 2)
    run_task()
    [item] = api.items("/inbox?kind=edit")
    assert "<del>50</del><ins>80</ins>" in pages.read(f"/inbox?item={item['key']}")
    assert "80" not in api.get("/agents/writer/context")["prompt"].partition("# Your notes")[0]
    pages.submit(f"/inbox/items/{item['key']}/decide", action="approve", text="up to 80")
    assert (body(), api.items("/inbox?kind=edit")) == (RAISED, [])
    assert undo(api, api.items("/inbox/decisions")[0]) == 200
    assert (body(), len(api.items("/inbox?kind=edit"))) == (BODY, 1)


def test_only_an_admin_applies_or_undoes_one(api, edit, body):
    reviewer = Api("reviewer")
    assert reviewer.refused("POST", f"/inbox/items/{edit}/decide", action="approve")[0] == 403
    assert reviewer.refused("POST", "/inbox/decide", items=[edit], action="approve")[0] == 409
    assert Pages("reviewer").submit(f"/inbox/items/{edit}/decide", action="approve").status_code == 403
    assert (undo(reviewer, decide(reviewer, edit, "reject")), body()) == (200, BODY)
    assert (undo(reviewer, decide(api, edit, "approve", text="up to 90")), body()) == (
        403,
        BODY.replace("50", "90"),
    )
    assert api.refused("POST", f"/inbox/items/{edit}/decide", action="approve")[0] == 409


def test_it_keeps_what_was_saved_meanwhile_and_is_not_undone_over_later_work(api, pages, edit, body):
    api.put("/playbooks/policy", body=BODY + "Be kind.\n")
    assert "still applies" in pages.read(f"/inbox?item={edit}")
    decision = decide(api, edit, "approve")
    assert body() == RAISED + "Be kind.\n"
    api.put("/playbooks/policy", body="Later.")
    assert (undo(api, decision), body(), api.items("/inbox?kind=edit")) == (409, "Later.", [])


def test_one_whose_text_has_gone_says_so_and_is_refused(api, pages, edit, body):
    api.put("/playbooks/policy", body="No refunds.")
    shown = pages.read(f"/inbox?item={edit}")
    assert ("Out of date" in shown, "<ins>80</ins>" in shown, "Apply the edit" in shown) == (
        True,
        True,
        False,
    )
    assert api.refused("POST", f"/inbox/items/{edit}/decide", action="approve")[0] == 409
    decide(api, edit, "reject")
    assert (body(), api.items("/playbooks/policy/proposals")[0]["status"]) == ("No refunds.", "rejected")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"find": "nowhere"}, "not in the playbook"),
        ({"find": "Refund"}, "2 times"),
        ({"replace": "up to 50"}, "changes no word"),
        ({"find": "", "replace": "Be brief."}, "already says"),
        ({"reason": " "}, "Say why"),
        ({"replace": "x" * 4001}, "4,000"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(api, change, said):
    assert said in api.refused("POST", "/playbooks/policy/proposals", **(EDIT | change))[1]


def test_a_pattern_becomes_an_edit_only_at_three_points(api, pages, pattern, body):
    key = pattern(2)
    assert api.refused("POST", f"/inbox/items/{key}/decide", action="playbook", playbook="policy")[0] == 409
    assert pages.submit(f"/inbox/items/{key}/decide", action="playbook", playbook="policy").status_code == 409
    pattern(3)
    assert api.refused("POST", f"/inbox/items/{key}/decide", action="playbook", playbook="other")[0] == 422
    pages.submit(
        f"/inbox/items/{key}/decide", action="playbook", playbook="policy", section="Refunds", text=LESSON
    )
    assert body() == BODY.replace("euros.\n", f"euros.\n- {LESSON}\n")
    assert (api.items("/rules"), api.items("/patterns")[0]["status"]) == ([], "approved")
    assert "Edit of policy, approved" in pages.read(f"/inbox?item={key}")
    decision = api.items("/inbox/decisions")[0]
    assert (undo(Api("reviewer"), decision), undo(api, decision)) == (403, 200)
    assert (body(), api.items("/patterns")[0]["status"], api.items("/inbox?kind=edit")) == (BODY, "ready", [])


def test_a_reviewers_choice_waits_for_an_admin_whose_refusal_reopens_the_pattern(api, pattern, body):
    decide(Api("reviewer"), pattern(), "playbook", playbook="policy")
    [item] = api.items("/inbox?kind=edit")
    assert (body(), api.items("/patterns")[0]["status"]) == (BODY, "approved")
    refusal = decide(api, item["key"], "reject")
    assert api.items("/patterns")[0]["status"] == "ready"
    assert (undo(api, refusal), api.items("/patterns")[0]["status"]) == (200, "approved")
    decide(api, item["key"], "approve")
    assert body() == f"{BODY}\n## Lessons learned\n\n- {LESSON}\n"
