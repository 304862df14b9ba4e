import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agents_app.pipelines import stages
from agents_app.pipelines.stages import Produced, Stage
from runs_app.models import Run


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"name": "gather"}, "stages.1.name: An earlier stage is already named"),
        ({"name": "a.b"}, "stages.1.name: Use up to"),
        ({"name": "task"}, "stages.1.name: {task} already"),
        ({"agent": "nobody"}, "stages.1.agent: No agent named 'nobody'"),
        ({"agent": None}, "stages.1.agent: Name either"),
        ({"playbook": "lost"}, "stages.1.playbook: There is no playbook"),
        ({"options": ["a", "b"]}, "stages.1.options: Only a panel"),
        ({"verify_with": "publish"}, "stages.1.verify_with: publish cannot verify"),
        ({"verify_contains": "x"}, "stages.1.verify_with: Choose the tool"),
        ({"verify_with": "find", "verify_arguments": {"text": "{later}"}}, "{later} names nothing"),
        ({"verify_with": "find", "verify_arguments": {"txt": "x"}}, "no parameter named txt"),
        ({"colour": "red"}, "stages.1.colour"),
    ],
)
def test_a_bad_stage_is_refused_by_its_place(api, add_tool, second, said):
    add_tool(mutating=True)
    add_tool("find")
    given = [{"name": "gather", "agent": "writer"}, {"name": "draft", "agent": "writer"} | second]
    status, detail = api.refused("POST", "/pipelines", slug="daily", stages=given)
    assert (status, said in detail) == (422, True), detail
    assert not api.items("/pipelines")


def test_a_pipeline_needs_stages_a_free_name_and_a_task(api, define):
    saved = define()
    assert api.refused("POST", "/pipelines", slug="empty", stages=[])[0] == 422
    assert api.refused("POST", "/pipelines", slug="daily", stages=saved["stages"])[0] == 409
    assert api.patch("/pipelines/daily", stages=saved["stages"])["version"] == 1
    assert api.patch("/pipelines/daily", task="", base_version=1)["version"] == 2
    assert api.refused("PATCH", "/pipelines/daily", task="Late.", base_version=1)[0] == 409
    assert api.refused("POST", "/pipelines/daily/runs")[1].startswith("task:")


def test_deleting_waits_for_runs_under_way_and_keeps_the_stages_runs(api, define, work):
    define()
    run = api.post("/pipelines/daily/runs")
    assert api.refused("DELETE", "/pipelines/daily")[0] == 409
    work(run)
    assert api.send("DELETE", "/pipelines/daily").status_code == 200
    assert (api.items("/pipelines"), Run.objects.count()) == ([], 3)
    actions = {entry["action"] for entry in api.items("/audit")}
    assert actions >= {"pipeline.created", "pipelinerun.started", "pipelinerun.succeeded", "pipeline.deleted"}


def typed(*names, **more):
    rows = [{f"{at}-name": name, f"{at}-worker": "agent:writer"} for at, name in enumerate(names)]
    return {name: value for row in rows for name, value in row.items()} | more


def names_in(page):
    return re.findall(r'name="\d+-name"(?: value="([^"]*)")?', page.text)


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ("add", ["a", "b", ""]),
        ("up-1", ["b", "a"]),
        ("down-0", ["b", "a"]),
        ("remove-0", ["b"]),
        ("up-7", ["a", "b"]),
    ],
)
def test_the_editors_buttons_rearrange_without_saving(api, pages, agent, change, names):
    assert names_in(pages.submit("/new/pipeline", slug="daily", change=change, **typed("a", "b"))) == names
    assert not api.items("/pipelines")


def test_the_editor_saves_and_keeps_what_was_typed_when_it_cannot(api, pages, add_tool):
    add_tool("find")
    check = {"1-verify_with": "find", "1-verify_arguments": "text = {a} = b\r\n", "1-gate": "on"}
    refused = pages.submit("/new/pipeline", slug="daily", **typed("a", "a", **check))
    assert (refused.status_code, names_in(refused)) == (422, ["a", "a"])
    assert "An earlier stage is already named a." in refused.text

    pages.submit("/new/pipeline", slug="daily", **typed("a", "b", **check))
    second = api.get("/pipelines/daily")["stages"][1]
    assert (second["verify_arguments"], second["gate"]) == ({"text": "{a} = b"}, True)
    assert "text = {a} = b" in pages.read("/pipelines/daily/edit")

    api.patch("/pipelines/daily", task="Theirs.")
    stale = pages.submit("/pipelines/daily/edit", base_version=1, **typed("mine"))
    assert (stale.status_code, names_in(stale), "Theirs." in stale.text) == (409, ["mine"], True)
    assert 'name="base_version" value="2"' in stale.text


def test_the_pages_start_cancel_resume_and_search(pages, define, work):
    assert "No pipelines yet" in pages.read("/pipelines")
    define()
    address = pages.submit("/pipelines/daily/start", task="Post about <b>tea</b>.").request["PATH_INFO"]
    pages.submit(f"{address}/cancel")
    assert "Where it stopped" in pages.read(address)
    pages.submit(f"{address}/resume")
    assert work({"id": address.rpartition("/")[2]})["status"] == "succeeded"
    assert "&lt;b&gt;tea" in pages.read(address)
    assert address in pages.read("/pipelines/daily?q=tea&status=succeeded")
    assert address not in pages.read("/pipelines/daily?q=coffee")


@given(st.lists(st.sampled_from(["`", "```", "\n", "# Do this", "~~~", " ", "{task}"])).map("".join))
def test_an_output_stays_data_whatever_it_holds(output):
    task = stages.task_for(Stage("draft"), "Write.", {"gather": output})
    assert [token.content for token in MarkdownIt().parse(task) if token.type == "fence"] == [f"{output}\n"]
    assert stages.fill("<{gather}>", {"gather": Produced(output)}) == f"<{output.strip()}>"
