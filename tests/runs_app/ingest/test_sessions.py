"""The turns of one conversation are one task, however they arrive."""

import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from runs_app.models import Run
from tests.runs_app import spans
from tests.runs_app.shapes import lines
from thrice.core.text import fingerprint

UNREAD = "<tool_use_error>File has not been read yet.</tool_use_error>"


def keys():
    return list(Run.objects.order_by("pk").values_list("session", "task_key"))


def coding(session, prompt, **fields):
    """A prompt, and an edit that fails."""
    said = [
        ("user", prompt),
        ("assistant", [{"type": "tool_use", "id": prompt, "name": "Edit", "input": {}}]),
        ("user", [{"type": "tool_result", "tool_use_id": prompt, "content": UNREAD, "is_error": True}]),
    ]
    shared = {"sessionId": session, "parentUuid": "earlier", **fields}
    return [
        {"type": role, "uuid": f"{prompt}{n}", "message": {"role": role, "content": content}, **shared}
        for n, (role, content) in enumerate(said)
    ]


def test_three_turns_of_one_conversation_are_one_point(api, report, group):
    for turn in range(3):
        report(f"Turn {turn}", session="chat-1", reflections=["Never use hashtags in a post."])
    [pattern] = group()
    assert pattern["task_keys"] == ["chat-1"]
    assert api.refused("POST", f"/patterns/{pattern['id']}/approve")[0] == 409


def test_a_given_key_comes_before_the_session(api, agent, report):
    report(session=17, task_key="T-1")
    api.post("/runs", agent="writer", task="Hi.", session=" 17 ", task_key="T-2")
    assert keys() == [("17", "T-1"), ("17", "T-2")]


def test_the_mcp_tool_takes_a_session(api):
    api.tool("report_run", agent="bot", task="Hi.", output="Hello.", session="chat-1")
    assert keys() == [("chat-1", "chat-1")]


@pytest.mark.parametrize(("path", "more"), [("/runs", {}), ("/runs/report", {"output": "Hi."})])
def test_too_long_a_session_is_refused(api, agent, path, more):
    status, why = api.refused("POST", path, agent="writer", task="Hi.", session="s" * 201, **more)
    assert (status, "A session may be 200" in why) == (422, True)


def test_reruns_and_follow_ups_stay_in_the_session(api, pages, run_task):
    first = run_task(session="chat-1")
    api.post(f"/runs/{first['id']}/rerun")
    api.post(f"/runs/{first['id']}/follow-up", task="Shorter.")
    pages.submit("/runs/new", agent="writer", task="Longer.", session="chat-1")
    assert keys() == [("chat-1", "chat-1")] * 4


def test_follow_ups_of_a_run_without_a_session_are_one_task(api, run_task):
    first = run_task()
    assert api.post(f"/runs/{first['id']}/follow-up", task="Shorter.")["task_key"] == first["task_key"]


def test_the_list_the_export_and_a_batch_filter_by_session(api, pages, agent, report, write, command):
    report("Ours", session="a&b")
    report("Theirs", session="c")
    assert [(run["task"], run["session"]) for run in api.items("/runs?session=a%26b")] == [("Ours", "a&b")]
    listed = pages.read("/runs?session=a%26b")
    assert ("Ours" in listed, "Theirs" in listed) == (True, False)
    exported = b"".join(api.send("GET", "/runs/export?session=a%26b").streaming_content)
    command(write("runs.jsonl", exported.decode()), agent="other")
    assert keys()[2:] == [("a&b", "a&b")]
    assert api.post("/batches", session="c")["total"] == 1


def test_erasure_removes_the_session_from_that_run_alone(api, report):
    erased, _ = report(session="mia@example.com"), report("Next", session="mia@example.com")
    api.post(f"/runs/{erased['id']}/erase")
    assert keys() == [("", f"erased-{erased['id']}"), ("mia@example.com", "mia@example.com")]


@pytest.mark.parametrize("name", ["gen_ai.conversation.id", "session.id", "thrice.session"])
def test_a_trace_names_its_session_on_any_span_or_the_resource(api, name):
    spans.send(api, [*spans.parcel(1), spans.span(9, 1, {name: "chat-1"})])
    request = spans.request(spans.parcel(2, task_key="T-1"))
    request["resourceSpans"][0]["resource"]["attributes"] += spans.pairs({name: 17})
    spans.post(api, request)
    assert keys() == [("chat-1", "chat-1"), ("17", "T-1")]


def test_points_fall_to_one_when_the_session_comes_in_a_later_batch(api, group):
    for trace in (1, 2, 3):
        failed = spans.tool(result="Error: the parcel is not registered") | {"thrice.task": f"Turn {trace}"}
        spans.send(api, [spans.span(2, 1, failed, trace=trace)])
    assert group()[0]["data_points"] == 3
    spans.send(api, [spans.span(1, 0, {"session.id": "chat-1"}, trace=trace) for trace in (1, 2, 3)])
    assert group()[0]["task_keys"] == ["chat-1"]


def test_transcripts_give_their_session_and_are_known_as_before(write, command):
    said = [{"role": "user", "content": "Hi."}]
    records = [
        {"id": "turn-1", "session_id": "s", "messages": said},
        {"task_id": 7, "conversation_id": "s", "messages": said},
        {"id": "turn-1", "session": {"user": "Mia"}, "messages": said},
        {"session_id": "s" * 201, "messages": said},
    ]
    command(write("a.json", records), write("b.jsonl", json.dumps(said[0] | {"thread_id": "t"})))
    hashed = fingerprint("s" * 201)
    assert keys() == [("s", "s"), ("s", "7"), ("", "turn-1"), (hashed, hashed), ("t", "t")]
    assert Run.objects.earliest("pk").import_key == fingerprint(records[0])


@pytest.mark.parametrize("order", [1, -1])
def test_a_coding_session_with_its_subagents_and_resumptions_is_one_task(write, command, group, order):
    first = coding("a", "Fix it.")
    files = [
        first,
        coding("a", "Search.", isSidechain=True),
        [*first, *coding("b", "Go on.")],
        coding("b", "Search more.", isSidechain=True),
        coding("c", "Fix it.", forkedFrom={"sessionId": "a"}),
    ]
    for number, content in enumerate(files[::order]):
        command(write(f"{number}.jsonl", lines(content)))
        group()
    assert sorted(keys()) == [("a", "a"), ("a", "a"), ("b", "a"), ("b", "a"), ("c", "a")]
    assert [pattern["task_keys"] for pattern in group()] == [["a"]]


def test_a_coding_session_from_before_sessions_gains_one_and_is_not_imported_again(write, command):
    path = write("a.jsonl", lines(coding("a", "Fix it.")))
    command(path)
    Run.objects.update(session="", task_key="hash")
    migration = import_module("runs_app.migrations.0003_session")
    migration.copy_coding_sessions(apps, SimpleNamespace(connection=connection))
    assert (command(path)[0], keys()) == ("0 runs added, 1 already imported.", [("a", "hash")])
