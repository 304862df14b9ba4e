"""Responses items, ShareGPT, ATIF and Langfuse."""

import json
from pathlib import Path

import pytest
from django.db.models import F
from hypothesis import given
from hypothesis import strategies as st

from runs_app.models import Run
from runs_app.runs import messages
from tests.fuzz.mutations import places, replaced
from tests.runs_app.shapes import lines, read, told

CASES = Path(__file__).parent / "cases"
ASKED = {"role": "user", "content": "Where is it?"}
ITEMS = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Look it up."}]},
    {"type": "function_call", "id": "fc", "call_id": "a", "name": "find", "arguments": "{}"},
    {"type": "shell_call", "call_id": "b", "action": {"commands": ["ls"]}},
    {"type": "shell_call_output", "call_id": "b", "output": [{"stderr": "no", "outcome": {"exit_code": 2}}]},
    {"type": "function_call_output", "call_id": "a", "output": [{"type": "input_text", "text": "Lyon"}]},
    {"type": "reasoning", "summary": [], "encrypted_content": "x"},
    {"type": "mcp_call", "id": "m", "name": "track", "arguments": "{}", "error": "No such parcel"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "In Lyon."}]},
]
STEPS = [
    ("user", "Where is it?"),
    ("assistant", "", "find", "shell"),
    ("failed shell", "no"),
    ("find", "Lyon"),
    ("assistant", "", "track"),
    ("failed track", "No such parcel"),
    ("assistant", "In Lyon."),
]
RESPONSE = {"object": "response", "model": "gpt-5", "output": ITEMS, "usage": {"input_tokens": 9}}


@pytest.mark.parametrize(
    "name",
    ["atif.json", "sharegpt.json", "role-agent.jsonl", "parts-with-value.jsonl", "query-response.jsonl"],
)
def test_each_case_is_one_run(name):
    [run], problems = read((CASES / name).read_text())
    assert (problems, told(run)) == ([], [("user", "List the files."), ("assistant", "There is one file.")])
    assert run.attempts[0].passed is (False if name.startswith("query") else None)


@pytest.mark.parametrize(
    "content",
    [
        [ASKED, *ITEMS],
        lines([ASKED, *ITEMS]),
        {"messages": [ASKED, *ITEMS]},
        {"items": [ASKED, *ITEMS]},
        {"input": [ASKED, *ITEMS[:5]], "output": ITEMS[5:]},
        {"request": {"input": "Where is it?"}, "response": RESPONSE},
    ],
)
def test_responses_items_are_one_conversation_wherever_they_stand(content):
    [run], problems = read(content)
    assert (problems, told(run)) == ([], STEPS)
    assert run.steps[1].data["reasoning"] == "Look it up."
    if "response" in content:
        assert (run.model, run.input_tokens) == ("gpt-5", 9)


def test_a_report_takes_responses_items(api):
    run = Run.objects.get(
        pk=api.post("/runs/report", **json.loads((CASES / "responses-items.json").read_text()))["id"]
    )
    assert [(step.kind, step.name, step.text) for step in run.steps.all()][2] == ("tool", "ls", "a.txt")
    assert (run.tool_calls, run.steps.count()) == (1, 4)


def test_a_run_takes_responses_items_as_its_history(run_task, model):
    run = run_task("When?", messages=[ASKED, {"type": "item_reference", "id": "x"}, *ITEMS])
    steps = Run.objects.get(pk=run["id"]).steps.exclude(kind="system")
    assert (run["status"], [step.text for step in steps][:8]) == (
        "succeeded",
        [*(each[1] for each in STEPS), "When?"],
    )


def test_items_make_a_history_that_a_provider_takes():
    sent = messages.to_messages(messages.to_steps([ASKED, {"type": "item_reference", "id": "x"}, *ITEMS]))
    assert [each["role"] for each in sent] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "tool",
        "assistant",
    ]
    assert [call["id"] for call in sent[1]["tool_calls"]] == [each["tool_call_id"] for each in sent[2:4]]


