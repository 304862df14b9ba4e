import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_app.executor.loop import execute
from agents_app.heartbeat import wording
from agents_app.models import Announcement, Firing, Schedule
from agents_app.schedules import firings
from runs_app.models import Run
from tests.support.clients import Pages
from tests.support.servers import Response, calling
from thrice.core import clock

BODY = "# Checks\n\n- Is the disk full?\n- Did the post go out?\n"


@pytest.fixture
def checklist(api, agent):
    return api.put("/agents/writer/checklist", body=BODY)


@pytest.fixture
def beat(checklist, model):
    """Lets the next slot come, and returns its firing."""

    def beat(*answers):
        model.will(*answers)
        with clock.at(Schedule.objects.get().next_at):
            firings.tick()
        if run_id := Firing.objects.latest("slot").run_id:
            execute(run_id)
        return Firing.objects.latest("slot")

    return beat


@pytest.fixture
def reports(api):
    return lambda: api.items("/inbox?kind=report")


def test_a_heartbeat_that_finds_all_well_leaves_no_trace_but_its_history(api, pages, model, beat):
    api.patch("/agents/writer", webhook_url=model.url, webhook_secret_env="THRICE_KEY_HOOK")
    api.post(
        "/rules", text="Sign off.", check={"kind": "ends_with", "value": "- Acme"}, enforce=True, fix=True
    )
    fired = beat("**HEARTBEAT_OK**")
    [asked] = model.requests
    assert "Is the disk full?" in asked.last
    assert (api.items("/runs"), api.items("/inbox"), api.items("/schedules")) == ([], [], [])
    assert (api.get("/stats")["runs"], Announcement.objects.count()) == (0, 0)
    assert "All well" in pages.read("/heartbeat/agents/writer")
    shown = pages.read(f"/runs/{fired.run_id}")
    assert ("found all well" in shown, "/verdict" in shown, "/rerun" in shown) == (True, False, False)
    api.post("/runs", agent="writer", task="Write.")
    execute(Run.objects.get().pk)
    assert "Heartbeat at" not in model.requests[1].system


def test_anything_else_is_reported_once_until_it_is_closed(api, model, beat, reports):
    api.patch("/agents/writer", shares_between_tasks=True)
    beat("The <b>disk</b> is full.")
    beat("The <b>disk</b> is  FULL.")
    assert "already reported these" in model.requests[-1].last
    [report] = reports()
    operator = Pages("operator")
    shown = operator.read(f"/inbox?item={report['key']}")
    assert ("said 2 times" in shown, "<b>disk" in shown) == (True, False)
    operator.submit(f"/inbox/items/{report['key']}/decide", action="approve")
    assert reports() == []
    beat("The <b>disk</b> is full.")
    assert "already reported" not in model.requests[-1].last
    assert len(reports()) == 1


def test_without_sharing_no_report_is_quoted_and_the_same_news_reworded_counts_once(
    add_tool, tool_server, model, beat, reports
):
    add_tool("tickets")
    beat(calling("tickets"), "The ticket of Brandvold is still unanswered.")
    beat(calling("tickets"), "Still unanswered: the ticket from Brandvold.")
    assert "Brandvold" not in str(model.requests[-1].body)
    assert len(reports()) == 1
    beat(calling("tickets"), "The ticket of Brandvold is still unanswered, as is 4417.")
    beat(calling("tickets"), "The disk is full.")
    tool_server.default = Response({"id": "p2"})
    beat(calling("tickets"), "The ticket of Brandvold is now answered.")
    assert len(reports()) == 4


@pytest.mark.parametrize("answer", ["HEARTBEAT_OK, but the disk is full.", "The disk is full.\nHEARTBEAT_OK"])
def test_news_beside_the_word_is_not_swallowed(beat, reports, answer):
    beat(answer)
    assert [report["title"] for report in reports()] == [answer]


def test_all_well_is_not_believed_after_a_tool_was_down(api, add_tool, tool_server, beat, reports):
    add_tool("disk")
    tool_server.default = Response(status=503)
    run = beat(calling("disk"), "HEARTBEAT_OK").run
    assert run.source == "executed"
    assert reports() or any("did not get through" in one["text"] for one in api.get("/health")["problems"])


def test_an_ordinary_run_cannot_hide_behind_the_word(api, checklist, model, run_task):
    model.will("HEARTBEAT_OK")
    run_task()
    assert len(api.items("/runs")) == 1
    assert "tools" not in model.requests[0].body


def test_an_empty_checklist_calls_no_model(api, model, beat):
    api.put("/agents/writer/checklist", body="# Checks\n<!-- none\nyet -->\n- [ ]\n")
    assert (beat().reason, model.requests) == ("The checklist was empty.", [])
    assert api.refused("POST", "/schedules/heartbeat:writer/run")[0] == 409


