import re

import pytest

from tests.support.clients import Api

NOTE = "Never use hashtags."


def test_the_page_offers_a_rule_by_default(pages, report):
    page = pages.read(f"/runs/{report()['id']}")
    assert "checked" in re.search(r'<input[^>]*name="make_rule"[^>]*>', page)[0]


@pytest.mark.parametrize(
    ("scope", "agent", "tags"), [("agent", "writer", []), ("all", None, []), ("tag:a:b", "writer", ["a:b"])]
)
def test_a_correction_in_the_page_becomes_an_active_rule(api, pages, report, group, scope, agent, tags):
    run = report(tags=["a:b"])
    pages.submit(
        f"/runs/{run['id']}/correct", note=NOTE, corrected_output="A post.", make_rule="on", scope=scope
    )
    [rule] = api.items("/rules")
    assert (rule["text"], rule["status"], rule["agent"], rule["tags"]) == (NOTE, "active", agent, tags)
    assert f"corrected run {run['id']}" in pages.read(f"/rules/{rule['id']}")
    assert api.items("/runs?unreviewed=true") == group() == []


def test_over_the_api_a_correction_is_evidence_unless_a_rule_is_asked_for(api, report, group):
    path = f"/runs/{report()['id']}/corrections"
    assert api.post(path, note=NOTE)["rule_id"] is None
    rule_id = api.post(path, note="Sign as Acme.", make_rule=True)["rule_id"]
    assert api.get(f"/rules/{rule_id}")["text"] == "Sign as Acme."
    assert [pattern["text"] for pattern in group()] == [NOTE]


def test_an_agents_token_can_propose_but_never_activate(api, report, group):
    agent = Api("agent")
    for task in "abc":
        proposed = agent.post(f"/runs/{report(task)['id']}/corrections", note=NOTE, make_rule=True)
        assert proposed["rule_id"] is None
    [pattern] = group()
    assert agent.refused("POST", f"/patterns/{pattern['id']}/approve")[0] == 403
    assert (pattern["status"], api.items("/rules")) == ("ready", [])
    assert len(api.items("/runs?unreviewed=true")) == 3


def test_an_edit_alone_is_evidence_in_words(api, report, group):
    run = report(output="We launched today #excited")
    api.post(f"/runs/{run['id']}/corrections", corrected_output="We launched today")
    [pattern] = group()
    assert "#excited" in pattern["text"]
    assert api.get(f"/runs/{run['id']}")["output"] == "We launched today #excited"


@pytest.mark.parametrize("output", ["One\nTwo\n", "One\r\nTwo", "One\rTwo"])
def test_an_untouched_output_is_no_edit_whatever_its_line_endings(api, pages, report, output):
    path = f"/runs/{report(output=output)['id']}"
    assert api.refused("POST", f"{path}/corrections", corrected_output=output)[0] == 422
    pages.submit(f"{path}/correct", note=NOTE, corrected_output="One\r\nTwo")
    assert api.items(f"{path}/corrections")[0]["corrected_output"] is None


def test_a_step_is_corrected_against_its_own_text_and_the_evidence_links_to_it(api, pages, report, group):
    run = report("Find the order.")
    path = f"/runs/{run['id']}"
    assert "Find the order.</textarea>" in pages.read(f"{path}/correct?step=1")
    pages.submit(
        f"{path}/correct?step=1", note="Ask for the order number.", corrected_output="Find the order."
    )
    [correction] = api.items(f"{path}/corrections")
    assert (correction["step"], correction["corrected_output"]) == (1, None)
    assert f"{path}?step=1#step-1" in pages.read(f"/patterns/{group()[0]['id']}")
    assert api.refused("POST", f"{path}/corrections", note=NOTE, step=3) == (
        422,
        "step: This run has no step 3.",
    )


def test_a_run_that_has_not_ended_cannot_be_corrected(api, agent):
    run = api.post("/runs", agent="writer", task="Write a post.")
    assert api.refused("POST", f"/runs/{run['id']}/corrections", note=NOTE)[0] == 409


def test_a_note_too_long_for_a_rule_saves_nothing(api, report):
    path = f"/runs/{report()['id']}/corrections"
    status, detail = api.refused("POST", path, note="x" * 4001, make_rule=True)
    assert (status, "4,000" in detail, api.items(path)) == (422, True, [])


def test_a_form_sent_twice_makes_one_rule(api, pages, report):
    path = f"/runs/{report()['id']}/correct"
    for _ in range(2):
        pages.submit(path, note=NOTE, make_rule="on", form_key="the-same")
    assert len(api.items("/rules")) == 1


def test_the_live_diff_shows_a_change_as_text(pages, report):
    path = f"/runs/{report()['id']}/correct/preview"
    assert "diff" not in pages.submit(path, corrected_output="A post.\r\n").text
    assert "&lt;b&gt;" in pages.submit(path, corrected_output="A <b> post.").text
