"""The definitions of an outside agent's tools are kept, once, however they arrive."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs_app.models import Run, Toolset
from runs_app.runs import toolsets
from tests.frameworks.test_captures import replay, requests_in

SCHEMA = {"type": "object", "properties": {"parcel": {"type": "integer"}}}
TRACK = {"name": "track", "description": "Finds a parcel.", "parameters": SCHEMA}
NAMED = {"name": "track", "description": "Finds a parcel."}
OPENAI = [{"type": "function", "function": TRACK}]


def stored_for(run):
    return Toolset.objects.get(pk=Run.objects.get(pk=run).toolset).definitions


@pytest.mark.parametrize(
    "tools",
    [
        OPENAI,
        json.dumps(OPENAI),
        [{"type": "function", **TRACK}, {"type": "web_search"}],
        [NAMED | {"input_schema": SCHEMA}],
        [json.dumps(NAMED | {"inputSchema": SCHEMA})],
        [{"functionDeclarations": [TRACK]}],
        [{"toolSpec": NAMED | {"inputSchema": {"json": SCHEMA}}}],
        [NAMED | {"parameters": json.dumps(SCHEMA)}],
    ],
)
def test_each_apis_form_gives_the_same_tools(tools):
    assert toolsets.read(tools) == (toolsets.read([TRACK]).digest, (TRACK,))


@given(
    st.recursive(
        st.none() | st.integers() | st.text(max_size=5),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(st.sampled_from(["name", "function", "tools", "parameters"]), inner)
        ),
    )
)
def test_what_was_read_reads_the_same_again(anything):
    tools = toolsets.read(anything)
    assert toolsets.read(list(tools.definitions)) == tools


def test_reports_share_one_copy_which_goes_with_the_last_of_them(api, report):
    first, second = (report(task, tools=OPENAI)["id"] for task in ("Where is 7?", "Where is 8?"))
    assert (Toolset.objects.count(), stored_for(first)) == (1, [TRACK])
    api.post(f"/runs/{first}/erase")
    assert stored_for(second) == [TRACK]
    api.post(f"/runs/{second}/erase")
    assert not Toolset.objects.exists()


def test_a_secret_in_a_definition_is_not_stored(report):
    report(tools=[TRACK | {"description": "Send api_key=sk-abcdefghijklmnop1234567890abcdef with it."}])
    assert not Toolset.objects.filter(definitions__icontains="abcdefghijklmnop").exists()


def test_a_report_with_a_nameless_tool_is_refused(api):
    status, said = api.refused("POST", "/runs/report", agent="a", task="b", output="c", tools=[TRACK, {}])
    assert (status, "Tool 2 has no name" in said) == (422, True)


def test_a_logged_request_keeps_no_copy_of_its_own_and_an_export_carries_them(api):
    line = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
    api.post("/runs/import", agent="first", text=json.dumps(line | {"tools": OPENAI}))
    assert "tools" not in Run.objects.get().extra
    exported = b"".join(api.send("GET", "/runs/export").streaming_content).decode()
    Toolset.objects.all().delete()
    api.post("/runs/import", agent="second", text=exported)
    assert stored_for(Run.objects.get(agent="second").pk) == [TRACK]


@pytest.mark.parametrize(
    "name",
    [
        *(f"langgraph-{each}" for each in ("openinference", "langsmith", "langfuse", "openllmetry")),
        *("pydantic-ai", "vercel-6", "vercel-7"),
    ],
)
def test_real_frameworks_traces_give_their_tools(api, name):
    [calling] = [run for run in replay(api, requests_in(name)) if run.tool_calls][:1]
    [tool] = stored_for(calling.pk)
    assert (tool["name"], len(tool["parameters"]["properties"])) == ("track", 1)