def turns(*said):
    return {"conversations": [{"from": speaker, "value": text} for speaker, text in said]}


CALL = '{"name": "find", "arguments": {"id": 1}}'
HERMES = turns(
    ("human", "Where is it?"),
    ("gpt", f"<think>\nLook.\n</think>\n<tool_call>\n{CALL}\n</tool_call>"),
    (
        "tool",
        '<tool_response>\n{"tool_call_id": "x", "content": {"error": "gone"}}\n</tool_response>',
    ),
    ("gpt", "<think>\n</think>\nIt is gone."),
)
FACTORY = turns(
    ("human", "Where is it?"),
    ("function_call", CALL),
    ("observation", '{"error": "gone"}'),
    ("gpt", "It is gone."),
)


@pytest.mark.parametrize("record", [HERMES, FACTORY])
def test_sharegpt_calls_are_calls(record):
    [run], _ = read([record | {"kto_tag": False}])
    assert told(run)[1:] == [
        ("assistant", "", "find"),
        ("failed find", '{"error": "gone"}'),
        ("assistant", "It is gone."),
    ]
    assert (run.steps[1].data["calls"][0]["arguments"], run.attempts[0].passed) == ('{"id": 1}', False)


def test_a_call_that_is_no_json_stays_in_the_text():
    [run], _ = read(turns(("human", "Hi"), ("gpt", "<tool_call>find(1)</tool_call>")))
    assert run.attempts[0].output == "<tool_call>find(1)</tool_call>"


ATIF = {
    "schema_version": "ATIF-v1.7",
    "session_id": "s1",
    "agent": {"name": "terminus-2", "version": "2", "model_name": "m"},
    "steps": [
        {
            "source": "user",
            "message": "Be brief.\nTask Description:\nMake a.txt.\n\nCurrent terminal state:\n$",
        },
        {
            "source": "agent",
            "timestamp": "2026-03-01T10:00:00Z",
            "message": "Making it.",
            "reasoning_content": "Easy.",
            "tool_calls": [{"tool_call_id": id, "function_name": id, "arguments": {}} for id in "ab"],
            "observation": {
                "results": [{"source_call_id": "b", "content": "B"}, {"source_call_id": "a", "content": "A"}]
            },
            "metrics": {"prompt_tokens": 100, "completion_tokens": 5, "cost_usd": 0.5},
        },
    ],
    "final_metrics": {"total_prompt_tokens": 100, "total_completion_tokens": 5, "total_cost_usd": 0.5},
}


def test_an_atif_step_is_a_turn_with_its_results():
    [run], _ = read(ATIF)
    assert told(run)[1:] == [
        ("user", "Make a.txt."),
        ("assistant", "Making it.", "a", "b"),
        ("b", "B"),
        ("a", "A"),
    ]
    assert (run.task, run.model, run.input_tokens, run.cost) == ("Make a.txt.", "m", 100, 0.5)
    assert (run.steps[2].input_tokens, run.metadata["program"]) == (100, "terminus-2")


def test_an_embedded_trajectory_is_a_run_of_the_same_session():
    inner = ATIF | {"session_id": None, "trajectory_id": "t2"}
    runs, _ = read(ATIF | {"subagent_trajectories": [inner], "final_metrics": {"total_prompt_tokens": 200}})
    assert [(run.session, run.input_tokens) for run in runs] == [("s1", 100), ("s1", 100)]
    assert runs[0].identity != runs[1].identity


def test_a_harbor_trial_is_scored_by_its_result(tmp_path, write, command):
    write("job/config.json", {"n_attempts": 1, "agents": []})
    write("job/trial/result.json", {"task_name": "make-a", "verifier_result": {"rewards": {"reward": 0.0}}})
    write("job/trial/agent/trajectory.json", ATIF)
    assert command(tmp_path)[0] == "1 run added."
    assert list(Run.objects.values_list("task_key", "status")) == [("make-a", "failed")]


