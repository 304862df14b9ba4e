"""The client for OpenAI's Chat Completions API and the many servers that imitate it."""

import json
from collections.abc import Sequence
from typing import Any

from thrice.llm import history, usage, wire
from thrice.llm.chat import Ending, Message, ModelRequest, Reply, ToolCall
from thrice.llm.models import Provider

KIND = "openai"
_ENDINGS: dict[str, Ending] = {"length": "truncated", "content_filter": "refused"}
# Room for 4,096 dimensions, written out in full.
_BYTES_PER_VECTOR = 128 * 1024


def complete(provider: Provider, request: ModelRequest) -> Reply:
    body = _body(provider, request)
    answer = wire.send(provider, "/chat/completions", body, _headers(provider))
    with wire.reading(provider, answer, "message"):
        reply = _reply(provider, answer, history.call_ids(request.messages))
    return usage.counted(reply, body, answer)


def embed(provider: Provider, texts: Sequence[str]) -> tuple[list[list[float]], Reply]:
    """The vectors, and a reply with no text that says what they used."""
    body = {"model": provider.model, "input": [text or " " for text in texts]}
    room = max(wire.MOST_BYTES, len(texts) * _BYTES_PER_VECTOR)
    answer = wire.send(provider, "/embeddings", body, _headers(provider), room)
    with wire.reading(provider, answer, "vector for each text"):
        found = {item.get("index", place): item["embedding"] for place, item in enumerate(answer["data"])}
        vectors = [[number + 0.0 for number in found[place]] for place in range(len(texts))]
        if len(found) != len(texts) or len(set(map(len, vectors))) != 1 or not vectors[0]:
            raise ValueError
    return vectors, usage.counted(Reply(""), body, answer)


def _headers(provider: Provider) -> dict[str, str]:
    key = wire.api_key(provider)
    return {"Authorization": f"Bearer {key}"} if key else {}


def _body(provider: Provider, request: ModelRequest) -> dict[str, Any]:
    # Many chat templates accept one system message only.
    system = "\n\n".join(history.system_parts(request.messages))
    messages = [{"role": "system", "content": system}] if system else []
    messages += map(_message, history.turns(request.messages, KIND, provider.source))
    tools = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    optional = {
        "temperature": None if provider.refuses_temperature else request.settings.temperature,
        provider.max_tokens_field: request.settings.max_tokens,
        "tools": tools or None,
    }
    given = {name: value for name, value in optional.items() if value is not None}
    return request.settings.extra | given | {"model": provider.model, "messages": messages}


def _message(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if message.raw:
        return dict(message.raw["message"])
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    return {"role": message.role, "content": message.text} | ({"tool_calls": calls} if calls else {})


def _reply(provider: Provider, answer: dict[str, Any], taken: set[str]) -> Reply:
    choice = answer["choices"][0]
    if choice.get("error") or choice.get("finish_reason") == "error":
        raise ValueError
    # The turn goes back unchanged, except for what its own server would refuse: null content, bad ids,
    # and calls that will get no answer.
    message = choice["message"] | {"role": "assistant", "content": choice["message"].get("content") or ""}
    ending = "refused" if message.get("refusal") else _ENDINGS.get(choice.get("finish_reason"), "complete")
    if ending != "complete" or not message.get("tool_calls"):
        message.pop("tool_calls", None)
    text = message["content"]
    if not isinstance(text, str):
        text = "".join(part.get("text") or "" for part in text)
    return Reply(
        text=text or str(message.get("refusal") or ""),
        calls=tuple(_call(call, taken) for call in message.get("tool_calls", [])),
        ending=ending,
        reasoning=str(message.get("reasoning_content") or message.get("reasoning") or ""),
        raw={"kind": KIND, "source": provider.source, "message": message},
        model=wire.model_name(provider, answer),
    )


def _call(call: dict[str, Any], taken: set[str]) -> ToolCall:
    """Reads a call. Its id and the type of its arguments are mended in the raw message too."""
    function = call["function"]
    call["id"] = history.own_id(call.get("id"), taken)
    if not isinstance(function.get("arguments"), str):
        function["arguments"] = json.dumps(function.get("arguments") or {}, ensure_ascii=False)
    return ToolCall(call["id"], str(function.get("name") or ""), function["arguments"])
