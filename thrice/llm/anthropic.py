"""The client for Anthropic's Messages API."""

import json
from typing import Any

from thrice.llm import history, images, usage, wire
from thrice.llm.chat import Ending, Image, Message, ModelRequest, Quirk, Reply, ToolCall
from thrice.llm.models import Provider

KIND = "anthropic"
VERSION = "2023-06-01"
# The API requires a length, and thinking counts against it. An agent that sets none gets the first of these
# that the model takes. More would not be written within the time-out.
LENGTHS = (32_000, 16_000, 8192, 4096)
_CACHED = {"cache_control": {"type": "ephemeral"}}
_ENDINGS: dict[str, Ending] = {
    "end_turn": "complete",
    "tool_use": "complete",
    "stop_sequence": "complete",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
    "pause_turn": "paused",
}
Block = dict[str, Any]


def complete(provider: Provider, request: ModelRequest) -> Reply:
    body = _body(provider, request)
    answer = wire.send(provider, "/v1/messages", body, headers(provider))
    with wire.reading(provider, answer, "message"):
        reply = _reply(provider, answer, history.call_ids(request.messages))
    return usage.counted(reply, body, answer)


def headers(provider: Provider) -> dict[str, str]:
    key = wire.api_key(provider)
    return {"anthropic-version": VERSION} | ({"x-api-key": key} if key else {})


def _body(provider: Provider, request: ModelRequest) -> dict[str, Any]:
    settings = request.settings
    turns = history.turns(request.messages, KIND, provider.source)
    messages = _messages(turns)
    # Writing to the cache costs extra, so the conversation goes there only if it is likely to be sent again.
    if messages[-1]["role"] == "user" and (request.tools or len(messages) > 1):
        messages[-1]["content"][-1] |= _CACHED
    budget = usage.count(settings.extra, "thinking", "budget_tokens") or 0
    length = max(LENGTHS[request.quirks.count(Quirk.SHORTER)], budget + LENGTHS[-1])
    body = settings.extra | _tools(request, turns)
    body |= {
        "model": provider.model,
        "max_tokens": settings.max_tokens or length,
        "messages": messages,
    }
    if system := [{"type": "text", "text": text} for text in history.system_parts(request.messages)]:
        body["system"] = [system[0] | _CACHED, *system[1:]]
    if settings.temperature is not None and not provider.refuses_temperature:
        # This API's scale ends at 1 and OpenAI's at 2, and one agent may reach both.
        body["temperature"] = min(settings.temperature, 1)
    return body


def _tools(request: ModelRequest, turns: list[Message]) -> dict[str, Any]:
    tools: list[Block] = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    if tools:
        return {"tools": [*tools[:-1], tools[-1] | _CACHED]}
    # Calls in the history need tools to be declared, even when none is on offer now.
    used = sorted({call.name for turn in turns for call in turn.calls})
    if not used or "tools" in request.settings.extra:
        return {}
    declared = [{"name": name, "input_schema": {"type": "object"}} for name in used]
    return {"tools": declared, "tool_choice": {"type": "none"}}


def _messages(turns: list[Message]) -> list[dict[str, Any]]:
    """Turns that alternate, start with the user's, and are never empty."""
    messages: list[dict[str, Any]] = [{"role": "user", "content": []}]
    for turn in turns:
        role = "assistant" if turn.role == "assistant" else "user"
        blocks = _blocks(turn)
        if role == messages[-1]["role"]:
            messages[-1]["content"] += blocks
        elif blocks or role == "user":
            messages.append({"role": role, "content": blocks})
    return [message | {"content": message["content"] or _text(history.GO_ON)} for message in messages]


def _blocks(turn: Message) -> list[Block]:
    shown = images.parts(turn, lambda text: _text(text)[0], _image) if images.sent(turn) else []
    if turn.role == "tool":
        result: Block = {"type": "tool_result", "tool_use_id": turn.call_id}
        result["content"] = shown or (turn.text if turn.text.strip() else "(empty)")
        return [result | ({"is_error": True} if turn.is_error else {})]
    if shown and turn.role == "user":
        return shown
    if turn.raw:
        return list(turn.raw["message"]["content"])
    return _text(turn.text) + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in turn.calls
    ]


def _image(image: Image) -> Block:
    if image.url:
        return {"type": "image", "source": {"type": "url", "url": image.url}}
    return {
        "type": "image",
        "source": {"type": "base64", "media_type": image.media_type, "data": image.encoded},
    }


def _text(text: str) -> list[Block]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _reply(provider: Provider, answer: dict[str, Any], taken: set[str]) -> Reply:
    kinds = {block["type"] for block in answer["content"]}
    text = "".join(block["text"] for block in answer["content"] if block["type"] == "text")
    # An imitation of this API may give no reason. That will do for an answer, but not for a call.
    ending = wire.ending(
        answer.get("stop_reason") or ("none" if "tool_use" in kinds else "end_turn"), _ENDINGS
    )
    # The turn goes back unchanged, except for what the API would refuse: blank text, bad ids, and calls
    # that will get no answer.
    blocks = [
        block
        for block in answer["content"]
        if not (block["type"] == "text" and not block["text"].strip())
        and not (block["type"] == "tool_use" and ending in ("truncated", "refused"))
    ]
    calls = tuple(_call(block, taken) for block in blocks if block["type"] == "tool_use")
    return Reply(
        text=text,
        calls=calls,
        ending="complete" if calls else ending,
        only_thought=ending == "truncated" and not (text.strip() or "tool_use" in kinds),
        reasoning="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
        raw={"kind": KIND, "source": provider.source, "message": {"role": "assistant", "content": blocks}},
        model=wire.model_name(provider, answer),
    )


def _call(block: Block, taken: set[str]) -> ToolCall:
    """Reads a call. Its id and the type of its input are mended in the raw message too."""
    given = block.get("input") or {}
    block["id"] = history.own_id(block.get("id"), taken)
    block["input"] = given if isinstance(given, dict) else {}
    written = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return ToolCall(block["id"], str(block.get("name") or ""), written)
