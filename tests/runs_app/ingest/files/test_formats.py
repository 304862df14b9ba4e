"""Anthropic's messages, Claude Code, SWE-agent and OTLP files."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs_app.models import Run, Step
from tests.fuzz.mutations import places, replaced
from tests.runs_app.shapes import chat, lines, read
from tests.runs_app.spans import STEPS, parcel, post, request, span, told

KEY = "sk-ant-" + "a1B2" * 8


def use(id, name="Bash"):
    return {"type": "tool_use", "id": id, "name": name, "input": {"command": "ls"}}


def gave(id, content, **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **fields}


def text(words):
    return {"type": "text", "text": words}


ANTHROPIC = {
    "request": {
        "system": [text("Be brief.") | {"cache_control": {"type": "ephemeral"}}],
        "messages": [
            {"role": "user", "content": "Café?"},
            {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": "Hm."}, use("a"), use("b", "Map")],
            },
            {
                "role": "user",
                "content": [text("Go on."), gave("b", [text("gone")], is_error=True), gave("a", "ok")],
            },
        ],
    },
    "response": {
        "role": "assistant",
        "content": [
            use("s", "web_search") | {"type": "server_tool_use"},
            gave("s", "Lyon") | {"type": "web_search_tool_result"},
            text("In Lyon."),
        ],
        "usage": {"input_tokens": 3, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 7},
    },
}


def session(id="s1"):
    def line(kind, content, reply=None, output=0, **fields):
        usage = {"input_tokens": 2, "cache_read_input_tokens": 98, "output_tokens": output}
        return {
            "type": kind,
            "message": {"role": kind, "content": content, "id": reply, "usage": usage},
            **fields,
        }

    listed = [
        line("user", "Caveat: local commands follow.", isMeta=True),
        line("user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
        line("user", [text("<ide_opened_file>a.py</ide_opened_file>"), text("Tidy the café.")]),
        line("assistant", [text("Looking.")], "m1", 1),
        line("assistant", [use("a", "Task")], "m1", 1),
        line("user", "List the files.", isSidechain=True),
        line("assistant", [text("Two files.")], "m2", 4, isSidechain=True),
        line("user", [gave("a", "Two files.")]),
        line("assistant", [use("b")], "m1", 30),
        line("user", [gave("b", "denied", is_error=True)]),
        {"type": "file-history-snapshot"},
        line("assistant", [text("Tidied.")], "m3", 6),
        line("assistant", [text("API Error: 529")], "m4", isApiErrorMessage=True),
    ]
    return [
        each | {"sessionId": id, "uuid": f"{id}-{n}", "parentUuid": f"{id}-{n - 1}" if n else None}
        for n, each in enumerate(listed)
    ]


MOVES = [
    {"thought": "Look.", "action": "ls -F", "observation": "a.py"},
    {"thought": "Done.", "action": "submit", "observation": "diff"},
]
ISSUE = "We are solving this.\nISSUE:\nCafé rounds down\n\nINSTRUCTIONS:\nFix it."
SWE = {
    "environment": "main",
    "trajectory": MOVES,
    "history": [
        {"role": "user", "content": "A demonstration.", "is_demo": True},
        {"role": "user", "content": ISSUE},
        {"role": "assistant", "content": "Look.\n```\nls -F\n```", "thought": "Look.", "action": "ls -F"},
        {"role": "user", "content": "a.py"},
        {"role": "assistant", "content": "Done.\n```\nsubmit\n```", "thought": "Done.", "action": "submit"},
    ],
    "info": {"submission": "\ndiff", "model_stats": {"tokens_sent": 9, "instance_cost": 0.5}},
}
FILES = {"anthropic": [ANTHROPIC], "claude-code": session(), "swe-agent": [SWE], "otlp": [request(parcel())]}


def only(content):
    [run], problems = read(content)
    assert problems == []
    return run


def test_anthropic_blocks_become_calls_results_and_reasoning():
    run = only(ANTHROPIC)
    steps = run.attempts[0].steps
    assert [(step.kind, step.name, step.text, step.is_error) for step in steps[3:]] == [
        ("tool", "Map", "gone", True),
        ("tool", "Bash", "ok", False),
        ("user", "", "Go on.", False),
        ("assistant", "", "", False),
        ("tool", "web_search", "Lyon", False),
        ("assistant", "", "In Lyon.", False),
    ]
    assert (steps[0].text, run.task, run.input_tokens) == ("Be brief.", "Café?", 100)
    assert (steps[2].data["reasoning"], steps[2].data["calls"][0]["arguments"]) == (
        "Hm.",
        '{"command": "ls"}',
    )


def test_a_claude_code_session_is_one_run_whose_replies_and_usage_count_once():
    run = only(lines([*session(), session()[4]]))
    assert (run.task, run.attempts[0].output) == ("Tidy the café.", "Tidied.")
    assert (run.input_tokens, run.output_tokens) == (300, 40)
    assert [(step.kind, step.name, step.text) for step in run.attempts[0].steps[3:]] == [
        ("assistant", "", "Looking."),
        ("tool", "Task", "Two files."),
        ("tool", "Bash", "denied"),
        ("user", "subagent", "List the files."),
        ("assistant", "subagent", "Two files."),
        ("assistant", "", "Tidied."),
        ("notice", "", "API Error: 529"),
    ]


def test_joined_sessions_are_parted_and_a_resumed_one_is_not():
    assert len(read(lines([*session("a"), *session("b")]))[0]) == 2
    assert len(read(lines([*session("a"), *session("b")[1:]]))[0]) == 1


def test_claude_codes_streamed_output_gives_its_result_and_cost():
    streamed = [
        {"type": "system", "subtype": "init", "session_id": "s"},
        {"type": "assistant", "message": {"role": "assistant", "content": [text("Hi.")]}, "session_id": "s"},
        {"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": 0.25},
    ]
    run = only(lines(streamed))
    assert (run.task, run.attempts[0].output, run.cost) == ("Claude Code session s", "Done.", 0.25)


def test_a_session_that_has_gone_on_is_brought_up_to_date_and_keeps_its_review(api, write, command):
    early, whole = write("a.jsonl", lines(session()[:5])), write("b.jsonl", lines(session()))
    command(early)
    pk = Run.objects.get().pk
    api.post(f"/runs/{pk}/verdict", good=False)
    api.post(f"/runs/{pk}/corrections", note="Ask first.", step=4)
    assert command(whole)[0] == "0 runs added, 1 brought up to date."
    assert command(early, whole)[0] == "0 runs added, 2 already imported."
    assert list(Run.objects.values_list("status", "output", "corrections__step")) == [
        ("failed", "Tidied.", 4)
    ]


def test_swe_agent_commands_are_tool_calls_with_or_without_a_history():
    run = only({"a__b-7.traj.json": SWE})
    assert (run.task, run.task_key, run.attempts[0].output) == ("Café rounds down", "a__b-7", "diff")
    assert (run.attempts[0].passed, run.input_tokens, run.cost) == (None, 9, 0.5)
    config = json.dumps({"problem_statement": {"text": "Rounds down", "id": "k"}})
    bare = only({"trajectory": MOVES, "replay_config": config, "info": {"resolved": True}})
    assert (bare.task, bare.task_key, bare.attempts[0].passed) == ("Rounds down", "k", True)
    assert bare.attempts[0].steps == run.attempts[0].steps[2:]
    assert [step.name for step in bare.attempts[0].steps] == ["", "ls", "", "submit"]
    assert len(only({"attempts": [SWE, SWE]}).attempts) == 2


def test_a_mini_swe_agent_trajectory_is_read():
    messages = [
        {"role": "user", "content": "<pr_description>\nRounds down\n</pr_description>"},
        {"role": "assistant", "content": "THOUGHT: look\n```bash\nls\n```"},
        {"role": "user", "content": "a.py"},
        {"role": "exit", "content": "Submitted"},
    ]
    run = only({"trajectory_format": "mini-swe-agent-1.1", "messages": messages, "instance_id": "k"})
    assert (run.task, run.task_key, told(run)[2:]) == (
        "Rounds down",
        "k",
        [("tool", "a.py"), ("notice", "Submitted")],
    )


def test_a_trace_spread_over_files_is_one_run(write, command):
    first, second = (
        write("a.jsonl", lines(request([each]) for each in parcel()[:2])),
        write("b.json", request(parcel()[2:])),
    )
    assert command(first, second)[0] == "1 run added, 1 brought up to date."
    assert command(second, first)[0] == "0 runs added, 2 already imported."
    assert (Run.objects.get().agent, list(Step.objects.values_list("kind", "text"))) == ("bot", STEPS)


def test_bad_lines_and_spans_are_reported_with_their_places():
    runs, problems = read(lines([*session()[:3], 7, {"type": "user", "message": "oops"}, *session()[3:]]))
    assert (runs, [problem.split(":")[0] for problem in problems]) == (
        [only(lines(session()))],
        ["f.json, line 4", "f.json, line 5"],
    )
    other = span(1, 0, {"http.method": "GET"}, trace=2)
    runs, problems = read(lines([request([*parcel(), {"spanId": "?"}, other]), {"resourceSpans": 1}]))
    places = ["f.json, line 1, span 5", "f.json, line 2", f"f.json, trace {2:032x}"]
    assert ([told(run) for run in runs], [problem.split(":")[0] for problem in problems]) == ([STEPS], places)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_that_was_saved_again_reads_the_same(name, encoding):
    values = FILES[name]
    for layout in (lines(values), json.dumps(values, indent=2, ensure_ascii=False)):
        assert only(layout.replace("\n", "\r\n").encode(encoding)) == only(lines(values))


def test_secrets_are_masked_on_every_way_in(api, agent, write, command, upload):
    for name, values in FILES.items():
        content = lines(values).replace("Café", f"{KEY} ").replace("café", KEY).replace("Lyon", KEY)
        command(write(f"{name}.json", content))
    upload(write("up.json", {"messages": chat(KEY), "config": {"api_key": "9f8e" * 8}, "reflections": [KEY]}))
    api.post("/runs/report", agent="bot", task=KEY, output=KEY, messages=chat(KEY, KEY))
    api.post("/runs", agent="writer", task=KEY, messages=chat(KEY, KEY))
    stored = [
        str(
            [
                *Run.objects.filter(pk=run.pk).values(),
                *run.steps.values(),
                *run.attempts.values(),
                *run.reflections.values(),
            ]
        )
        for run in Run.objects.all()
    ]
    assert [("[masked]" in each, KEY in each or "9f8e" * 8 in each) for each in stored] == [(True, False)] * 7


ODD = [None, True, -1, 1e308, 10**400, "", " ", "{", "user", [], [None], [[]], [{}], {}, {"type": []}]


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_any_value_in_any_place_gives_runs_or_problems(name, data):
    path = data.draw(st.sampled_from(places(FILES[name])[1:]))
    runs, problems = read(lines(replaced(FILES[name], path, data.draw(st.sampled_from(ODD)))))
    assert runs or problems
    assert all(run.task and run.task_key and run.identity for run in runs)


@pytest.mark.parametrize(
    ("name", "task", "tokens", "calls", "problems"),
    [
        ("runs/claude-code-sanitised-v2.1-small.jsonl", "Hello", 10, 3, 0),
        ("runs/claude-code-sanitised-v2.1-subagent.jsonl", "Search the repo for TODO", 0, 1, 0),
        ("runs/claude-code-synthetic-edge-cases.jsonl", "Here's a message", 488, 3, 6),
        ("runs/swe-agent.traj", "TimeDelta serialization precision", 0, 11, 0),
        ("otlp/agent-prism_rag_earnings_agent.json", "what was meta's revenue", 629, 1, 0),
        ("otlp/agentevals_tempo_export_with_batches.json", "list all helm releases", 4648, 1, 0),
        ("otlp/strands_openai_agents_genai_live_spans.json", "Look up the stock price", 1870, 5, 0),
        ("otlp/strands_openai_agents_openinference_live_spans.json", "What is 42", 1228, 4, 0),
    ],
)
def test_published_transcripts_and_traces_read_as_expected(
    samples, command, name, task, tokens, calls, problems
):
    command(samples / name)
    assert command(samples / name)[0].startswith("0 runs added, 1 already imported")
    run = Run.objects.get()
    assert (run.task.startswith(task), run.input_tokens, run.tool_calls) == (True, tokens, calls)
    assert len(read((samples / name).read_bytes())[1]) == problems


def test_published_traces_are_taken_live(samples, api):
    for path in sorted((samples / "otlp").iterdir()):
        assert post(api, path.read_bytes()).json() == {}
    assert [run["input_tokens"] for run in api.items("/runs?agent=helm-agent")] == [4648]
    assert Run.objects.count() == 4
