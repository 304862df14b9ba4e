import re
from datetime import datetime

import pytest

from tests.agents_app.batches.conftest import DOWN
from tests.support.clients import Api, Pages
from tests.support.servers import calling
from tests.support.workers import drain
from thrice.core import clock


def test_a_batch_reruns_each_matching_request_once_and_says_what_it_passed_over(
    api, run_task, report, carry_on
):
    one, two, _ = (run_task(task, tags=[tag]) for task, tag in [("A", "x"), ("B", "x"), ("C", "y")])
    again = carry_on(api.post(f"/runs/{one['id']}/rerun"))
    api.post("/runs", agent="writer", task="Queued", tags=["x"])
    report(agent="outside", tags=["x"])
    batch = Api("operator").post("/batches", tag="x")
    assert (batch["total"], batch["finished"], list(batch["skipped"].values())) == (2, 0, [1, 1, 1])
    assert [api.get(f"/runs/{pk}")["rerun_of"] for pk in batch["run_ids"]] == [two["id"], again["id"]]


def test_the_page_starts_what_was_shown_and_shows_progress(api, run_task, carry_on):
    operator = Pages("operator")
    shown = [run_task(task) for task in "AB"]
    assert f"up_to={shown[1]['id']}" in operator.read("/runs/batches/new?status=succeeded")
    run_task("Came later")
    path = operator.submit(f"/runs/batches/new?status=succeeded&up_to={shown[1]['id']}").request["PATH_INFO"]
    carry_on(api.items("/runs")[0])
    assert "1 of 2 ended" in operator.read(path)
    assert Pages("reviewer").submit(f"{path}/cancel").status_code == 403
    operator.submit(f"{path}/cancel")
    assert api.get(path.removeprefix("/runs"))["statuses"] == {"succeeded": 1, "cancelled": 1}


def test_a_request_that_is_being_rerun_is_not_rerun_again(api, run_task):
    run_task()
    api.post("/batches", status="succeeded")
    assert api.refused("POST", "/batches", status="succeeded")[0] == 422


def test_a_batch_sends_nothing_twice(api, add_tool, tool_server, model, run_task, carry_on):
    add_tool(mutating=True)
    model.will(*[calling("publish", text="Hello"), "Done."] * 2)
    run_task()
    [pk] = api.post("/batches", agent="writer")["run_ids"]
    assert (carry_on({"id": pk})["tool_calls"], len(tool_server.requests)) == (1, 1)


def test_an_empty_or_oversized_batch_is_refused(api, run_task, monkeypatch):
    monkeypatch.setattr("agents_app.batches.plans.MOST_RERUNS", 1)
    run_task("A"), run_task("B")
    statuses = [api.refused("POST", "/batches", status=name)[0] for name in ("failed", "odd", "succeeded")]
    assert (statuses, len(api.items("/runs"))) == ([422, 422, 413], 2)


def test_the_form_does_not_plan_a_batch_that_is_plainly_too_large(pages, run_task, monkeypatch):
    monkeypatch.setattr("agents_app.batches.plans.MOST_RERUNS", 2)
    run_task("A"), run_task("B")
    assert "<b>2 runs</b> will be rerun" in pages.read("/runs/batches/new")
    run_task("C")
    assert "<b>More than 2 runs</b> match" in pages.read("/runs/batches/new")


def test_a_batch_leads_with_what_changed_and_takes_no_fault_for_a_verdict(api, pages, model, run_task):
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    cases = [
        ("no", "yes", "fixed"),
        (DOWN, "yes", "fixed"),
        ("yes", "no", "broken"),
        ("yes", "yes", "unchanged"),
        ("no", "no", "unchanged"),
        ("yes", DOWN, "no_verdict"),
        (DOWN, DOWN, "no_verdict"),
        (DOWN, "no", "no_verdict"),
    ]
    before, after, changes = zip(*cases, strict=True)
    model.will(*before, *after)
    old = [run_task(f"Task {number}", expected="yes")["id"] for number in range(len(cases))]
    path = f"/batches/{api.post('/batches', agent='writer')['id']}"
    drain()
    batch, items = api.get(path), api.items(f"{path}/items")
    assert [(item["rerun_of"], item["change"]) for item in items] == list(zip(old, changes, strict=True))
    assert [batch[name] for name in ("fixed", "recovered", "broken", "unchanged", "no_verdict")] == [
        2,
        1,
        1,
        2,
        3,
    ]
    [broken] = api.items(f"{path}/items?change=broken")
    shown = pages.read(f"/runs{path}?change=broken")
    assert re.findall(r'href="(/runs/\d+/compare)"', shown) == [broken["url"]]
    api.post(f"/runs/{broken['run_id']}/verdict", good=True)
    assert api.get(path)["broken"] == 0


def test_a_request_that_has_since_succeeded_is_passed_over(api, model, run_task, carry_on):
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    model.will(DOWN, "no", DOWN, DOWN)
    errored, failed = run_task("A"), run_task("B", expected="Done")
    run_task("C", task_key="ticket-1")
    still = run_task("D")
    for run in (errored, failed):
        carry_on(api.post(f"/runs/{run['id']}/rerun"))
    run_task("C", task_key="ticket-1")
    assert "since got through: 1" in api.refused("POST", "/batches", status="failed")[1]
    batch = api.post("/batches", status="errored")
    assert batch["skipped"] == {"succeeded": 2}
    assert [api.get(f"/runs/{pk}")["rerun_of"] for pk in batch["run_ids"]] == [still["id"]]


@pytest.mark.parametrize("alone", [False, True])
def test_trying_new_rules_on_a_failed_stage_does_not_start_its_pipeline_again(api, office, model, alone):
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 10}, enforce=True)
    office.pipeline({"name": "draft", "agent": "writer"})
    model.will("Far too long an answer.")
    api.post("/pipelines/daily/runs"), drain()
    if alone:
        api.post(f"/runs/{api.items('/runs')[0]['id']}/rerun")
    else:
        api.post("/batches", status="failed")
    drain()
    assert (api.items("/runs")[0]["status"], api.items("/pipeline-runs")[0]["status"]) == (
        "succeeded",
        "failed",
    )


def test_dates_are_whole_days_in_the_workspaces_zone(api, pages, run_task, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    for moment in ("03-01T14:59", "03-01T15:00", "03-02T14:59", "03-02T15:00"):
        with clock.at(datetime.fromisoformat(f"2026-{moment}Z")):
            run_task(moment)

    def listed(query):
        return [run["task"] for run in api.items(f"/runs?{query}")[::-1]]

    assert listed("since=2026-03-02&until=2026-03-02") == ["03-01T15:00", "03-02T14:59"]
    assert listed("until=2026-03-01T23:59") == listed("until=2026-03-01T15:59+01:00") == ["03-01T14:59"]
    assert len(listed("since=0001-01-01&until=9999-12-31")) == 4
    assert "<b>1 run</b> will be rerun" in pages.read("/runs/batches/new?since=2026-03-03")
    assert "03-02T14:59" not in pages.read("/runs?since=2026-03-03")
    batch = api.post("/batches", since="2026-03-02", until="2026-03-02")
    assert (batch["total"], batch["filters"]) == (2, {"since": "2026-03-02", "until": "2026-03-02"})
    assert (
        "ends before it begins" in api.refused("POST", "/batches", since="2026-03-02", until="2026-03-01")[1]
    )
    for wrong in ("yesterday", "2026-02-30", "2026-03-02T25:00"):
        status, message = api.refused("GET", f"/runs?since={wrong}")
        assert (status, "a day like" in message) == (422, True)
