import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs_app.ingest.otlp import dialogue, labels, spans
from runs_app.ingest.otlp.assembly import slug_of
from tests.runs_app.spans import (
    ASKED,
    CALL,
    RESULT,
    STEPS,
    agent,
    assembled,
    model,
    pairs,
    parcel,
    says,
    span,
    told,
    tool,
)
from thrice.core.text import checked_slug

DONE = says("assistant", "In Lyon.")
OLDER = {
    "llm.request.type": "chat",
    "gen_ai.usage.prompt_tokens": 150,
    "gen_ai.prompt.0.role": "system",
    "gen_ai.prompt.0.content": "Be brief.",
    "gen_ai.prompt.10.role": "tool",
    "gen_ai.prompt.10.content": "Lyon",
    "gen_ai.prompt.1.role": "user",
    "gen_ai.prompt.1.content": "Where is my parcel?",
    "gen_ai.prompt.2.role": "assistant",
    "gen_ai.prompt.2.tool_calls.0.name": "track",
    "gen_ai.completion.0.content": "In Lyon.",
}
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.token_count.prompt": "150",
    "llm.input_messages.0.message.role": "system",
    "llm.input_messages.0.message.content": "Be brief.",
    "llm.input_messages.1.message.role": "user",
    "llm.input_messages.1.message.contents.0.message_content.type": "text",
    "llm.input_messages.1.message.contents.0.message_content.text": "Where is my parcel?",
    "llm.input_messages.2.message.role": "assistant",
    "llm.input_messages.2.message.tool_calls.0.tool_call.function.name": "track",
    "llm.input_messages.3.message.role": "tool",
    "llm.input_messages.3.message.content": "Lyon",
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.content": "In Lyon.",
}
USAGE = {"gen_ai.usage.input_tokens": 150}
STRUCTURED = USAGE | {
    "gen_ai.system_instructions": ASKED[0]["parts"],
    "gen_ai.input.messages": [ASKED[1], CALL, RESULT],
    "gen_ai.output.messages": [DONE],
}
GEMINI = [
    {"role": "user", "parts": [{"text": "Where is my parcel?"}]},
    {"role": "model", "parts": [{"function_call": {"name": "track", "args": {}}}]},
    {"role": "user", "parts": [{"function_response": {"name": "track", "response": "Lyon"}}]},
]
ADK = USAGE | {
    "gcp.vertex.agent.llm_request": json.dumps(
        {"config": {"system_instruction": "Be brief."}, "contents": GEMINI}
    ),
    "gcp.vertex.agent.llm_response": '{"content": {"role": "model", "parts": [{"text": "In Lyon."}]}}',
}
VERCEL_MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Where is my parcel?"}]},
    {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c", "toolName": "track"}]},
    {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "result": "Lyon"}]},
]
VERCEL = USAGE | {"ai.prompt.messages": json.dumps(VERCEL_MESSAGES), "ai.response.text": "In Lyon."}
EVENTS = [
    {"name": f"gen_ai.{name}", "attributes": pairs(attributes)}
    for name, attributes in [
        ("system.message", {"content": "Be brief."}),
        ("user.message", {"content": '[{"text": "Where is my parcel?"}]'}),
        ("assistant.message", {"content": '[{"toolUse": {"toolUseId": "c", "name": "track"}}]'}),
        ("tool.message", {"content": '[{"toolResult": {"toolUseId": "c", "content": [{"text": "Lyon"}]}}]'}),
        ("choice", {"message": '[{"text": "In Lyon."}]'}),
    ]
]


@pytest.mark.parametrize(
    ("attributes", "events"),
    [*((each, []) for each in (OLDER, OPENINFERENCE, STRUCTURED, ADK, VERCEL)), (USAGE, EVENTS)],
)
def test_each_convention_gives_the_same_run(attributes, events):
    slug, run = assembled([span(2, 1, attributes, events=events)])
    assert (slug, run.task, run.attempts[0].output) == ("shop", "Where is my parcel?", "In Lyon.")
    assert (told(run), run.attempts[0].steps[3].name, run.input_tokens) == (STEPS, "track", 150)


@given(st.permutations(parcel()))
def test_the_order_of_spans_makes_no_difference(listed):
    slug, run = assembled(listed)
    assert (slug, told(run), run.input_tokens, run.output_tokens) == ("parcel-bot", STEPS, 250, 10)
    assert (run.model, run.seconds) == ("small", 8)


def test_usage_counts_once_at_any_depth():
    nested = [span(n, n - 1, model(ASKED, DONE), at=(n, 9000 - n)) for n in range(1, 3001)]
    _, run = assembled(nested)
    assert (run.input_tokens, len(told(run))) == (100, 3)


def test_a_sub_agent_adds_its_usage_and_its_turns_and_gives_neither_task_nor_output():
    inner = model([says("user", "Find 7.")], says("assistant", "Found."), 40)
    listed = [*parcel(), span(5, 3, agent("Finder"), at=(3.1, 3.4)), span(6, 5, inner, at=(3.2, 3.3))]
    slug, run = assembled(listed)
    assert (slug, run.task, run.attempts[0].output, run.input_tokens) == (
        "parcel-bot",
        "Where is my parcel?",
        "In Lyon.",
        290,
    )
    assert told(run) == [*STEPS[:4], ("user", "Find 7."), ("assistant", "Found."), STEPS[4]]
    assert [step.name for step in run.attempts[0].steps[4:]] == ["Finder", "Finder", ""]


