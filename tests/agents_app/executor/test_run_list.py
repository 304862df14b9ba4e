from tests.support.servers import Response
from tests.support.workers import drain


def test_a_run_that_errored_is_pointed_out_until_it_is_dealt_with(api, pages, model, run_task):
    model.will(Response({"error": {"message": "Wrong key."}}, 401))
    errored = run_task()
    run_task()
    assert "stopped on a fault" in pages.read("/runs")
    assert "Wrong key." in pages.read("/runs?status=errored")
    api.post(f"/runs/{errored['id']}/rerun")
    assert "stopped on a fault" not in pages.read("/runs")


def test_a_stage_is_listed_by_its_instructions_and_its_pipeline(api, pages, agent):
    stages = [{"name": "draft", "agent": "writer", "instructions": "Write the post."}]
    api.post("/pipelines", slug="daily", task="Post about Acme.", stages=stages)
    api.post("/pipelines/daily/runs")
    drain()
    shown = pages.read("/runs")
    assert (">Write the post.</a>" in shown, "Stage of pipeline daily" in shown) == (True, True)


def test_a_run_that_cannot_be_erased_yet_says_why_on_its_own_page(api, pages, agent):
    api.post(
        "/pipelines", slug="daily", task="Post.", stages=[{"name": "a", "agent": "writer", "gate": True}]
    )
    api.post("/pipelines/daily/runs")
    drain()
    [run] = api.items("/runs")
    shown = pages.client.get(f"/runs/{run['id']}/erase", follow=True)
    assert shown.redirect_chain == [(f"/runs/{run['id']}", 302)]
    assert "is still under way" in shown.text