def test_the_agent_edits_its_checklist_item_by_item(api, model, beat):
    edit = calling("edit_checklist", add="Is the\ncertificate valid?", remove="did the post go out?")
    fired = beat(calling("edit_checklist", remove="No such thing"), edit, "HEARTBEAT_OK")
    assert model.requests[1].last.startswith("Error: The checklist has no such item")
    latest, first = api.items("/agents/writer/checklist/versions")
    assert latest["body"] == "# Checks\n\n- Is the disk full?\n- Is the certificate valid?\n"
    assert (latest["author"], first["body"]) == (f"writer (run {fired.run_id})", BODY)
    assert api.refused("PUT", "/agents/writer/checklist", body="- Mine", base_version=1)[0] == 409
    assert api.post("/agents/writer/checklist/restore", version=1)["version"] == 3
    api.put("/agents/writer/checklist", body=BODY, agent_edits="never")
    beat(edit, "HEARTBEAT_OK")
    assert api.get("/agents/writer/checklist")["body"] == BODY


def test_it_can_be_let_to_edit_in_any_run(api, agent, model, run_task):
    api.put("/agents/writer/checklist", body="", agent_edits="always")
    model.will(calling("edit_checklist", add="Has Ann replied?"))
    run_task()
    assert api.get("/agents/writer/checklist")["body"] == "- Has Ann replied?\n"


def test_an_added_item_waits_for_an_admin_unless_the_agent_shares(api, pages, model, beat, run_task):
    def read():
        beat("HEARTBEAT_OK")
        return "Brandvold" in model.requests[-1].last

    api.put("/agents/writer/checklist", body=BODY, agent_edits="always")
    model.will(calling("edit_checklist", add="Has Brandvold replied?"))
    run_task("One.")
    model.will(calling("edit_checklist", remove="No such thing"), calling("edit_checklist", add="Is it dry?"))
    run_task("Two.")
    assert "Brandvold" not in str(model.requests[-1].body)
    assert "waits for an admin" in model.requests[-1].last
    assert "until an admin saves" in pages.read("/heartbeat/agents/writer")
    for shares in (False, True, False):
        api.patch("/agents/writer", shares_between_tasks=shares)
        assert read() is shares
    stored = api.get("/agents/writer/checklist")
    assert stored["waiting"] == ["Has Brandvold replied?", "Is it dry?"]
    assert api.put("/agents/writer/checklist", body=stored["body"])["waiting"] == []
    assert (read(), len(api.items("/audit?q=checklist.confirmed"))) == (True, 1)


def test_the_pages_keep_a_stale_edit(api, pages, agent):
    assert "has no checklist" in pages.read("/heartbeat/agents/writer")
    assert "Every 30th minute" in pages.read("/heartbeat/agents/writer/edit")
    form = {"cron": "@hourly", "time_zone": "UTC", "agent_edits": "heartbeat", "version": 0}
    assert "saved as version 1" in pages.submit("/heartbeat/agents/writer/edit", body="- One", **form).text
    stale = pages.submit("/heartbeat/agents/writer/edit", body="- Two", **form)
    assert (stale.status_code, "replaces version 1" in stale.text, "- Two" in stale.text) == (409, True, True)
    pages.submit("/heartbeat/agents/writer/edit", body="- Two", **form | {"version": 1})
    assert "Changes from version 1" in pages.read("/heartbeat/agents/writer?version=2")
    pages.submit("/heartbeat/agents/writer/restore/1")
    pages.submit("/schedules/heartbeat:writer/pause")
    assert "Paused" in pages.read("/heartbeat/agents?q=One")
    assert api.get("/agents/writer/checklist")["schedule"]["cron"] == "0 * * * *"
    assert api.refused("PUT", "/agents/writer/checklist", body="x" * 20_001)[0] == 413


@given(st.from_regex(r"[a-z][a-z ?\n]{0,20}", fullmatch=True))
def test_removing_what_was_added_restores_the_text(item):
    added = wording.edited(BODY, add=item)
    assert wording.edited(added, add=item) == added != BODY
    assert wording.edited(added, remove=item) == BODY


def test_a_rule_cannot_be_copied_into_the_checklist(api, model, beat):
    rule = api.post("/rules", text="Never put hashtags in a LinkedIn post.")
    copy = calling("edit_checklist", add=rule["text"])
    beat(copy, "HEARTBEAT_OK")
    assert f"repeats rule {rule['id']}" in model.requests[-1].last
    api.post(f"/rules/{rule['id']}/retire")
    beat(copy, "HEARTBEAT_OK")
    assert f"repeats retired rule {rule['id']}" in model.requests[-1].last
    assert api.get("/agents/writer/checklist")["body"] == BODY


def test_an_echo_of_the_checklist_adds_no_data_point(api, beat, group):
    lesson = "Compare the invoice totals with the bank statement."
    api.patch("/agents/writer", memory_tools=True)
    propose = calling("propose_lesson", lesson=lesson)
    beat(calling("edit_checklist", add=lesson), propose, "The totals differ.")
    beat(propose, "They still differ.")
    assert [pattern["data_points"] for pattern in group()] == [1]
