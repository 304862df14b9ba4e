import pytest

from agents_app.executor import services as executor
from agents_app.executor import sweeper
from agents_app.executor.loop import execute
from agents_app.models import PipelineRun, StageRun
from agents_app.pipelines import runner
from agents_app.pipelines import services as pipelines
from runs_app.models import Run
from tests.support.servers import Response, calling
from tests.support.threads import together
from tests.support.workers import step
from thrice.core.roles import COMMAND_LINE

REFUSED = Response({"error": {"message": "Bad key."}}, 401)


def test_stages_run_in_order_and_each_sees_the_earlier_outputs(api, pages, model, define, go, states):
    define(draft={"tags": ["LinkedIn"]})
    model.will("Dark mode shipped.", "Try dark mode.", "Published.")
    run = go(task_key="monday", tags=["launch"])

    assert (run["status"], run["output"], states(run)) == ("succeeded", "Published.", ["done"] * 3)
    first, second, third = (request.last for request in model.requests)
    assert first == "List the news.\n\n# The overall task\nPost about Acme."
    assert "## gather\n```\nDark mode shipped.\n```" in second
    assert "Dark mode shipped." in third
    assert "## draft\n```\nTry dark mode.\n```" in third
    own = [api.get(f"/runs/{stage['run_id']}") for stage in run["stages"]]
    assert {one["task_key"] for one in own} == {"monday"}
    assert [one["tags"] for one in own] == [["launch"], ["launch", "linkedin"], ["launch"]]
    assert f'href="/pipelines/runs/{run["id"]}"' in pages.read(f"/runs/{own[1]['id']}")
    assert "Try dark mode." in pages.read(f"/pipelines/runs/{run['id']}")


def test_only_its_own_stage_reads_a_playbook_and_a_private_one_is_refused(api, model, provider, define, go):
    api.put("/playbooks/tea", body="Steep it for three minutes.", tags=["unrelated"])
    stages = define(draft={"playbook": "tea"})["stages"]
    go()
    assert ["Steep it" in request.system for request in model.requests] == [False, True, False]

    api.post("/agents", slug="other", provider=provider["name"])
    api.put("/playbooks/secret", body="Mine.", owner="other")
    stages[1]["playbook"] = "secret"
    assert "private to other" in api.refused("PATCH", "/pipelines/daily", stages=stages)[1]


def test_a_failed_run_resumes_at_its_stage_from_the_last_step(
    model, tool_server, add_tool, define, go, resume, states
):
    add_tool(mutating=True)
    define()
    model.will("News.", "A post.", calling("publish", text="A post."), REFUSED)
    run = go()
    assert (run["status"], states(run)) == ("failed", ["done", "done", "failed"])
    assert "publish" in run["reason"]
    assert "Bad key" in run["reason"]

    resumed = resume(run)
    assert resumed["status"] == "succeeded"
    assert [stage["run_id"] for stage in resumed["stages"]] == [stage["run_id"] for stage in run["stages"]]
    assert (len(model.requests), len(tool_server.requests)) == (5, 1)


def test_a_stage_that_is_done_again_repeats_no_effect(api, model, tool_server, add_tool, define, go, resume):
    add_tool(mutating=True, key_fields=[])
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    define(publish={"tags": ["last"]})
    api.post(
        "/rules", text="Be brief.", tags=["last"], check={"kind": "max_chars", "value": 10}, enforce=True
    )
    model.will("News.", "A post.", calling("publish", text="A post."), "Far too long an answer.")
    run = go()
    assert api.get(f"/runs/{run['stages'][2]['run_id']}")["status"] == "failed"

    model.will("A better post.", calling("publish", text="Better."), "Too long, again.")
    run = resume(run, stage="draft")
    assert "A better post." in model.requests[-2].last
    model.will(calling("publish", text="A post."), "Published.")
    run = resume(run)
    assert (run["status"], [stage["tries"] for stage in run["stages"]]) == ("succeeded", [1, 2, 3])
    assert [request.body for request in tool_server.requests] == [{"text": "A post."}]


def test_two_stages_and_two_runs_may_each_use_the_same_tool(model, tool_server, add_tool, define, go):
    add_tool(mutating=True, key_fields=[])
    define()
    for _ in range(2):
        model.will(
            "News.", calling("publish", text="One."), "Sent.", calling("publish", text="One."), "Sent."
        )
        assert go()["status"] == "succeeded"
    assert len({request.headers["Idempotency-Key"] for request in tool_server.requests}) == 4


