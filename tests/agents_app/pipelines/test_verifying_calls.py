import pytest

from agents_app.pipelines import verification
from tests.support.servers import Response, Server, calling

LOOK_UP = {"properties": {"id": {"type": "integer"}, "text": {"type": "string"}}, "required": ["id"]}


@pytest.fixture
def site(api, model, tool_server, add_tool, define):
    add_tool(mutating=True, key_fields=[])
    tool_server.default = {"post": {"id": 7}}
    model.will("News.", "A post.", calling("publish", text="A post."), '{"post": {"id": 99}}')
    with Server({"text": "A post."}) as site:
        api.post(
            "/tools",
            name="look_up",
            mutating=False,
            description="Finds a post.",
            parameters=LOOK_UP,
            url=site.url,
        )
        arguments = {"id": "{publish.post.id}", "text": "On {task_key}: {draft}"}
        define(
            publish={"verify_with": "look_up", "verify_arguments": arguments, "verify_contains": "{draft}"}
        )
        yield site


def test_the_call_is_made_with_what_the_tool_answered_and_not_what_the_model_claims(site, go):
    run = go(task_key="monday")
    assert (run["status"], run["stages"][2]["verified"]) == ("succeeded", True)
    assert [request.body for request in site.requests] == [{"id": 7, "text": "On monday: A post."}]


def test_work_that_is_not_confirmed_fails_and_is_tried_again_without_a_second_post(
    site, model, tool_server, go, resume
):
    site.will({"text": "Something else."})
    run = go()
    assert (run["status"], run["stages"][2]["state"]) == ("failed", "unconfirmed")
    assert "not confirmed by look_up" in run["reason"]

    model.will(calling("publish", text="A post."), "Published.")
    assert resume(run)["status"] == "succeeded"
    assert "Something else." in model.requests[-2].last
    assert len(tool_server.requests) == 1


def test_a_stage_that_only_says_it_published_is_not_confirmed(site, model, go):
    model.script[2:] = ["Published, honestly."]
    assert "{publish.post.id} has no value" in go()["reason"]
    assert not site.requests


def test_a_tool_that_is_down_is_asked_again_and_resuming_repeats_only_the_call(site, model, go, resume):
    site.will(*[Response("Down.", 503)] * 5)
    run = go()
    assert (run["status"], run["stages"][2]["verified"], len(site.requests)) == ("failed", None, 4)
    assert (resume(run)["status"], len(site.requests), len(model.requests)) == ("succeeded", 6, 4)


def test_the_call_falls_due_again_if_its_worker_dies(api, site, work, monkeypatch):
    def dying(_):
        raise KeyboardInterrupt

    run = api.post("/pipelines/daily/runs")
    with monkeypatch.context() as patched:
        patched.setattr(verification, "call", dying)
        with pytest.raises(KeyboardInterrupt):
            work(run)
    assert work(run)["status"] == "succeeded"


def test_an_answer_that_arrives_after_a_cancel_changes_nothing(api, site, work, monkeypatch):
    run = api.post("/pipelines/daily/runs")
    call = verification.call
    cancel = f"/pipeline-runs/{run['id']}/cancel"
    monkeypatch.setattr(verification, "call", lambda current: api.post(cancel) and call(current))
    assert (work(run)["status"], len(site.requests)) == ("cancelled", 1)


def test_a_tool_that_has_become_mutating_is_not_called(api, site, go):
    api.patch("/tools/look_up", mutating=True)
    assert "must be read-only" in go()["reason"]
    assert not site.requests


@pytest.mark.parametrize(("written", "status"), [("A post.", "succeeded"), ("Another.", "failed")])
def test_a_built_in_tool_can_verify(api, model, define, go, written, status):
    api.patch("/agents/writer", memory_tools=True)
    check = {"verify_with": "read_document", "verify_arguments": {"name": "posts"}}
    define(publish=check | {"verify_contains": "{draft}"})
    model.will("News.", "A post.", calling("write_document", name="posts", text=written))
    assert go()["status"] == status
