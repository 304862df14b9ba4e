"""ShareGPT's turns as chat messages, with calls as LLaMA-Factory and Hermes write them."""

import re
from typing import Any

from runs_app.ingest.otlp.dialogue import parsed
from runs_app.runs.blocks import as_object, as_text, first

Message = dict[str, Any]
_ROLES = {
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool_response"), "tool"),
}
# Each stops at the next opening tag, so that a text of unclosed ones is still read in one pass.
_THOUGHT, _CALL, _RESULT = (
    re.compile(rf"<{tag}>((?:(?!<{tag}>).)*?)</{tag}>", re.DOTALL)
    for tag in ("think", "tool_call", "tool_response")
)


def is_turn(value: Any) -> bool:
    """Some data sets have its roles under OpenAI's names for the fields."""
    if not isinstance(value, dict):
        return False
    return ("from" in value and "value" in value) or as_text(value.get("role")) in _ROLES


def as_messages(turn: Message) -> list[Message]:
    speaker, text = as_text(first(turn, "from", "role")).strip().lower(), first(turn, "value", "content")
    role = _ROLES.get(speaker, speaker)
    if role == "tool":
        return [_result(each) for each in _RESULT.findall(as_text(text))] or [{"role": role, "content": text}]
    if role != "assistant" or not (isinstance(text, str) or speaker == "function_call"):
        return [turn | {"role": role, "content": text}]
    text = as_text(text)
    thoughts, words, calls = _THOUGHT.findall(text), _THOUGHT.sub("", text), []

    def taken(written: str, whole: str) -> str:
        """What is no call stays in the text."""
        found = parsed(written.strip())
        listed = found if isinstance(found, list) else [found]
        if not all("name" in as_object(each) for each in listed):
            return whole
        calls.extend(listed)
        return ""

    words = _CALL.sub(lambda found: taken(found[1], found[0]), words)
    words = taken(words, words) if speaker == "function_call" else words
    said = {"content": words.strip(), "reasoning": "\n".join(thoughts).strip()}
    return [turn | {"role": role, "tool_calls": calls or turn.get("tool_calls"), **said}]


def _result(written: str) -> Message:
    held = as_object(parsed(written.strip()))
    if "content" not in held:
        return {"role": "tool", "content": written.strip()}
    return {"role": "tool", "tool_call_id": held.get("tool_call_id"), "content": as_text(held["content"])}
