from tests.support.clients import Api, Pages
from tests.support.servers import calling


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
    monkeypatch.setattr("agents_app.executor.batches.MOST_RUNS", 1)
    run_task("A"), run_task("B")
    statuses = [api.refused("POST", "/batches", status=name)[0] for name in ("failed", "odd", "succeeded")]
    assert (statuses, len(api.items("/runs"))) == ([422, 422, 413], 2)


def test_the_form_does_not_plan_a_batch_that_is_plainly_too_large(pages, run_task, monkeypatch):
    monkeypatch.setattr("agents_app.executor.batches.MOST_RUNS", 2)
    run_task("A"), run_task("B")
    assert "<b>2 runs</b> will be rerun" in pages.read("/runs/batches/new")
    run_task("C")
    assert "<b>More than 2 runs</b> match" in pages.read("/runs/batches/new")
