"""Replies that stop for an unknown reason, or before they have begun."""

import pytest

from tests.llm.imitations import Claude
from tests.llm.vendors import ask, function_call, message, response, tool_call, tool_use
from tests.support.servers import completion
from thrice.llm.chat import ModelFault


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        *(
            ("openai", completion("Hal", why, tool_calls=[tool_call()]))
            for why in ("abort", "error", "new", 7)
        ),
        *(("anthropic", message(tool_use(), stop_reason=why)) for why in ("schema_enforcement_failed", None)),
        *(
            ("responses", response(function_call(), status=why))
            for why in ("cancelled", "incomplete", "failed")
        ),
        (
            "responses",
            response(function_call(), incomplete_details={"reason": "reasoning_deadline_exceeded"}),
        ),
        ("responses", response(function_call(status="incomplete"))),
    ],
)
def test_a_reply_with_an_unknown_ending_is_asked_for_again(connect, server, kind, answer):
    server.will(answer)
    reply = ask(connect(server, kind=kind))
    assert (reply.text, reply.calls, len(server.requests)) == ("Done.", (), 2)


@pytest.mark.parametrize("reason", [None, "", "eos", "STOP", "function_call"])
def test_other_servers_words_for_a_normal_ending_are_understood(connect, model, reason):
    model.will(completion("", reason, tool_calls=[tool_call()]))
    assert len(ask(connect(model)).calls) == 1


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("openai", completion("", "length", reasoning_content="Hmm.")),
        ("anthropic", message({"type": "redacted_thinking", "data": "x"}, stop_reason="max_tokens")),
        ("responses", response(status="incomplete", incomplete_details={"reason": "max_output_tokens"})),
    ],
)
def test_only_an_answer_is_held_to_a_limit_that_thinking_uses_up(connect, server, kind, answer):
    provider = connect(server, kind=kind)
    server.will(answer, answer)
    with pytest.raises(ModelFault, match="on thinking"):
        ask(provider, max_tokens=777)
    for purpose in ("evaluate", "reflect", "act"):
        assert ask(provider, max_tokens=777, purpose=purpose).text == "Done."
    assert [b"777" in request.raw for request in server.requests] == [True, True, False, False, True]


def test_a_model_with_a_lower_ceiling_gets_the_longest_default_that_it_takes(connect, claude):
    claude.default = Claude(longest=8192)
    provider = connect(claude, kind="anthropic")
    assert [ask(provider).text, ask(provider).text] == ["Done."] * 2
    assert [request.body["max_tokens"] for request in claude.requests] == [32000, 16000, 8192, 8192]
    with pytest.raises(ModelFault, match="9000 > 8192"):
        ask(provider, max_tokens=9000)