def test_it_goes_on_with_a_rerun_that_an_operator_made(api, model, define, go, work):
    define()
    model.will("News.", REFUSED, "Second go.")
    run = go()
    rerun = api.post(f"/runs/{run['stages'][1]['run_id']}/rerun")
    assert work(run)["status"] == "succeeded"
    draft = work(run)["stages"][1]
    assert (draft["run_id"], draft["output"]) == (rerun["id"], "Second go.")


def test_cancelling_stops_the_stage_and_can_be_resumed(api, model, define, work, resume, states):
    define()
    run = api.post("/pipelines/daily/runs")
    for _ in range(2):
        assert api.post(f"/pipeline-runs/{run['id']}/cancel")["status"] == "cancelled"
    assert states(work(run)) == ["cancelled", "pending", "pending"]
    assert (Run.objects.get().status, model.requests) == ("cancelled", [])
    assert resume(run)["status"] == "succeeded"
    assert api.refused("POST", f"/pipeline-runs/{run['id']}/cancel")[0] == 409
    assert api.refused("POST", f"/pipeline-runs/{run['id']}/resume")[0] == 409


def test_cancelling_a_stages_own_run_fails_the_pipeline(api, define, work):
    define()
    run = api.post("/pipelines/daily/runs")
    api.post(f"/runs/{run['stages'][0]['run_id']}/cancel")
    assert "Cancelled by" in work(run)["reason"]


def test_an_edit_leaves_runs_under_way_alone_unless_a_resume_asks_for_it(api, model, define, work, resume):
    gather, draft, _ = define()["stages"]
    first, second = api.post("/pipelines/daily/runs"), api.post("/pipelines/daily/runs")
    api.post(f"/pipeline-runs/{second['id']}/cancel")
    api.patch("/pipelines/daily", stages=[draft])
    assert [stage["name"] for stage in work(first)["stages"]] == ["gather", "draft", "publish"]
    assert len(model.requests) == 3

    status, detail = api.refused("POST", f"/pipeline-runs/{second['id']}/resume", latest=True)
    assert (status, "no longer begins with gather" in detail) == (409, True)
    api.patch("/pipelines/daily", stages=[gather | {"instructions": "List the releases."}])
    second = resume(second, latest=True)
    assert (second["status"], second["version"], len(second["stages"])) == ("succeeded", 3, 1)
    assert model.requests[-1].last.startswith("List the releases.")


def test_an_ending_wakes_the_pipeline_and_the_sweeper_makes_up_for_a_lost_message(
    api, define, monkeypatch, django_capture_on_commit_callbacks
):
    define()
    run = api.post("/pipelines/daily/runs")
    sent = []
    monkeypatch.setattr("celery.app.base.Celery.send_task", lambda _, *message: sent.append(message))
    monkeypatch.setattr("thrice.core.queue._without_hanging", lambda send: send())
    for act in (lambda: execute(run["stages"][0]["run_id"]), sweeper.sweep):
        sent.clear()
        with django_capture_on_commit_callbacks(execute=True):
            act()
        assert ("pipelines.advance", (run["id"],)) in sent


def test_a_crash_while_advancing_leaves_no_half_started_stage(api, define, work, monkeypatch):
    define()
    run = api.post("/pipelines/daily/runs")
    step()
    start_run = executor.start_run

    def dying(*arguments, **options):
        start_run(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(executor, "start_run", dying)
        with pytest.raises(KeyboardInterrupt):
            runner.advance(run["id"])
    assert Run.objects.count() == 1
    assert (work(run)["status"], Run.objects.count()) == ("succeeded", 3)


@pytest.mark.django_db(transaction=True)
def test_many_workers_advance_a_run_once_and_many_operators_resume_it_once(api, define):
    define()
    run = PipelineRun.objects.get(pk=api.post("/pipelines/daily/runs")["id"])
    step()
    together(runner.advance, [(run.pk,)] * 6)
    assert list(StageRun.objects.values_list("name", "state")) == [("gather", "done"), ("draft", "working")]
    pipelines.cancel(COMMAND_LINE, run)
    together(lambda: pipelines.resume(COMMAND_LINE, run, stage="gather"), [()] * 6)
    assert Run.objects.count() == 3