TRACE_ID = "0a1b2c3d-4e5f-4061-8071-2a3b4c5d6e7f"
CALLING = {
    "role": "assistant",
    "content": "",
    "additional_kwargs": {"tool_calls": [{"id": "a", "function": {"name": "find", "arguments": "{}"}}]},
}
SCHEMA = {"role": "tool", "content": {"type": "function", "function": {"name": "find"}}}


def observation(second, type, name, input, output, **fields):
    times = {"startTime": f"2026-03-01T10:00:0{second}Z", "endTime": f"2026-03-01T10:00:0{second}.5Z"}
    said = {"input": json.dumps(input), "output": json.dumps(output)}
    return {"id": f"o{second}", "traceId": TRACE_ID, "type": type, "name": name, **times, **said, **fields}


SPENT = {
    "model": "m",
    "usageDetails": {"input": 10, "input_cached_tokens": 90, "output": 5, "total": 105},
    "totalCost": 0.25,
}
OBSERVATIONS = [
    observation(1, "GENERATION", "chat", [ASKED, SCHEMA], CALLING, **SPENT),
    observation(2, "TOOL", "find", {}, "gone", level="ERROR"),
    observation(
        3,
        "GENERATION",
        "chat",
        [ASKED, CALLING, {"role": "tool", "content": "gone", "tool_call_id": "a"}],
        "It is gone.",
        **SPENT,
    ),
]
TRACE = {
    "id": TRACE_ID,
    "projectId": "p",
    "name": "support",
    "timestamp": "2026-03-01T10:00:00Z",
    "input": '"Where is it?"',
    "output": '"It is gone."',
    "sessionId": "s1",
    "userId": "ana",
    "tags": ["Parcels"],
    "release": "1.2",
    "scores": [{"id": "x", "traceId": TRACE_ID, "name": "toxicity", "value": 1, "dataType": "NUMERIC"}],
}
LANGFUSE = {"trace": TRACE | {"observations": OBSERVATIONS}, "observations": OBSERVATIONS}


def snake(row):
    return {
        "".join(f"_{c.lower()}" if c.isupper() else c for c in name): value for name, value in row.items()
    }


ROWS = [
    snake(each | {name: TRACE[name] for name in ("sessionId", "userId", "tags", "release")})
    for each in OBSERVATIONS
]


@pytest.mark.parametrize(
    "content",
    [
        LANGFUSE,
        {"traces": [LANGFUSE["trace"]]},
        LANGFUSE["trace"],
        {"data": [LANGFUSE["trace"]], "meta": {}},
        lines(ROWS),
    ],
)
def test_a_langfuse_trace_is_one_run_in_each_kind_of_export(content):
    [run], problems = read(content)
    assert problems == []
    assert told(run) == [
        ("user", "Where is it?"),
        ("assistant", "", "find"),
        ("failed find", "gone"),
        ("assistant", "It is gone."),
    ]
    assert (run.input_tokens, run.output_tokens, run.cost, run.attempts[0].passed) == (200, 10, 0.5, None)
    assert (run.session, run.user, run.tags, run.metadata["release"]) == ("s1", "ana", ["parcels"], "1.2")
    assert run.started_at.isoformat().startswith("2026-03-01T10:00:0")


def test_a_langfuse_sheet_that_people_have_labelled_is_a_table():
    sheet = "id,timestamp,name,bookmarked,input,output,label\n7,2026-03-01 10:00:00,chat,false,Hi,Hello,"
    assert read(sheet)[0][0].extra["spans"] == 1
    assert read(f"{sheet}fail")[0][0].attempts[0].passed is False


