"""The client for OpenAI's Chat Completions API and the many servers that imitate it."""

import json
from collections.abc import Sequence
from typing import Any

from thrice.llm import history, images, usage, wire
from thrice.llm.chat import Ending, Message, ModelRequest, Quirk, Reply, ToolCall
from thrice.llm.models import Provider

KIND = "openai"
# OpenAI's own finish reasons, and what other servers call the same things.
_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"), "complete"),
    **dict.fromkeys(("tool_calls", "tool_call", "function_call", "tool_use"), "complete"),
    **dict.fromkeys(("length", "model_length", "max_tokens", "model_context_window_exceeded"), "truncated"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "sensitive"), "refused"),
}
# Room for 4,096 dimensions, written out in full.
_BYTES_PER_VECTOR = 128 * 1024


def complete(provider: Provider, request: ModelRequest) -> Reply:
    body = _body(provider, request)
    answer = wire.send(provider, "/chat/completions", body, headers(provider))
    with wire.reading(provider, answer, "message"):
        reply = _reply(provider, answer, history.call_ids(request.messages))
    return usage.counted(reply, body, answer)


def embed(provider: Provider, texts: Sequence[str]) -> tuple[list[list[float]], Reply]:
    """The vectors, and a reply with no text that says what they used."""
    body = {"model": provider.model, "input": [text or " " for text in texts]}
    room = max(wire.MOST_BYTES, len(texts) * _BYTES_PER_VECTOR)
    answer = wire.send(provider, "/embeddings", body, headers(provider), room)
    with wire.reading(provider, answer, "vector for each text"):
        found = {item.get("index", place): item["embedding"] for place, item in enumerate(answer["data"])}
        vectors = [[number + 0.0 for number in found[place]] for place in range(len(texts))]
        if len(found) != len(texts) or len(set(map(len, vectors))) != 1 or not vectors[0]:
            raise ValueError
    return vectors, usage.counted(Reply(""), body, answer)


def headers(provider: Provider) -> dict[str, str]:
    key = wire.api_key(provider)
    return {"Authorization": f"Bearer {key}"} if key else {}


def _body(provider: Provider, request: ModelRequest) -> dict[str, Any]:
    # Many chat templates accept one system message only.
    system = "\n\n".join(history.system_parts(request.messages))
    messages = [{"role": "system", "content": system}] if system else []
    turns = history.turns(request.messages, KIND, provider.source, tools_show=False)
    messages += [_message(turn, request) for turn in turns]
    length = (
        "max_completion_tokens"
        if Quirk.MAX_COMPLETION_TOKENS in request.quirks
        else provider.max_tokens_field
    )
    tools = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    optional = {
        "temperature": None if provider.refuses_temperature else request.settings.temperature,
        length: request.settings.max_tokens,
        "tools": tools or None,
    }
    given = {name: value for name, value in optional.items() if value is not None}
    return request.settings.extra | given | {"model": provider.model, "messages": messages}


def _message(message: Message, request: ModelRequest) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if message.role == "user" and images.sent(message):
        content = images.parts(
            message,
            lambda text: {"type": "text", "text": text},
            lambda image: {"type": "image_url", "image_url": {"url": image.as_url}},
        )
        return {"role": "user", "content": content}
    # With tools on offer, DeepSeek wants the field on every turn, even one that another model wrote.
    wanted = Quirk.NO_REASONING not in request.quirks and (
        message.reasoning or Quirk.ALL_REASONING in request.quirks
    )
    reasoning = {"reasoning_content": message.reasoning} if wanted and message.role == "assistant" else {}
    if message.raw:
        own = message.raw["message"]
        return dict(own if own.get("reasoning_content") else own | reasoning)
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    return {"role": message.role, "content": message.text, **reasoning} | (
        {"tool_calls": calls} if calls else {}
    )


def _reply(provider: Provider, answer: dict[str, Any], taken: set[str]) -> Reply:
    choice = answer["choices"][0]
    if choice.get("error"):
        raise ValueError
    # The turn goes back unchanged, except for what its own server would refuse: null content, bad ids,
    # and calls that will get no answer.
    message = choice["message"] | {"role": "assistant", "content": choice["message"].get("content") or ""}
    ending = (
        "refused" if message.get("refusal") else wire.ending(choice.get("finish_reason") or "stop", _ENDINGS)
    )
    asked = message.get("tool_calls")
    if ending != "complete" or not asked:
        message.pop("tool_calls", None)
    text = message["content"]
    if not isinstance(text, str):
        text = "".join(part.get("text") or "" for part in text)
    return Reply(
        text=text or str(message.get("refusal") or ""),
        calls=tuple(_call(call, taken) for call in message.get("tool_calls", [])),
        ending=ending,
        only_thought=ending == "truncated" and not (text.strip() or asked),
        reasoning=str(message.get("reasoning_content") or message.get("reasoning") or ""),
        raw={"kind": KIND, "source": provider.source, "message": message},
        model=wire.model_name(provider, answer),
        fingerprint=str(answer.get("system_fingerprint") or ""),
    )


def _call(call: dict[str, Any], taken: set[str]) -> ToolCall:
    """Reads a call. Its id and the type of its arguments are mended in the raw message too."""
    function = call["function"]
    call["id"] = history.own_id(call.get("id"), taken)
    if not isinstance(function.get("arguments"), str):
        function["arguments"] = json.dumps(function.get("arguments") or {}, ensure_ascii=False)
    return ToolCall(call["id"], str(function.get("name") or ""), function["arguments"])
