import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runs_app.shapes import calling, chat, lines, read, result


def only(content):
    [run], problems = read(content)
    assert problems == []
    return run


@pytest.mark.parametrize(
    "content",
    [
        chat(),
        [chat()],
        lines(chat()),
        {"messages": chat()},
        {"messages": json.dumps(chat())},
        {"conversations": chat()},
        {"conversations": [{"messages": chat()}]},
        {"messages": chat()[:1], "response": {"choices": [{"message": chat()[1]}]}},
        [{"role": "Human", "content": [{"type": "text", "text": "Where is my parcel?"}]}, chat()[1]],
    ],
)
def test_a_conversation_is_found_however_it_is_held(content):
    run = only(content)
    [attempt] = run.attempts
    assert (run.task, attempt.output, attempt.passed) == ("Where is my parcel?", "In Lyon.", None)
    assert [step.kind for step in attempt.steps] == ["user", "assistant"]


def test_lines_of_lists_and_of_labelled_messages_are_several_conversations():
    labelled = [chat(task)[turn] | {"session_id": task} for turn in (0, 1) for task in "ab"]
    for content in (lines([chat("a"), chat("b")]), lines(labelled)):
        assert [(run.task, len(run.attempts[0].steps)) for run in read(content)[0]] == [("a", 2), ("b", 2)]


def test_a_tau_bench_record_keeps_its_key_score_calls_and_other_fields():
    traj = [chat()[0], calling(("x", "find"), ("x", "track")), result("x", None), result("x", "Error: gone")]
    run = only([{"task_id": 0, "reward": 0.0, "info": {"reward_info": None}, "traj": traj, "trial": 2}])
    assert (run.task_key, run.attempts[0].passed) == ("0", False)
    assert [(step.name, step.is_error) for step in run.attempts[0].steps[2:]] == [
        ("find", False),
        ("track", True),
    ]
    assert run.extra == {"info": {"reward_info": None}, "trial": 2}


def test_a_tau2_bench_file_gives_its_simulations_with_rewards_usage_and_the_users_own_calls():
    usage = {"prompt_tokens": 10, "completion_tokens": 2}
    calls = [
        {"id": id, "name": name, "arguments": {"line": 1}} for id, name in (("a", "bill"), ("b", "plan"))
    ]
    messages = [
        {"role": "assistant", "content": "Hi!", "tool_calls": None, "usage": None},
        {"role": "user", "content": "No signal.", "usage": usage},
        {"role": "assistant", "content": None, "tool_calls": calls, "usage": usage},
        {"role": "tool", "id": "b", "content": "Not found", "error": True},
        {"role": "tool", "id": "a", "content": "12", "error": False},
        {"role": "user", "content": None, "tool_calls": [{"id": "c", "name": "reboot", "arguments": {}}]},
        {"role": "assistant", "content": "Fixed.", "usage": usage},
    ]
    simulation = {"id": "f3a1", "task_id": "7", "reward_info": {"reward": 1.0}, "messages": messages}
    run = only({"info": {}, "tasks": [{"id": "7"}], "simulations": [simulation]})
    steps = run.attempts[0].steps
    assert (run.task, run.task_key, run.attempts[0].passed) == ("No signal.", "7", True)
    assert (run.input_tokens, run.output_tokens) == (20, 4)
    assert [(step.name, step.is_error) for step in steps[3:5]] == [("plan", True), ("bill", False)]
    assert steps[5].text == "reboot({})"


def test_a_fine_tuning_record_with_the_older_function_call_is_read():
    call = {"role": "assistant", "weight": 0, "function_call": {"name": "find", "arguments": '{"id": 1}'}}
    run = only({"system": "Be kind.", "messages": [chat()[0], call, {"role": "function", "content": "ok"}]})
    steps = run.attempts[0].steps
    assert (steps[0].kind, steps[3].name) == ("system", "find")
    assert steps[2].data["calls"] == [{"id": "", "name": "find", "arguments": '{"id": 1}'}]


@pytest.mark.parametrize(
    ("fields", "passed"),
    [
        ({"score": 0.5}, True),
        ({"reward": "0.0"}, False),
        ({"passed": "TRUE"}, True),
        ({"score": 3, "success": False}, False),
        ({"reward": float("nan")}, None),
        ({"reward_info": None}, None),
    ],
)
def test_the_score_decides_the_result(fields, passed):
    assert only({"messages": chat(), **fields}).attempts[0].passed is passed


@pytest.mark.parametrize(("output", "text"), [("Lyon.", "Lyon."), ({"town": 1}, '{"town": 1}'), ("", "")])
def test_a_task_and_its_output_are_a_run_without_messages(output, text):
    run = only({"task": "Where?", "output": output, "id": 7, "score": 0, "reflections": ["Ask first."]})
    [attempt] = run.attempts
    assert [(step.kind, step.text) for step in attempt.steps] == [("user", "Where?"), ("assistant", text)]
    assert (run.task_key, attempt.output, attempt.passed) == ("7", text, False)
    assert (attempt.reflections, run.extra) == (["Ask first."], {})


def test_a_key_that_a_data_frame_wrote_as_a_float_is_the_same_key():
    assert only({"task_id": 17.0, "messages": chat()}).task_key == "17"


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (7, "neither a chat transcript"),
        ({"task": "Find it."}, "neither an `output` nor a list under `messages`"),
        ({"task": " ", "output": "Found."}, "needs a text in `task`"),
        ({"messages": [*chat(), "hello"]}, "Message 3 is not an object"),
        ({"messages": [{"role": "narrator"}]}, "unknown role 'narrator'"),
        ({"messages": []}, "no user message"),
        ({"messages": chat(), "score": "good"}, "'good' is not a number"),
        ({"messages": chat(), "task_id": "k" * 201}, "200 characters"),
        ({"messages": chat() * 5001}, "10,000 steps"),
        ({"messages": [{"role": "assistant", "tool_calls": "find"}]}, "not a list of objects"),
        ({"conversations": [{"from": "judge", "value": "Hi"}] * 2}, "unknown role 'judge'"),
    ],
)
def test_a_bad_record_is_reported_with_its_line_and_the_rest_are_kept(bad, said):
    runs, [problem] = read(lines([{"messages": chat("a")}, bad, {"messages": chat("b")}]))
    assert [run.task for run in runs] == ["a", "b"]
    assert problem.startswith("f.json, line 2: ")
    assert said in problem


ODD = st.sampled_from(
    [
        None,
        True,
        -1,
        1e308,
        10**400,
        "",
        "[",
        "user",
        [],
        [None],
        [[]],
        [{}],
        {},
        {"choices": [1]},
        [{"type": []}],
    ]
)
MESSAGE = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "tool"])},
    optional=dict.fromkeys(["content", "tool_calls", "function_call", "usage", "id", "error"], ODD),
)
FIELDS = ["task_id", "score", "tags", "usage", "reflections", "response", "choices", "is_solved", "solution"]


@given(st.dictionaries(st.sampled_from(FIELDS), ODD, max_size=3), st.lists(MESSAGE, max_size=3))
def test_a_record_with_fields_of_any_type_is_one_run_or_one_problem(fields, messages):
    runs, problems = read([fields | {"traj": [*chat(), *messages]}])
    assert len(runs) + len(problems) == 1


def test_a_tau_bench_run_keeps_its_user():
    record = {"info": {"task": {"user_id": "ada_7"}}, "traj": [{"role": "user", "content": "Hi."}]}
    assert only([record]).user == "ada_7"