def test_a_langfuse_trace_may_be_spread_over_files(write, command):
    scores = write("scores.jsonl", lines(map(snake, TRACE["scores"])))
    with pytest.raises(SystemExit, match="Nothing was imported"):
        command(scores)
    assert command(write("traces.jsonl", lines([TRACE | {"scores": ["x"]}])))[0] == "1 run added."
    assert command(scores)[0] == "0 runs added, 1 brought up to date."
    assert command(write("observations.json", OBSERVATIONS))[0] == "0 runs added, 1 brought up to date."
    assert command(write("whole.json", LANGFUSE))[0] == "0 runs added, 1 already imported."
    run = Run.objects.get()
    assert (run.tool_calls, run.metadata["score.toxicity"]) == (1, 1)


def score(name, value, comment="", source="API", **fields):
    said = {"name": name, "value": value, "comment": comment, "source": source, "dataType": "NUMERIC"}
    return {"id": name, "traceId": TRACE_ID, "timestamp": "2026-03-01T10:05:00Z", **said, **fields}


def test_langfuses_thumbs_are_feedback_and_its_annotators_comments_evidence(api, write, command):
    command(write("trace.json", LANGFUSE))
    scores = [
        score("user-feedback", 0, "Wrong town."),
        score("tone", 0, "Greet the customer first.", "ANNOTATION"),
        score("feedback", 1, "It is to the point.", "EVAL"),
        score("user_rating", 1),
        score("user_rating", 4, id="other"),
    ]
    for _ in range(2):
        command(write("scores.jsonl", lines(scores)))
    [thumb] = api.items("/feedback")
    assert (thumb["good"], thumb["comment"], thumb["created_at"][:16]) == (
        False,
        "Wrong town.",
        "2026-03-01T10:05",
    )
    assert [each["note"] for each in api.items("/corrections")] == ["Greet the customer first."]
    run = Run.objects.get()
    assert (run.status, run.metadata["score.feedback.comment"]) == ("unscored", "It is to the point.")


def test_a_trace_that_was_imported_before_times_were_kept_gains_them(write, command):
    command(path := write("trace.json", LANGFUSE))
    began = Run.objects.get().created_at
    Run.objects.update(undated=True, created_at=F("arrived_at"))
    assert command(path)[0] == "0 runs added, 1 brought up to date."
    assert Run.objects.values_list("undated", "created_at").get() == (False, began)
    assert command(path)[0] == "0 runs added, 1 already imported."


ODD = st.sampled_from([None, True, -1, 1e300, "", "x", [], [1], [{}], {}, {"type": []}, {"text": 1}])


@pytest.mark.parametrize("record", [{"input": [ASKED], "response": RESPONSE}, HERMES, ATIF, LANGFUSE])
@given(st.data())
def test_an_odd_value_anywhere_gives_a_run_or_a_problem(record, data):
    place = data.draw(st.sampled_from([each for each in places(record) if each]))
    assert any(read(json.dumps(replaced(record, place, data.draw(ODD)))))


FAILED_PART = {
    "type": "tool-find",
    "toolCallId": "a",
    "state": "output-error",
    "input": {},
    "errorText": "Gone.",
}


@pytest.mark.parametrize(
    "said",
    [
        [
            ASKED,
            {
                "role": "assistant",
                "parts": [{"type": "step-start"}, FAILED_PART, {"type": "text", "text": "No."}],
            },
        ],
        [
            {"type": "human", "content": "Where is it?"},
            {"type": "ai", "content": "", "tool_calls": [{"id": "a", "name": "find", "args": {}}]},
            {
                "type": "tool",
                "data": {"type": "tool", "content": "Gone.", "tool_call_id": "a", "status": "error"},
            },
            {"type": "ai", "content": "No."},
        ],
    ],
    ids=["vercel", "langchain"],
)
def test_a_report_takes_the_messages_that_a_framework_keeps(report, said):
    run = Run.objects.get(pk=report("Where is it?", output="No.", messages=said)["id"])
    steps = list(run.steps.values_list("name", "text", "is_error"))
    assert (run.tool_calls, steps[2:]) == (1, [("find", "Gone.", True), ("", "No.", False)])
