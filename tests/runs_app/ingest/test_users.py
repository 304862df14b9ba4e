"""A run knows the person that it was for, however it arrives."""

import pytest

from runs_app.models import Run
from tests.runs_app import spans


def users():
    return list(Run.objects.order_by("pk").values_list("user", flat=True))


def test_every_way_of_starting_or_reporting_takes_a_user(api, pages, agent, report):
    assert report(user=17)["user"] == "17"
    api.post("/runs", agent="writer", task="Hi.", user=" mia ")
    api.tool("report_run", agent="bot", task="Hi.", output="Hello.", user="noor")
    pages.submit("/runs/new", agent="writer", task="Hi.", user="omar")
    assert users() == ["17", "mia", "noor", "omar"]


def test_two_tasks_of_one_user_stay_two_tasks(report):
    assert report("One", user="mia")["task_key"] != report("Two", user="mia")["task_key"]


@pytest.mark.parametrize(("path", "more"), [("/runs", {}), ("/runs/report", {"output": "Hi."})])
def test_too_long_a_user_is_refused(api, agent, path, more):
    status, why = api.refused("POST", path, agent="writer", task="Hi.", user="u" * 201, **more)
    assert (status, "A user may be 200" in why) == (422, True)


def test_reruns_and_follow_ups_are_for_the_same_user(api, run_task):
    first = run_task(user="mia")
    api.post(f"/runs/{first['id']}/rerun", new_intent=True)
    api.post(f"/runs/{first['id']}/follow-up", task="Shorter.")
    assert users() == ["mia"] * 3


def test_the_list_the_export_and_a_batch_filter_by_user(api, pages, agent, report, write, command):
    ours, _ = report("Ours", user="a&b"), report("Theirs", user="c")
    assert [run["task"] for run in api.items("/runs?user=a%26b")] == ["Ours"]
    assert 'href="/runs?user=a%26b"' in pages.client.get(f"/runs/{ours['id']}").text
    listed = pages.read("/runs?user=a%26b")
    assert ("Ours" in listed, "Theirs" in listed) == (True, False)
    exported = b"".join(api.send("GET", "/runs/export?user=a%26b").streaming_content)
    command(write("runs.jsonl", exported.decode()), agent="other")
    assert users()[2:] == ["a&b"]
    assert api.post("/batches", user="c")["total"] == 1


@pytest.mark.parametrize("name", ["user.id", "enduser.id", "langfuse.user.id", "thrice.user"])
def test_a_trace_names_its_user_on_any_span_or_the_resource(api, name):
    spans.send(api, [*spans.parcel(1), spans.span(9, 1, {name: "mia"})])
    request = spans.request(spans.parcel(2))
    request["resourceSpans"][0]["resource"]["attributes"] += spans.pairs({name: 17})
    spans.post(api, request)
    assert users() == ["mia", "17"]


def test_transcripts_give_their_user(write, command):
    said = [{"role": "user", "content": "Hi."}]
    named = [{"user": "mia"}, {"userId": 7}, {"metadata": {"user_id": "noor"}}, {"user": {"age": 30}}]
    command(write("a.json", [fields | {"messages": said} for fields in named]))
    assert users() == ["mia", "7", "noor", ""]
