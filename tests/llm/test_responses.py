import pytest

from tests.llm.imitations import OpenAI
from tests.llm.vendors import LOOKUP, as_turn, ask, error, function_call, response, said
from thrice.llm import calls
from thrice.llm.chat import Busy, Message, ModelFault, ToolCall
from thrice.llm.models import Slot

HI = Message("user", "Hi")
THOUGHT = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": "Look it up."}],
    "encrypted_content": "first",
}


@pytest.fixture
def provider(connect, model):
    model.default = OpenAI()
    return connect(model, kind="responses")


def test_the_request_stores_nothing_and_translates_the_settings_of_chat(provider, model):
    extra = {
        "top_p": 0.9,
        "stop": ["END"],
        "verbosity": "low",
        "response_format": {"type": "json_schema", "json_schema": {"name": "post", "schema": {}}},
        "tool_choice": {"type": "function", "function": {"name": "lookup"}},
        "reasoning": {"summary": "auto"},
        "reasoning_effort": "high",
    }
    ask(provider, Message("system", "Be brief."), HI, tools=(LOOKUP,), max_tokens=5, extra=extra)
    assert model.requests[0].path == "/v1/responses"
    assert model.requests[0].body == {
        "model": "asked-for",
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "input": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}],
        "tools": [{"type": "function", **vars(LOOKUP), "strict": False}],
        "max_output_tokens": 16,
        "top_p": 0.9,
        "text": {"verbosity": "low", "format": {"type": "json_schema", "name": "post", "schema": {}}},
        "tool_choice": {"type": "function", "name": "lookup"},
        "reasoning": {"effort": "high", "summary": "auto"},
    }


def test_a_turn_goes_back_whole_and_commentary_is_no_part_of_an_answer(provider, model):
    aside = said("Checking.", phase="commentary")
    output = [THOUGHT, aside, function_call("a"), function_call("b", arguments="{oops")]
    model.will(response(*output), response(aside, said("Found.", phase="final_answer")))
    reply = ask(provider)
    assert (reply.text, reply.reasoning) == ("Checking.", "Look it up.")
    assert reply.calls == (ToolCall("a", "lookup", "{}"), ToolCall("b", "lookup", "{oops"))
    assert (
        ask(provider, HI, as_turn(reply), *(Message("tool", id, call_id=id) for id in "ba")).text == "Found."
    )
    results = [{"type": "function_call_output", "call_id": id, "output": id} for id in "ab"]
    assert model.requests[1].body["input"][1:] == output + results


def incomplete(reason):
    return {"status": "incomplete", "incomplete_details": {"reason": reason}}


@pytest.mark.parametrize(
    ("answer", "ending", "text"),
    [
        (response(THOUGHT, function_call(), **incomplete("max_output_tokens")), "truncated", ""),
        (response(THOUGHT, "Hal", function_call(), **incomplete("content_filter")), "refused", "Hal"),
        (
            response(said("", content=[{"type": "refusal", "refusal": "No."}]), function_call()),
            "refused",
            "No.",
        ),
        (response(THOUGHT), "complete", ""),
        (response(THOUGHT | {"encrypted_content": None}, "Hello"), "complete", "Hello"),
    ],
)
def test_no_part_of_a_reply_goes_back_that_would_be_refused(provider, model, answer, ending, text):
    model.will(answer)
    reply = ask(provider)
    assert (reply.ending, reply.text, reply.calls) == (ending, text, ())
    assert ask(provider, HI, as_turn(reply), HI).text == "Done."
    assert len(model.requests) == 2


@pytest.mark.parametrize(("code", "tries"), [("server_error", 5), ("invalid_prompt", 1)])
def test_a_failed_response_is_tried_again_only_if_that_may_help(provider, model, code, tries):
    model.default = response(function_call(), status="failed", error={"code": code, "message": "It broke."})
    with pytest.raises(ModelFault, match="It broke"):
        ask(provider)
    assert len(model.requests) == tries


def test_a_model_that_does_not_reason_is_not_asked_for_its_reasoning(provider, model):
    model.default = OpenAI(reasons=False)
    assert [ask(provider).text, ask(provider).text] == ["Done."] * 2
    assert ["include" in request.body for request in model.requests] == [True, False, False]


def test_a_model_that_is_only_on_responses_is_reached_under_a_limit_of_one_request(connect, model):
    model.default = OpenAI(on_chat=False)
    provider = connect(model, base_url=f"{model.url}/v1/chat/completions", rate_limit=1)
    with pytest.raises(Busy):
        ask(provider)
    Slot.objects.all().delete()
    assert ask(provider).text == "Done."
    assert [request.path for request in model.requests] == ["/v1/chat/completions", "/v1/responses"]


def test_a_gateway_without_responses_still_serves_agents_without_tools(connect, model):
    model.will(OpenAI(), error(404, "Not found."))
    provider = connect(model)
    with pytest.raises(ModelFault, match=r"use /v1/responses.*HTTP 404"):
        ask(provider, tools=(LOOKUP,))
    assert ask(provider).text == "Done."


def test_embeddings_still_work(provider, model):
    model.will({"data": [{"index": 0, "embedding": [1, 0]}]})
    assert calls.embed(provider, ["a"]) == [[1, 0]]
    assert model.requests[0].path == "/v1/embeddings"
