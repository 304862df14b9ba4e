"""Reads a message's content, whose blocks may be text, reasoning, tool calls and their results.

The blocks are Anthropic's or OpenAI's, or the parts that traces hold: GenAI's, Gemini's, Bedrock's, Vercel's.
"""

import json
import re
from typing import Any

from runs_app.failures.interruptions import is_pause
from runs_app.images import parts
from runs_app.runs.records import StepRecord

_CALL = re.compile(r"(?:\w+_)?tool[_-](?:use|call)|toolCall")
_RESULT = re.compile(r"(?:\w+_)?tool[_-](?:result|return|call_response)")
# Gemini and Bedrock give a block no type, and hold it under one of these names.
_HELD_CALLS = ("functionCall", "function_call", "toolUse")
_HELD_RESULTS = ("functionResponse", "function_response", "toolResult")
_CALL_IDS = ("tool_use_id", "tool_call_id", "toolCallId", "toolUseId", "id")
# Transcripts seldom mark a failed call, except by how its result begins.
_FAILURE = re.compile(
    r"\s*(?:error\b|traceback \(most recent|\{\s*\"error\"\s*:\s*(?!null|false|\"\"|\s))", re.IGNORECASE
)
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else _as_json(value)


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def first(fields: dict[str, Any], *names: str) -> Any:
    """The first of these fields that has a value."""
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None


def read(kind: str, content: Any) -> list[StepRecord]:
    """A message's steps. Tool results go before a user's words, but stay in place among an assistant's."""
    if not isinstance(content, list):
        return [StepRecord(kind, as_text(content))]
    steps: list[StepRecord] = []
    spoken: list[Any] = []
    for block in (each for part in content for each in _apart(part)):
        if (found := _held(block, _RESULT, _HELD_RESULTS)) is None:
            spoken.append(block)
            continue
        if spoken and kind == "assistant":
            steps.append(_spoken(kind, spoken))
            spoken = []
        steps.append(_result(found))
    if spoken or not steps:
        steps.append(_spoken("user" if steps and kind == "tool" else kind, spoken))
    return steps


def _apart(block: Any) -> list[Any]:
    """Vercel's chat messages hold a call and its result in one part, whose type names the tool."""
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        return [block]
    if not (kind.startswith(("tool-", "dynamic-tool")) and "state" in block and "toolCallId" in block):
        return [] if kind == "step-start" else [block]
    named = {
        "toolCallId": block["toolCallId"],
        "toolName": block.get("toolName") or kind.removeprefix("tool-"),
    }
    said = first(block, "errorText", "output")
    answer = named | {"type": "tool-result", "output": said, "is_error": bool(block.get("errorText"))}
    return [named | {"type": "tool-call", "input": block.get("input")}, *([] if said is None else [answer])]


def text_of(content: Any) -> str:
    """The words of a text or of a list of blocks. Anything else is kept as its JSON."""
    if isinstance(content, dict) and isinstance(content.get("content"), list) and not content.get("isError"):
        # As an MCP tool answers.
        content = content["content"] if content.keys() <= {"content", "isError"} else content
    is_blocks = isinstance(content, list) and any(
        isinstance(block, dict)
        and (block.get("type") == "text" or block.keys() == {"text"} or parts.as_text(block))
        for block in content
    )
    return "\n".join(map(_words, content)) if is_blocks else as_text(content)


def call(given: dict[str, Any]) -> dict[str, Any]:
    function = given["function"] if isinstance(given.get("function"), dict) else given
    return {
        "id": as_text(first(given, *_CALL_IDS)),
        "name": as_text(first(function, "name", "toolName"))[:200],
        "arguments": as_text(first(function, "arguments", "args", "input")),
        # As in a draft, an outside agent can say that its tool only reads, or that it held the call back.
        **({"mutating": False} if given.get("mutating") is False else {}),
        **({"stopped": True} if given.get("stopped") is True else {}),
    }


def result(call_id: Any, text: str, name: str = "", *, failed: bool = False) -> StepRecord:
    failed = (failed or bool(_FAILURE.match(text))) and not is_pause(text)
    return StepRecord("tool", text, name[:200], {"call_id": as_text(call_id)}, failed)


def _result(block: dict[str, Any]) -> StepRecord:
    given = first(block, "content", "response", "result", "output")
    said = text_of(given)
    return result(
        first(block, *_CALL_IDS),
        # Gemini puts a result's images beside it.
        "\n".join([said, *map(_words, as_list(block.get("parts")))]),
        as_text(first(block, "name", "toolName")),
        failed=block.get("is_error") is True
        or block.get("status") == "error"
        or as_object(given).get("type") in ("error-text", "error-json"),
    )


def _spoken(kind: str, listed: list[Any]) -> StepRecord:
    texts, thoughts, calls = [], [], []
    for block in listed:
        if (found := _held(block, _CALL, _HELD_CALLS)) is not None:
            calls.append(call(found))
        elif isinstance(block, dict) and block.get("type") in ("thinking", "reasoning", "redacted_thinking"):
            thoughts.append(as_text(first(block, "thinking", "text", "content")))
        elif as_object(block).get("thought") is True:
            thoughts.append(_words(block))
        else:
            texts.append(_words(block))
    data = {"calls": calls, "reasoning": "\n".join(filter(None, thoughts))}
    return StepRecord(kind, "\n".join(texts), data={name: value for name, value in data.items() if value})


def _held(block: Any, types: re.Pattern[str], names: tuple[str, ...]) -> dict[str, Any] | None:
    if not isinstance(block, dict) or block.get("type") == "text":
        return None
    if types.fullmatch(as_text(block.get("type"))[:60]):
        return block
    return found if isinstance(found := first(block, *names), dict) else None


def _words(block: Any) -> str:
    if not isinstance(block, dict):
        return as_text(block)
    # Data frames give every block every field, so an image can come with a null `text`.
    if block.get("text") is not None or block.get("type") in ("text", "refusal"):
        words = first(block, "text", "content", "value", "refusal")
        # The Assistants API puts a text's annotations beside its value.
        return as_text(words["value"] if as_object(words).keys() == {"value", "annotations"} else words)
    return parts.as_text(block) or as_text(block)
