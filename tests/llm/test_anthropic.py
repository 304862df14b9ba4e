import pytest

from tests.llm.vendors import LOOKUP, as_turn, ask, error, message, tool_use
from thrice.llm.chat import Message, ToolCall

HI = Message("user", "Hi")
CACHED = {"cache_control": {"type": "ephemeral"}}
THINKING = [
    {"type": "thinking", "thinking": "Look it up.", "signature": "c2ln"},
    {"type": "redacted_thinking", "data": "b3BhcXVl"},
]


@pytest.fixture
def provider(connect, claude):
    return connect(claude, kind="anthropic")


@pytest.mark.parametrize("given", ["", "/", "/v1", "/v1/", "/v1/messages"])
@pytest.mark.parametrize("prefix", ["", "/gateway"])
def test_the_address_works_with_or_without_the_version(provider, claude, prefix, given):
    provider.base_url = claude.url + prefix + given
    ask(provider)
    assert claude.requests[0].path == f"{prefix}/v1/messages"


def test_the_request_has_its_headers_a_length_and_a_cached_stable_part(provider, claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-0123456789")
    provider.api_key_env = "ANTHROPIC_API_KEY"
    ask(provider, Message("system", "Stable."), Message("system", "Changing."), HI)
    [request] = claude.requests
    headers = [request.headers[name] for name in ("x-api-key", "anthropic-version", "Authorization")]
    assert headers == ["sk-ant-0123456789", "2023-06-01", None]
    assert request.body == {
        "model": "asked-for",
        "max_tokens": 32000,
        "system": [{"type": "text", "text": "Stable.", **CACHED}, {"type": "text", "text": "Changing."}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}],
    }


def test_the_default_length_leaves_room_for_thinking(provider, claude):
    ask(provider, extra={"thinking": {"type": "enabled", "budget_tokens": 40000}})
    ask(provider, max_tokens=50)
    assert [request.body["max_tokens"] for request in claude.requests] == [44096, 50]


def test_thinking_goes_back_unchanged_and_every_call_is_answered_in_the_next_message(provider, claude):
    answer = message(*THINKING, "Checking.", tool_use("a"), tool_use("b"), stop_reason="tool_use")
    claude.will(answer)
    reply = ask(provider, tools=(LOOKUP,))
    assert (reply.text, reply.reasoning, reply.ending) == ("Checking.", "Look it up.", "complete")
    assert reply.calls == (ToolCall("a", "lookup", "{}"), ToolCall("b", "lookup", "{}"))
    results = [Message("tool", "Down.", call_id="b", is_error=True), Message("tool", "Found.", call_id="a")]
    ask(provider, HI, as_turn(reply), *results, tools=(LOOKUP,))
    body = claude.requests[1].body
    assert body["tools"] == [
        {"name": "lookup", "description": LOOKUP.description, "input_schema": LOOKUP.parameters, **CACHED}
    ]
    assert [turn["content"] for turn in body["messages"]] == [
        [{"type": "text", "text": "Hi"}],
        answer["content"],
        [
            {"type": "tool_result", "tool_use_id": "a", "content": "Found."},
            {"type": "tool_result", "tool_use_id": "b", "content": "Down.", "is_error": True, **CACHED},
        ],
    ]


def test_missing_and_repeated_ids_are_replaced(provider, claude):
    claude.will(message(tool_use("a"), tool_use("a"), tool_use(None)))
    reply = ask(provider)
    assert len({call.id for call in reply.calls} - {None}) == 3
    assert [block["id"] for block in reply.raw["message"]["content"]] == [call.id for call in reply.calls]


def test_a_paused_turn_is_sent_back_as_the_last_message(provider, claude):
    answer = message({"type": "server_tool_use", "id": "s", "name": "web_search"}, stop_reason="pause_turn")
    claude.will(answer)
    reply = ask(provider)
    assert (reply.ending, reply.calls) == ("paused", ())
    ask(provider, HI, as_turn(reply))
    assert claude.requests[1].body["messages"][-1] == {"role": "assistant", "content": answer["content"]}


@pytest.mark.parametrize(("reason", "ending"), [("max_tokens", "truncated"), ("refusal", "refused")])
def test_a_truncated_or_refused_reply_has_no_calls(provider, claude, reason, ending):
    claude.will(message("", tool_use(), stop_reason=reason))
    reply = ask(provider)
    assert (reply.ending, reply.calls) == (ending, ())
    ask(provider, HI, as_turn(reply), Message("user", "Again."))
    assert [turn["role"] for turn in claude.requests[1].body["messages"]] == ["user"]


def test_input_includes_both_cache_counts_each_at_its_own_price(connect, claude):
    cache = {"cache_read_input_tokens": 2000, "cache_creation_input_tokens": 400}
    claude.will(message("Hi", usage={"input_tokens": 100, "output_tokens": 10, **cache}))
    prices = {"input_price": 3, "cached_input_price": 0.3, "cache_write_price": 3.75, "output_price": 15}
    reply = ask(connect(claude, kind="anthropic", **prices))
    assert (reply.input_tokens, reply.cost) == (2500, pytest.approx((300 + 600 + 1500 + 150) / 1e6))


def test_a_conversation_that_nearly_fills_the_context_shortens_no_other_reply(connect, model):
    provider = connect(model, kind="anthropic")
    full = error(400, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000")
    model.will(full, full, message("Done."), message("Done."))
    ask(provider, Message("user", "A long conversation"))
    ask(provider, Message("user", "A short one"))
    assert [request.body["max_tokens"] for request in model.requests] == [32_000, 16_000, 8192, 32_000]
