"""The same conversation gives the same run, whether it is reported, traced or imported."""

import io
import json
from contextlib import suppress

import pytest
from django.core.management import call_command

from runs_app.models import Run, Step
from tests.runs_app import spans
from tests.runs_app.shapes import chat, lines

KEY = "sk-" + "a1B2" * 8
CALL = {"id": "c1", "type": "function", "function": {"name": "track", "arguments": f'{{"key": "{KEY}"}}'}}
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": f"Where is my parcel? Use {KEY}"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "Error: no such parcel"},
    {"role": "assistant", "content": "It is lost."},
]
WAYS = ["report", "mcp", "trace", "trace file", "command", "upload"]


def as_spans(messages=(), **labels):
    """An agent's span with the labels, around one call of a model for the whole conversation."""
    said = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(messages)}
    if messages and messages[-1]["role"] == "assistant":
        said["gen_ai.input.messages"] = json.dumps(messages[:-1])
        said["gen_ai.output.messages"] = json.dumps(messages[-1:])
    root = spans.span(1, 0, spans.agent("bot", **labels), at=(1, 9))
    return [root, spans.span(2, 1, said)] if messages else [root]


@pytest.fixture(params=WAYS)
def send(request, api, write, upload):
    """Sends a report's fields in one way, and returns what the sender is told."""

    def imported(content):
        said = io.StringIO()
        # The command fails if it rejects every record.
        with suppress(SystemExit):
            call_command(
                "import", "runs", write("runs.json", content), "--agent", "bot", stdout=said, stderr=said
            )
        return said.getvalue()

    def send(**fields):
        match request.param:
            case "report":
                return api.send("POST", "/runs/report", {"agent": "bot", **fields}).text
            case "mcp":
                return str(api.tool("report_run", agent="bot", **fields))
            case "trace":
                return str(spans.post(api, spans.protobuf(as_spans(**fields)), spans.PROTOBUF).content)
            case "trace file":
                return imported(spans.request(as_spans(**fields)))
            case "command":
                return imported(fields)
            case "upload":
                return str(upload(write("runs.json", fields)).tally["problems"])

    return send


def conversation():
    """A trace notes that a span lacks its reply, which no other way can know."""
    return list(Step.objects.exclude(kind="notice").values_list("kind", "text"))


def test_a_conversation_gives_the_same_masked_run(send):
    send(
        task=MESSAGES[1]["content"],
        output="It is lost.",
        messages=MESSAGES,
        score=0.2,
        session=" chat-1 ",
        tags=["Late Post", "eu"],
    )
    run = Run.objects.get()
    assert (run.agent, run.task, run.output) == ("bot", "Where is my parcel? Use [masked]", "It is lost.")
    assert (run.status, run.score, run.tool_calls) == ("failed", 0.2, 1)
    assert (run.task_key, run.session, run.tags) == ("chat-1", "chat-1", ["eu", "late-post"])
    assert list(run.steps.values_list("kind", "name", "text", "data", "is_error")) == [
        ("system", "", "Be brief.", {}, False),
        ("user", "", run.task, {}, False),
        (
            "assistant",
            "",
            "",
            {"calls": [{"id": "c1", "name": "track", "arguments": '{"key": "[masked]"}'}]},
            False,
        ),
        ("tool", "track", "Error: no such parcel", {"call_id": "c1"}, True),
        ("assistant", "", "It is lost.", {}, False),
    ]
    assert [finding["name"] for finding in run.attempts.get().findings] == ["Reported score"]


@pytest.mark.parametrize("messages", [[], chat()[:1]], ids=["none", "before the reply"])
def test_the_task_and_the_output_are_steps_even_if_the_messages_lack_them(send, messages):
    send(task="Where is my parcel?", output="In Lyon.", messages=messages)
    assert conversation() == [("user", "Where is my parcel?"), ("assistant", "In Lyon.")]


def test_a_task_has_the_key_that_it_would_have_in_a_report(send, report):
    send(task=f"Use\0  {KEY}", output="Done.")
    assert Run.objects.get().task_key == report("use\0 [masked]")["task_key"]


def test_a_run_past_the_step_limit_is_refused_with_the_limit(send, monkeypatch):
    monkeypatch.setattr("runs_app.ingest.services.MAX_STEPS", 4)
    said = send(task="Find it.", output="It is lost.", messages=MESSAGES)
    assert ("4 steps at most; this one has 5" in said, Run.objects.count()) == (True, 0)


@pytest.mark.parametrize("send", ["trace", "command"], indirect=True)
def test_a_blank_task_in_a_log_gives_way_to_the_first_request(send):
    send(task=" ", output="In Lyon.", messages=chat())
    assert Run.objects.get().task == "Where is my parcel?"


def test_a_secret_as_the_id_of_a_traced_call_is_masked(api):
    spans.send(api, [spans.span(1, 0, spans.tool(call_id=KEY))])
    assert Step.objects.get(kind="tool").data == {"call_id": "[masked]"}


def test_a_report_whose_context_brings_too_many_tags_is_refused_whole(api):
    receipt = api.get("/agents/bot/context?tags=post")["receipt"]
    run = {"agent": "bot", "task": "Post.", "output": "", "tags": list(map(str, range(20)))}
    status, why = api.refused("POST", "/runs/report", receipt=receipt, **run)
    assert (status, "20 tags" in why, Run.objects.count()) == (422, True, 0)


def test_an_export_of_a_run_that_went_on_brings_all_of_its_copy_up_to_date(api, report, write, command):
    report(score=0, reflections=["Name the town."])
    early = json.loads(api.send("GET", "/runs/export").getvalue())
    early |= {"status": "errored", "reason": "The model was down.", "input_tokens": 10}
    later = early | {"status": "succeeded", "reason": "", "input_tokens": 25}
    later["attempts"] = [
        *early["attempts"],
        {"passed": True, "steps": [{"kind": "assistant", "text": "Lyon."}]},
    ]
    command(write("early.jsonl", lines([early])), agent="copy")
    assert "1 extended" in command(write("later.jsonl", lines([later])), agent="copy")[0]
    copy = Run.objects.get(agent="copy")
    assert (copy.status, copy.reason, copy.input_tokens) == ("succeeded", "", 25)
    assert (list(copy.steps.values_list("attempt", flat=True)), copy.reflections.count()) == ([1, 1, 2], 1)