def test_a_history_that_renames_and_parts_calls_repeats_none():
    calls = [{"type": "tool_call", "id": id, "name": "track", "arguments": {"n": id}} for id in "ab"]
    history = [says("assistant", call | {"id": f"fc_{call['id']}"}) for call in calls]
    history += [says("tool", {"type": "tool_call_response", "id": id, "response": id}) for id in "ba"]
    _, run = assembled(
        [span(1, 0, model(ASKED, says("assistant", *calls))), span(2, 0, model(ASKED + history, DONE))]
    )
    assert told(run) == [*STEPS[:3], ("tool", "a"), ("tool", "b"), STEPS[4]]


def test_a_call_that_is_really_made_twice_shows_twice():
    again = [*ASKED, CALL, RESULT]
    listed = [model(ASKED, CALL), tool(), model(again, CALL), tool(), model([*again, CALL, RESULT], DONE)]
    _, run = assembled([span(n, 0, attributes) for n, attributes in enumerate(listed, 1)])
    assert told(run) == [*STEPS[:4], *STEPS[2:]]


def test_a_chain_gives_the_question_and_not_the_prompt_that_was_made_of_it():
    chain = {
        "openinference.span.kind": "CHAIN",
        "input.value": json.dumps({"messages": [{"type": "human", "content": "Where?"}]}),
        "output.value": json.dumps({"input": "Where?", "answer": "Lyon, France."}),
    }
    found = {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": "7: Lyon"}
    _, run = assembled([span(1, 0, chain, at=(1, 9)), span(2, 1, found), span(3, 1, model(ASKED, DONE))])
    assert (run.task, run.attempts[0].output, told(run)[2]) == (
        "Where?",
        "Lyon, France.",
        ("tool", "7: Lyon"),
    )


def test_a_router_after_the_last_reply_does_not_give_the_output():
    router = {"openinference.span.kind": "CHAIN", "output.value": "__end__"}
    assert assembled([*parcel(), span(5, 1, router)])[1].attempts[0].output == "In Lyon."


def test_spans_without_messages_or_with_cut_ones_still_make_a_run():
    silent = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 9}
    _, run = assembled([span(2, 1, silent)])
    assert (run.task, run.input_tokens, told(run)[0][0]) == ("span 2", 9, "notice")
    _, run = assembled([span(2, 1, silent | {"gen_ai.input.messages": '[{"role": "user", "parts": [{"ty'})])
    assert run.task.startswith('[{"role"')
    assert assembled([span(1, 0, {"http.method": "GET"})]) is None


def test_a_failed_tool_is_a_failed_step_and_a_failed_agent_an_errored_run():
    failed = {"status": {"code": "STATUS_CODE_ERROR", "message": "No such parcel"}}
    first, _, last, root = parcel()
    _, run = assembled([first, span(3, 1, tool(result=""), **failed), last, root])
    assert (run.status, run.attempts[0].steps[3].is_error, told(run)[3][1]) == ("", True, "No such parcel")
    _, run = assembled([first, root | failed])
    assert (run.status, run.reason) == ("errored", "span 1 failed. No such parcel")


def test_labels_are_read_and_an_unusable_one_is_named():
    slug, run = assembled(parcel(agent="post", task_key=17, tags=["Refund", "eu"], score=False))
    assert (slug, run.task_key, run.tags, run.attempts[0].passed) == ("post", "17", ["eu", "refund"], False)
    _, run = assembled(parcel(task_key="k" * 201, tags="a, b"))
    assert (run.task_key, run.tags) == ("", ["a", "b"])
    assert "200 characters" in run.extra["thrice.task_key was not used"]


@given(st.text())
def test_any_name_gives_a_slug(name):
    checked_slug(slug_of(name))


NAMES = [*OLDER, *OPENINFERENCE, *STRUCTURED, *ADK, *VERCEL, *tool(), *spans._INPUT, *spans._OUTPUT]
NAMES += [*labels._READ, "metadata.user_id", "langsmith.span.kind", "logfire.msg_template", "events"]
NAMES += ["ai.operationId", *(f"langfuse.observation.{name}" for name in ("type", "input", "usage_details"))]
KEYS = st.sampled_from(["role", "parts", "type", "tool_calls", "toolUse", "id", "source", *dialogue._WITHIN])
WORDS = st.sampled_from(["", "chat", "tool", "agent", "user", "assistant", "tool_call", "tool_result", "[{"])
VALUES = st.recursive(
    WORDS | st.sampled_from([-1, 7, 1e300, True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
ODD_SPAN = st.tuples(st.integers(0, 4), st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=4))


@given(st.lists(ODD_SPAN, min_size=1, max_size=4))
def test_any_attributes_and_any_parents_give_the_same_result_in_either_order(shapes):
    listed = [span(n, parent, attributes, at=(1, 2)) for n, (parent, attributes) in enumerate(shapes, 1)]
    made = assembled(listed)
    assert made == assembled(listed[::-1])
    assert made is None or made[1].task
