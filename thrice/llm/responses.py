"""The client for OpenAI's Responses API. Nothing is stored there: each request holds the conversation."""

import json
import re
from typing import Any

from thrice.llm import history, images, openai, usage, wire
from thrice.llm.chat import OLLAMA, Ending, Message, ModelRequest, Quirk, Reply, ToolCall
from thrice.llm.models import Provider

KIND = "responses"
_FEWEST_TOKENS = 16
_ENDINGS: dict[str, Ending] = {
    "completed": "complete",
    "max_output_tokens": "truncated",
    "content_filter": "refused",
}
# Settings of Chat Completions that this API has no counterpart for, and would refuse.
_CHAT_ONLY = ("frequency_penalty", "logit_bias", "logprobs", "n", "presence_penalty", "seed", "stop")
# Ollama gives no fingerprint here, but no other server's ids are so short.
_OLLAMAS_ID = re.compile(r"resp_\d{1,6}")
Item = dict[str, Any]


def complete(provider: Provider, request: ModelRequest) -> Reply:
    body = _body(provider, request)
    answer = wire.send(provider, "/responses", body, openai.headers(provider))
    with wire.reading(provider, answer, "output"):
        reply = _reply(provider, answer, history.call_ids(request.messages))
    return usage.counted(reply, body, answer)


def _body(provider: Provider, request: ModelRequest) -> dict[str, Any]:
    settings = request.settings
    # Some models put `instructions` after the input, where no cache reaches it.
    system = "\n\n".join(history.system_parts(request.messages))
    items: list[Item] = [{"role": "system", "content": system}] if system else []
    items += [
        item for turn in history.turns(request.messages, KIND, provider.source) for item in _items(turn)
    ]
    optional = {
        "temperature": None if provider.refuses_temperature else settings.temperature,
        "max_output_tokens": settings.max_tokens and max(settings.max_tokens, _FEWEST_TOKENS),
        # Strict tools, which are the default here, would make every optional argument required.
        "tools": [{"type": "function", **vars(tool), "strict": False} for tool in request.tools] or None,
    }
    given = {name: value for name, value in optional.items() if value is not None}
    body: dict[str, Any] = {"store": False, **_translated(settings.extra), **given}
    body |= {"model": provider.model, "input": items}
    if Quirk.NO_ENCRYPTED_REASONING not in request.quirks and isinstance(body.get("include", []), list):
        body["include"] = [*body.get("include", []), "reasoning.encrypted_content"]
    return body


def _translated(extra: dict[str, Any]) -> dict[str, Any]:
    """An agent's settings may have been written for Chat Completions."""
    body = {name: value for name, value in extra.items() if name not in _CHAT_ONLY}
    for name in ("max_tokens", "max_completion_tokens"):
        if name in body:
            body["max_output_tokens"] = body.pop(name)
    for name, (group, inner) in {
        "reasoning_effort": ("reasoning", "effort"),
        "verbosity": ("text", "verbosity"),
        "response_format": ("text", "format"),
    }.items():
        if name in body and isinstance(body.get(group, {}), dict):
            body[group] = {inner: _flat(body.pop(name))} | body.get(group, {})
    if "tool_choice" in body:
        body["tool_choice"] = _flat(body["tool_choice"])
    return body


def _flat(setting: Any) -> Any:
    """Chat Completions writes `{"type": T, T: {…}}` where this API writes `{"type": T, …}`."""
    if isinstance(setting, dict) and isinstance(inner := setting.get(str(setting.get("type"))), dict):
        return {"type": setting["type"], **inner}
    return setting


def _items(turn: Message) -> list[Item]:
    if turn.role == "tool":
        return [{"type": "function_call_output", "call_id": turn.call_id, "output": _content(turn)}]
    if turn.raw:
        return list(turn.raw["message"]["output"])
    said = [{"role": turn.role, "content": _content(turn)}] if turn.text or turn.role == "user" else []
    return said + [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in turn.calls
    ]


def _content(turn: Message) -> str | list[Item]:
    if turn.role == "assistant" or not images.sent(turn):
        return turn.text
    return images.parts(
        turn,
        lambda text: {"type": "input_text", "text": text},
        lambda image: {"type": "input_image", "image_url": image.as_url, "detail": "auto"},
    )


def _reply(provider: Provider, answer: dict[str, Any], taken: set[str]) -> Reply:
    output: list[Item] = answer["output"]
    messages, thoughts, asked = (
        [item for item in output if item["type"] == kind]
        for kind in ("message", "reasoning", "function_call")
    )
    if not asked:
        # Commentary tells of work under way, and is no part of the answer.
        messages = [item for item in messages if item.get("phase") != "commentary"] or messages
    parts = [part for item in messages for part in item["content"]]
    refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
    unfinished = (item["status"] for item in asked if item.get("status") not in (None, "completed"))
    reason = (answer.get("incomplete_details") or {}).get("reason") or answer.get("status") or "completed"
    reason = next(unfinished, reason) if reason == "completed" else reason
    ending = "refused" if refusal else wire.ending(reason, _ENDINGS)
    text = "".join(part["text"] for part in parts if part["type"] == "output_text") or refusal
    # Reasoning goes back only with what followed it, and only if it holds more than a stored item's id.
    whole = ending == "complete" and bool(messages or asked)
    whole &= all(item.get("encrypted_content") or item.get("content") for item in thoughts)
    return Reply(
        text=text,
        calls=tuple(_call(item, taken) for item in asked if ending == "complete"),
        ending=ending,
        only_thought=ending == "truncated" and not (text.strip() or asked),
        reasoning="\n\n".join(
            part["text"] for item in thoughts for part in item.get("summary") or item.get("content") or []
        ),
        raw={"kind": KIND, "source": provider.source, "message": {"output": output}} if whole else None,
        model=wire.model_name(provider, answer),
        fingerprint=OLLAMA if _OLLAMAS_ID.fullmatch(str(answer.get("id"))) else "",
    )


def _call(item: Item, taken: set[str]) -> ToolCall:
    """Reads a call. Its id and the type of its arguments are mended in the raw item too."""
    item["call_id"] = history.own_id(item.get("call_id"), taken)
    if not isinstance(item.get("arguments"), str):
        item["arguments"] = json.dumps(item.get("arguments") or {}, ensure_ascii=False)
    return ToolCall(item["call_id"], str(item.get("name") or ""), item["arguments"])
