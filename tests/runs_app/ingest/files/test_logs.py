"""The sessions of Codex, Gemini CLI, Cursor and OpenClaw, and the files that lie beside them."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs_app.models import Run
from tests.fuzz.mutations import places, replaced
from tests.runs_app.shapes import lines, read, records, told

ID = "0a1b2c3d-4e5f-4061-8071-2a3b4c5d6e7f"


def at(second):
    return f"2026-03-01T10:00:{second:02}Z"


def item(second, type, **payload):
    return {"timestamp": at(second), "type": "response_item", "payload": {"type": type, **payload}}


def event(second, type, **payload):
    return {"timestamp": at(second), "type": "event_msg", "payload": {"type": type, **payload}}


def says(second, role, *texts):
    return item(
        second, "message", role=role, content=[{"type": "input_text", "text": each} for each in texts]
    )


def used(second, total, last):
    usage = {
        "total_token_usage": {"input_tokens": total},
        "last_token_usage": {"input_tokens": last, "output_tokens": 5},
    }
    return event(second, "token_count", info=usage)


def header(id, second=0, **fields):
    return {
        "timestamp": at(second),
        "type": "session_meta",
        "payload": {"id": id, "timestamp": at(second), **fields},
    }


AGENTS = "# AGENTS.md instructions for /repo\n\n<INSTRUCTIONS>\nUse pnpm.\n</INSTRUCTIONS>"
ENVIRONMENT = "<environment_context>\n<cwd>/repo</cwd>\n</environment_context>"
FAILED = "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\n1 failed"
CODEX = [
    header("s1", cwd="/repo", git={"branch": "main"}),
    says(1, "user", AGENTS, ENVIRONMENT),
    {"timestamp": at(1), "type": "turn_context", "payload": {"model": "gpt-5"}},
    says(2, "user", "# Context from my IDE setup:\n\n## My request for Codex:\nFix the test.\n"),
    event(2, "user_message", message="Fix the test."),
    item(3, "reasoning", summary=[{"type": "summary_text", "text": "Run it."}], encrypted_content="x"),
    says(3, "assistant", "Running it."),
    item(3, "function_call", name="exec_command", arguments="{}", call_id="a"),
    item(3, "custom_tool_call", name="apply_patch", input="*** Begin Patch", call_id="b"),
    used(3, 100, 100),
    item(4, "function_call_output", call_id="a", output=FAILED),
    item(4, "custom_tool_call_output", call_id="b", output='{"output":"Done","metadata":{"exit_code":0}}'),
    used(4, 100, 100),
    event(5, "agent_message", message="Fixed."),
    says(5, "assistant", "Fixed."),
    {"type": "token_usage_record", "payload": {"usage": {"input_tokens": 150, "output_tokens": 5}}},
    used(6, 250, 150),
]


def gemini_call(id, status, response):
    result = [{"functionResponse": {"id": id, "name": "read_file", "response": response}}]
    return {"id": id, "name": "read_file", "args": {"path": id}, "status": status, "result": result}


ASKED = {
    "id": "1",
    "type": "user",
    "content": [{"text": "Sum up @a"}, {"text": "--- Content from referenced files ---"}],
}
THINKS = {
    "id": "2",
    "type": "gemini",
    "content": "",
    "model": "gemini-2.5-pro",
    "thoughts": [{"subject": "Plan", "description": "Read both."}],
    "tokens": {"input": 100, "output": 5, "thoughts": 20, "cached": 50},
}
CALLS = THINKS | {
    "toolCalls": [gemini_call("a", "success", {"output": "A"}), gemini_call("b", "error", {"error": "No b"})]
}
ANSWERS = {"id": "4", "type": "gemini", "content": "It says A.", "timestamp": at(9)}
SESSION = {"sessionId": "s1", "projectHash": "p", "startTime": at(0)}
GEMINI = [
    SESSION,
    {
        "$set": {
            "messages": [{"id": "0", "type": "user", "content": "<session_context>Linux</session_context>"}]
        }
    },
    ASKED,
    THINKS,
    CALLS,
    {"id": "3", "type": "user", "content": [part for call in CALLS["toolCalls"] for part in call["result"]]},
    {"$set": {"messages": [ASKED | {"content": "cut"}]}},
    ANSWERS,
]


def cursor_says(role, text, *blocks):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *blocks]}}


CURSOR = [
    cursor_says(
        "user",
        "<timestamp>Sunday, Mar 1, 2026, 1:00 PM (UTC+3)</timestamp>\n<attached_files>a.ts</attached_files>\n"
        "<user_query>\nRename <b>it</b>.\n</user_query>",
    ),
    cursor_says("assistant", "On it.\n\n[REDACTED]", {"type": "tool_use", "name": "Grep", "input": {}}),
    {"type": "turn_ended", "status": "error", "error": "User aborted request"},
    cursor_says("assistant", "Renamed."),
]


def entry(id, parent, role, content, **fields):
    message = {"role": role, "content": content, **fields}
    return {"type": "message", "id": id, "parentId": parent, "timestamp": at(int(id)), "message": message}


CHAT = 'Sender (untrusted metadata):\n```json\n{"sender_id": "42"}\n```\n\n[Sun 2026-03-01 10:00 UTC]'
OPENCLAW = [
    {"type": "session", "version": 3, "id": "s1", "timestamp": at(0), "cwd": "/w"},
    entry("1", None, "user", f"{CHAT} Book a table.\n[message_id: 7]"),
    entry(
        "2",
        "1",
        "assistant",
        [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "toolCall", "id": "a", "name": "book", "arguments": {}},
        ],
        model="claude-x",
        usage={"input": 10, "output": 5, "cacheRead": 80, "cacheWrite": 10, "cost": {"total": 0.25}},
    ),
    entry(
        "3",
        "2",
        "toolResult",
        [{"type": "text", "text": "Full"}],
        toolCallId="a",
        toolName="book",
        isError=True,
    ),
    entry("4", "3", "assistant", "[[reply_to_current]] It is full.", model="claude-x"),
    entry("5", "4", "assistant", "It is full.", model="delivery-mirror"),
    entry("6", "1", "assistant", [], model="claude-x", stopReason="error", errorMessage="529 Overloaded"),
]
LOGS = {"codex": CODEX, "gemini": GEMINI, "cursor": CURSOR, "openclaw": OPENCLAW}


def test_a_codex_rollout_has_each_message_and_token_once():
    [run], problems = read(lines(CODEX))
    assert (problems, run.task, run.attempts[0].output) == ([], "Fix the test.", "Fixed.")
    assert told(run) == [
        ("system", AGENTS),
        ("system", ENVIRONMENT),
        ("system", "# Context from my IDE setup:"),
        ("user", "Fix the test."),
        ("assistant", "Running it.", "exec_command", "apply_patch"),
        ("failed exec_command", FAILED),
        ("apply_patch", "Done"),
        ("assistant", "Fixed."),
    ]
    assert run.steps[4].data["reasoning"] == "Run it."
    assert [step.input_tokens for step in run.steps if step.kind == "assistant"] == [100, 150]
    assert (run.model, run.input_tokens, run.output_tokens, run.session) == ("gpt-5", 250, 10, "s1")
    assert run.metadata == {"program": "Codex", "folder": "/repo", "branch": "main"}
    assert (run.finished_at - run.started_at).seconds == 6
    assert [step.seconds for step in run.steps[3:]] == [None, 1, 1, 1, 1]


def test_older_rollouts_have_bare_items_or_usage_before_its_turn():
    items = [each["payload"] for each in CODEX if each["type"] == "response_item"]
    opening = {"id": "s1", "timestamp": at(0), "instructions": None}
    for older in (lines([opening, {"record_type": "state"}, *items]), {"session": opening, "items": items}):
        [run], _ = read(older)
        assert (told(run), run.session) == (told(read(lines(CODEX))[0][0]), "s1")
    early = [CODEX[3], used(3, 100, 100), CODEX[7], CODEX[10], used(4, 250, 150), says(5, "assistant", "Ok")]
    assert [step.input_tokens for step in read(lines(early))[0][0].steps] == [0, 0, 100, 0, 150]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Exit code: 2\nWall time: 1 seconds\nOutput:\nno", True),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1", False),
        ('{"output":"no","metadata":{"exit_code":1}}', True),
        ("apply_patch verification failed: no such line", True),
        ("exec command rejected by user", True),
        ("Plan updated", False),
    ],
)
def test_a_codex_call_has_failed_if_its_result_begins_so(output, failed):
    [run], _ = read(lines([CODEX[3], CODEX[7], item(4, "function_call_output", call_id="a", output=output)]))
    assert run.steps[-1].is_error is failed


def test_a_fork_and_a_sub_agent_share_their_sessions_task_and_joined_files_are_apart():
    fork = [header("s2", 20, forked_from_id="s1"), *CODEX]
    spawned = [header("s3", 30, source={"subagent": {"thread_spawn": {"parent_thread_id": "s1"}}}), CODEX[3]]
    runs, _ = read(lines([*CODEX, *fork]))
    assert [(run.session, run.task_key) for run in [*runs, *read(lines(spawned))[0]]] == [
        ("s1", "s1"),
        ("s2", "s1"),
        ("s1", "s1"),
    ]


def test_a_gemini_session_is_the_same_as_lines_and_as_one_object():
    [run], problems = read(lines(GEMINI))
    assert problems == []
    assert told(run)[2:] == [
        ("user", "Sum up @a"),
        ("assistant", "", "read_file", "read_file"),
        ("read_file", "A"),
        ("failed read_file", "No b"),
        ("assistant", "It says A."),
    ]
    assert (run.task, run.model, run.input_tokens, run.output_tokens) == (
        "Sum up @a",
        "gemini-2.5-pro",
        100,
        25,
    )
    assert run.steps[3].data["reasoning"] == "Plan: Read both."
    assert told(read(SESSION | {"messages": [ASKED, CALLS, ANSWERS]})[0][0]) == told(run)[1:]


def test_cursors_task_is_the_query_and_its_path_names_the_session():
    name = f"{ID}/subagents/{ID[::-1][:8]}{ID[8:]}.json"
    [run], _ = read({name: lines(CURSOR)})
    assert told(run) == [
        ("system", "<attached_files>a.ts</attached_files>"),
        ("user", "Rename <b>it</b>."),
        ("assistant", "On it.", "Grep"),
        ("notice", "The turn ended early: User aborted request"),
        ("assistant", "Renamed."),
    ]
    assert (run.session, run.started_at) == (ID, datetime(2026, 3, 1, 10, tzinfo=UTC))
    [other], _ = read({f"{ID}.json": lines(CURSOR)})
    assert other.identity != run.identity


def test_openclaws_task_is_what_was_sent_and_its_copy_of_a_reply_is_no_step():
    [run], _ = read(lines(OPENCLAW))
    assert told(run) == [
        ("system", CHAT),
        ("user", "Book a table."),
        ("assistant", "", "book"),
        ("failed book", "Full"),
        ("assistant", "It is full."),
        ("notice", "The conversation goes on from an earlier point."),
        ("failed notice", "529 Overloaded"),
    ]
    assert (run.user, run.model, run.input_tokens, run.cost) == ("42", "claude-x", 100, 0.25)


@pytest.mark.parametrize("name", LOGS)
def test_a_log_that_has_grown_updates_its_run_and_an_older_copy_does_not(name, write, command):
    log = LOGS[name]
    start = lines(log[:-3] if name != "cursor" else log[:2])
    assert command(write("log.jsonl", start))[0] == "1 run added."
    assert command(write("log.jsonl", lines(log)))[0] == "0 runs added, 1 brought up to date."
    for again in (lines(log), start):
        assert command(write("copy.jsonl", again))[0] == "0 runs added, 1 already imported."
    [whole], _ = read(lines(log))
    run = Run.objects.get()
    assert [step.text for step in run.steps.all()] == [step.text for step in whole.steps]
    assert (run.created_at, run.input_tokens) == (whole.started_at, whole.input_tokens)


ODD = st.sampled_from([None, True, -1, 1e300, "", "x", [], [1], [{}], {}, {"type": []}, {"text": 1}])


@pytest.mark.parametrize("name", LOGS)
@given(st.data())
def test_an_odd_value_anywhere_gives_a_run_or_a_problem(name, data):
    place = data.draw(st.sampled_from([each for each in places(LOGS[name]) if each]))
    assert any(read(lines(replaced(LOGS[name], place, data.draw(ODD)))))


CLAUDE = [{"type": "user", "sessionId": ID, "timestamp": at(1), "message": {"role": "user", "content": "Hi"}}]
SIDE_FILES = {
    "history.jsonl": lines([{"display": "Hi", "timestamp": 1, "project": "/repo"}] * 2),
    "settings.json": {"model": "opus", "permissions": {"allow": []}},
    "mcp-needs-auth.json": {},
    "todos/1.json": [],
    "plugins/demo/runs.json": records(1),
    "projects/repo/sessions-index.json": {"version": 1, "entries": [{"sessionId": ID, "firstPrompt": "Hi"}]},
    "projects/repo/empty.jsonl": "",
    "projects/repo/summary.jsonl": lines([{"type": "summary", "summary": "Hi", "leafUuid": "1"}]),
    "projects/repo/snapshot.jsonl": lines(
        [{"type": "file-history-snapshot", "messageId": "1", "snapshot": {}}]
    ),
    "projects/repo/memory/MEMORY.md": "- Use pnpm.",
    f"projects/repo/{ID}/subagents/agent-1.meta.json": {"agentType": "Explore"},
    f"projects/repo/{ID}/tool-results/toolu_1.json": [{"input": "a", "output": "b"}],
    f"projects/repo/{ID}/tool-results/toolu_2.json": '[{"cut',
    "tmp/p/logs.json": [{"sessionId": "s1", "messageId": 0, "type": "user", "message": "Hi"}],
    "tmp/p/checkpoint-a.json": [{"role": "user", "parts": [{"text": "Hi"}]}],
}


def test_side_files_are_skipped_and_counted(tmp_path, write, command):
    for name, content in {**SIDE_FILES, f"projects/repo/{ID}.jsonl": lines(CLAUDE)}.items():
        write(f".claude/{name}", content)
    out, err = command(tmp_path / ".claude")
    assert (out, f"{len(SIDE_FILES)} files skipped." in err) == ("1 run added.", True)
    run = Run.objects.get()
    assert (run.task, run.created_at.isoformat()) == ("Hi", "2026-03-01T10:00:01+00:00")


def test_a_broken_log_among_them_is_still_an_error(tmp_path, write, command):
    write("good.jsonl", lines(CLAUDE))
    write("bad.jsonl", '{"type": "user", "mess')
    with pytest.raises(SystemExit, match="1 of the files"):
        command(tmp_path)


def test_a_side_file_that_is_named_says_what_it_is(write, upload):
    index = write("sessions-index.json", SIDE_FILES["projects/repo/sessions-index.json"])
    alone = upload(index)
    assert alone.state == "failed"
    assert alone.tally["problems"] == [
        "sessions-index.json: It is a side file of a coding agent, and holds no conversation."
    ]
    together = upload(index, write("s.jsonl", lines(CLAUDE)))
    assert (together.state, together.tally["skipped"], together.tally["problems"]) == ("done", 1, [])


def test_the_published_logs_are_one_run_each(command, samples):
    assert command(Path(samples, "runs/other-tools"))[0] == "5 runs added."
    assert command(Path(samples, "runs/other-tools"))[0] == "0 runs added, 5 already imported."
    assert dict(Run.objects.values_list("task", "input_tokens")) == {
        "List the files": 16341,
        "List the files.": 0,
        "Hello": 10,
        "what's your name": 1115,
        "List files": 0,
    }
    assert "image_url" not in json.dumps(list(Run.objects.values_list("task", "output")))
