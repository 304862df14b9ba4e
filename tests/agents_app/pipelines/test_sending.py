"""A stage whose call was turned down, or went through without a result."""

import pytest

from tests.support.clients import Api, Pages
from tests.support.servers import HANG_UP, Response, Server, calling
from tests.support.workers import drain

POSTING = ("News.", "A post.", calling("publish", text="A post."), "Published.")
BY_ID = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}


@pytest.mark.parametrize("limit", [{"daily_cap": 1}, {"cooldown_hours": 1}])
def test_a_post_that_a_limit_refused_fails_the_stage_until_it_is_sent(
    api, model, tool_server, add_tool, define, go, resume, states, limit
):
    add_tool(mutating=True, **limit)
    define()
    model.will(*POSTING[:3], calling("publish", text="Another."), "Published one.", *POSTING)
    assert go()["status"] == "succeeded"
    run = go()
    assert (run["status"], states(run)[2]) == ("failed", "refused")
    assert "Its call of publish was refused: publish" in run["reason"]
    api.patch("/tools/publish", **dict.fromkeys(limit))
    model.will(*POSTING[2:])
    assert (resume(run)["status"], len(tool_server.requests)) == ("succeeded", 2)


def test_so_does_one_that_its_server_refused_unless_a_person_judges_the_run_good(
    api, model, tool_server, add_tool, define, go, resume
):
    add_tool(mutating=True)
    define()
    model.will(*POSTING)
    tool_server.will(Response("Too long.", 422))
    run = go()
    assert (run["status"], "Too long." in run["reason"]) == ("failed", True)
    api.post(f"/runs/{run['stages'][2]['run_id']}/verdict", good=True)
    assert (resume(run)["status"], len(model.requests)) == ("succeeded", 4)


def test_and_one_that_a_reviewer_rejected(api, model, add_tool, define, go, work):
    add_tool(mutating=True, needs_approval=True)
    define()
    model.will(*POSTING)
    run = go()
    api.post(f"/holds/{api.items('/holds')[0]['id']}/reject", reason="Not today.")
    assert "rejected its call of publish" in work(run)["reason"]


def test_and_one_whose_call_a_rule_stopped(api, model, add_tool, define, go):
    add_tool(mutating=True)
    api.post("/rules", text="Never post.", check={"kind": "tool_never", "value": "publish"}, enforce=True)
    define()
    model.will(*POSTING)
    run = go()
    assert (run["status"], "stopped its call of publish" in run["reason"]) == ("failed", True)
    assert api.get(f"/runs/{run['stages'][2]['run_id']}")["status"] == "succeeded"


@pytest.fixture
def site(api, model, tool_server, add_tool):
    """Knows post 7. The answer to the call that publishes it is lost."""
    add_tool(mutating=True, key_fields=[])
    tool_server.default = HANG_UP
    model.will(*POSTING)
    with Server(lambda request: {"found": True} if request.body["id"] == 7 else Response("No.", 404)) as site:
        api.post("/tools", name="find", description="Finds.", parameters=BY_ID, url=site.url, mutating=False)
        yield site


@pytest.fixture
def unknown(api, site, define, go):
    define(publish={"verify_with": "find", "verify_arguments": {"id": "{publish.post.id}"}})
    run = go()
    [hold] = api.items("/holds")
    return run, hold


@pytest.mark.parametrize("result", ["7", '{"post": {"id": 7}}', {"post": {"id": 7}}])
def test_the_id_is_asked_for_when_the_call_is_settled(api, pages, unknown, work, result):
    run, hold = unknown
    assert hold["needs"] == ["post.id"]
    assert "needs <code>post.id</code>" in pages.read(f"/runs/{hold['run_id']}")
    settled = api.post(f"/holds/{hold['id']}/settle", happened=True, result=result)
    assert (settled["needs"], work(run)["status"]) == ([], "succeeded")
    assert api.refused("POST", f"/holds/{hold['id']}/settle", happened=True, result="8")[0] == 409


@pytest.mark.parametrize("through", ["api", "page"])
def test_or_later_and_then_the_pipeline_goes_on(api, model, tool_server, unknown, work, through):
    run, hold = unknown
    operator, settle, form = Pages("operator"), f"/holds/{hold['id']}/settle", f"/holds/{hold['id']}/result"
    api.post(settle, happened=True)
    assert "Give the post.id that publish returned" in work(run)["reason"]
    assert all(
        form in operator.read(path) for path in (f"/pipelines/runs/{run['id']}", f"/runs/{hold['run_id']}")
    )
    assert Pages("reviewer").submit(form, result="7").status_code == 403
    assert Api("reviewer").refused("POST", settle, happened=True, result="7")[0] == 403
    assert "lacks post.id" in api.refused("POST", settle, happened=True, result="I saw it there")[1]
    assert api.refused("POST", settle, happened=False)[0] == 409
    for typed, status in (("77", "failed"), ("7", "succeeded")):
        if through == "api":
            api.post(settle, happened=True, result=typed)
        else:
            operator.submit(form, result=typed)
        assert work(run)["status"] == status
    assert (len(tool_server.requests), len(model.requests)) == (1, 4)


def test_a_run_that_failed_its_tools_own_verification_is_tried_again(
    api, model, tool_server, site, define, go, work
):
    api.patch("/tools/publish", verify_with="find")
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    define()
    run = go()
    [hold] = api.items("/holds")
    assert api.post(f"/holds/{hold['id']}/settle", happened=True)["needs"] == ["id"]
    assert work(run)["status"] == "failed"
    model.will(*POSTING[2:])
    api.post(f"/holds/{hold['id']}/settle", happened=True, result="7")
    assert (work(run)["status"], len(tool_server.requests)) == ("succeeded", 1)


def test_a_later_stage_reads_a_result_that_came_late(api, model, site, define, go, work):
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    api.post(
        "/rules", text="Name it.", tags=["last"], check={"kind": "ends_with", "value": "p7"}, enforce=True
    )
    define(publish={"tags": ["last"]})
    model.script[:] = ["News.", calling("publish", text="A post."), "Sent.", "Which post?", "Shared p7"]
    run = go()
    settle = f"/holds/{api.items('/holds')[0]['id']}/settle"
    api.post(settle, happened=True), drain()
    api.post(settle, happened=True, result='{"id": "p7"}')
    assert work(run)["status"] == "succeeded"
    assert 'publish returned: {"id": "p7"}' in model.requests[-1].last
