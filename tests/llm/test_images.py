import json

import pytest
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputParam
from pydantic import TypeAdapter

from tests.llm.vendors import VENDORS
from tests.support.images import data_url, encoded, has_base64, picture
from tests.support.servers import Response, Server
from thrice.llm import calls, images, truncation
from thrice.llm.chat import OLLAMA, Image, Message, ModelFault, ModelRequest, Reply, ToolCall

PNG, CHART = picture(), picture(1)
GIVEN, MADE = Image("[image a]", "image/png", PNG), Image("[image b]", "image/png", CHART)
CONVERSATION = [
    Message("user", "Plot it. [image a]", images=(GIVEN,)),
    Message("assistant", "", calls=(ToolCall("c1", "plot", "{}"), ToolCall("c2", "count", "{}"))),
    Message("tool", "[image b]", call_id="c1", images=(MADE,)),
    Message("tool", "7", call_id="c2"),
]


def ask(provider, messages=CONVERSATION):
    return calls.complete(provider, ModelRequest(messages, "act"))


def sent(connect, kind, messages=CONVERSATION, **settings):
    with Server(VENDORS[kind]("Done.")) as server:
        assert ask(connect(server, kind=kind, **settings), messages).unseen == ""
    return server.requests[0].body


def valid(value, sdk_type):
    """Whether the SDK's type takes all of it. Pydantic checks an `Iterable` only as it is read."""
    adapter = TypeAdapter(sdk_type)
    return json.loads(json.dumps(adapter.validate_python(value), default=list)) == value


def test_chat_completions_get_a_tools_image_in_a_users_turn_after_all_the_results(connect):
    messages = sent(connect, "openai")["messages"]
    assert valid(messages, list[ChatCompletionMessageParam])
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "tool", "user"]
    assert [message["content"][1:] for message in (messages[0], messages[4])] == [
        [{"type": "image_url", "image_url": {"url": data_url(image)}}] for image in (PNG, CHART)
    ]
    assert (messages[2]["content"], "[image b]" in messages[4]["content"][0]["text"]) == ("[image b]", True)


def test_responses_get_a_tools_image_in_its_output(connect):
    items = sent(connect, "responses")["input"]
    assert valid(items, ResponseInputParam)
    assert [items[0]["content"][1], items[3]["output"][1]] == [
        {"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in (PNG, CHART)
    ]
    assert len(items) == 5


def test_anthropic_gets_a_tools_image_in_its_result(connect):
    first, _, results = sent(connect, "anthropic")["messages"]
    assert [first["content"][1], results["content"][0]["content"][1]] == [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encoded(image)}}
        for image in (PNG, CHART)
    ]


def test_an_image_of_an_assistants_turn_follows_it_and_several_are_labelled(connect, kind):
    messages = [Message("user", "Draw."), Message("assistant", "Two.", images=(GIVEN, MADE))]
    body = sent(connect, kind, [*messages, Message("user", "Which is red?")])
    _, said, *later = body.get("messages") or body["input"]
    assert not has_base64(said)
    places = [json.dumps(later).index(each) for each in ("a]:", encoded(PNG), "b]:", encoded(CHART), "red?")]
    assert places == sorted(places)


def test_an_address_is_passed_on_only_to_a_provider_that_may_fetch(connect, server, kind):
    remote = [Message("user", "Look.", images=(Image("[image at it]", url="https://a.test/x.png"),))]
    reply = ask(connect(server, kind=kind), remote)
    assert reply.unseen == "The model did not see an image: Thrice does not fetch remote images."
    assert b"a.test" not in server.requests[0].raw
    assert "https://a.test/x.png" in str(sent(connect, kind, remote, name="second", fetches_images=True))


def test_a_model_that_takes_none_is_told_of_each(connect, server, kind):
    reply = ask(connect(server, kind=kind, refuses_images=True))
    assert reply.unseen == "The model did not see 2 images: the model takes no images."
    body = server.requests[0].raw.decode()
    assert ("You cannot see [image a]" in body, "You cannot see [image b]" in body) == (True, True)
    assert not has_base64(body)


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "Failed to deserialize: messages[0]: unknown variant `image_url`, expected `text` at line 1"),
        (400, "meta-llama/Llama-3-8B is not a multimodal model"),
        (400, "At most 0 image(s) may be provided in one prompt."),
        (400, "Model does not support images. Please use a model that does."),
        (400, "This model does not support image inputs"),
        (400, "messages[0].content must be a string"),
        (404, "No endpoints found that support image input"),
        (
            500,
            "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj",
        ),
    ],
)
def test_a_refusal_of_all_images_is_learned_once(connect, model, status, said):
    model.will(Response({"error": {"message": said}}, status))
    provider = connect(model)
    assert [bool(ask(provider).unseen) for _ in range(2)] == [True, True]
    assert [has_base64(request.raw) for request in model.requests] == [True, False, False]


@pytest.mark.parametrize(
    "said",
    [
        "Invalid image data",
        "Image format is not supported: image/webp",
        "image_url is not supported for http urls; use data URI",
        "This model does not support images larger than 5 MB",
        "Animated images are not supported",
    ],
)
def test_a_complaint_about_one_image_is_a_fault_and_teaches_nothing(connect, model, said):
    model.will(Response({"error": {"message": said}}, 400))
    provider = connect(model)
    with pytest.raises(ModelFault, match=said):
        ask(provider)
    assert ask(provider).unseen == ""


def test_an_estimate_counts_an_image_and_not_its_base64(connect, server, kind):
    server.default = {name: value for name, value in VENDORS[kind]("Done.").items() if name != "usage"}
    large = Image("[image a]", "image/png", picture(size=(300, 300)))
    reply = ask(connect(server, kind=kind), [Message("user", "Look.", images=(large,))])
    assert reply.estimated
    assert images.TOKENS < reply.input_tokens < images.TOKENS + 150


def test_a_count_that_a_dropped_image_would_explain_is_suspected_and_a_cheap_image_is_not():
    def suspected(read, *shown):
        turns = [
            Message("user", "Look.", images=shown),
            Message("assistant", "Yes."),
            Message("user", "And?"),
        ]
        return truncation.suspected(
            ModelRequest(turns, "act"), Reply("", input_tokens=read, fingerprint=OLLAMA)
        )

    assert (suspected(1025), suspected(1025, GIVEN)) == (False, True)
    assert (suspected(3100), suspected(3100, GIVEN)) == (False, True)
    request = ModelRequest([Message("user", "Look.", images=(GIVEN,))], "act")
    assert not truncation.suspected(request, Reply("", input_tokens=90, fingerprint=OLLAMA))
    assert truncation.probe(request).messages[1].images == (GIVEN,)
