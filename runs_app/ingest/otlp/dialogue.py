"""Finds what was said in a span, under whichever convention its instrumentation follows."""

import re
from typing import Any

from runs_app.ingest.otlp.wire import Attributes, RawSpan
from runs_app.runs import blocks
from runs_app.runs.blocks import as_object, as_text, first
from runs_app.runs.messages import steps_of
from runs_app.runs.records import StepRecord
from thrice.core.errors import Invalid
from thrice.core.text import parse_json

_NUMBERED = re.compile(r"(\d{1,9})\.(.+)")
_ROLE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
# As smolagents writes them.
_ROLES = {"tool-call": "assistant", "tool-response": "user"}
# Where the inputs and outputs of a chain hold the words, likeliest first.
ASKED = ("input", "inputs", "query", "question", "task", "prompt", "user_input", "new_message", "message")
ANSWERED = ("final_output", "output", "outputs", "answer", "result", "response", "raw")
_WITHIN = ("messages", "content", "parts", "text", "kwargs", "args", "data")


def parsed(value: Any) -> Any:
    """Structured attributes mostly come as JSON text, which a length limit may have cut short."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        try:
            return parse_json(value)
        except Invalid:
            pass
    return value


def inputs(span: RawSpan) -> list[StepRecord]:
    given = span.attributes
    request = as_object(parsed(given.get("gcp.vertex.agent.llm_request")))
    config = as_object(parsed(request.get("config")))
    system = first(given, "gen_ai.system_instructions") or config.get("system_instruction")
    messages = (
        first(given, "gen_ai.input.messages", "ai.prompt.messages")
        or numbered(given, "llm.input_messages.")
        or numbered(given, "gen_ai.prompt.")
        or first(given, "gen_ai.prompt", "llm.prompts")
        or request.get("contents")
        or [
            {"role": found[1]} | event | {"content": parsed(event.get("content"))}
            for name, event in span.events
            if (found := _ROLE_EVENT.fullmatch(name))
        ]
    )
    steps = _steps(messages, "user")
    if system and not any(step.kind == "system" for step in steps):
        steps.insert(0, StepRecord("system", blocks.text_of(parsed(system))))
    return steps


def outputs(span: RawSpan) -> list[StepRecord]:
    given = span.attributes
    text, calls = given.get("ai.response.text"), parsed(given.get("ai.response.toolCalls"))
    messages = (
        given.get("gen_ai.output.messages")
        or numbered(given, "llm.output_messages.")
        or numbered(given, "gen_ai.completion.")
        or given.get("gen_ai.completion")
        or as_object(parsed(given.get("gcp.vertex.agent.llm_response"))).get("content")
        or ([{"content": text, "tool_calls": calls}] if text or calls else [])
        or [_choice(event) for name, event in span.events if name == "gen_ai.choice"]
    )
    return [step for step in _steps(messages, "assistant") if step.text or step.data]


def numbered(attributes: Attributes, prefix: str) -> list[dict[str, Any]]:
    """Flattened messages, calls or documents as objects again: `0.message.role` gives the first a `role`."""
    found: dict[int, dict[str, Any]] = {}
    for name, value in attributes.items():
        if name.startswith(prefix) and (parts := _NUMBERED.fullmatch(name, len(prefix))):
            field = re.sub(r"^(?:message(?:_content)?\.|tool_call\.)?(?:function\.)?", "", parts[2])
            found.setdefault(int(parts[1]), {})[field] = value
    return [found[number] for number in sorted(found)]


def words_in(value: Any, names: tuple[str, ...], depth: int = 0) -> str:
    """The question or the answer inside a chain's input or output, or nothing if it cannot be told."""
    value = parsed(value)
    if isinstance(value, str) or depth > 10:
        # LangChain's messages are sometimes written as Python shows them.
        return value if isinstance(value, str) and not value.startswith(("content='", 'content="')) else ""
    if isinstance(value, list):
        inner = value[::-1]
    elif isinstance(value, dict):
        speaker = as_text(first(value, "role", "type")).lower()
        others = ("assistant", "ai", "model") if names == ASKED else ("user", "human")
        if speaker in (*others, "system", "tool"):
            return ""
        inner = [value.get(name) for name in (*names, *_WITHIN)]
    else:
        return ""
    return next((words for item in inner if (words := words_in(item, names, depth + 1))), "")


def _choice(event: Attributes) -> dict[str, Any]:
    message = parsed(event.get("message"))
    return message if isinstance(message, dict) else {"content": message}


def _steps(messages: Any, role: str) -> list[StepRecord]:
    """What cannot be read as a message is kept as text."""
    messages = parsed(messages)
    if isinstance(messages, dict):
        messages = messages.get("messages", [messages])
    steps = []
    for message in messages if isinstance(messages, list) else [messages]:
        try:
            steps += steps_of(_as_message(message, role))
        except Invalid:
            steps.append(StepRecord(role, as_text(message)))
    return steps


def _as_message(message: Any, role: str) -> dict[str, Any]:
    """Fills in the role, content and calls that each convention keeps in a place of its own."""
    if not isinstance(message, dict):
        return {"role": role, "content": message}
    if "parts" in message:
        return message | {"role": message.get("role") or role}
    content = message.get("content") or numbered(message, "contents.")
    if isinstance(content, str) and content.startswith("[{") and '"type"' in content[:40]:
        # A list of blocks that was flattened to text.
        content = parsed(content)
    calls = parsed(message.get("tool_calls")) or numbered(message, "tool_calls.")
    if name := first(message, "function_call_name", "function_call.name"):
        arguments = first(message, "function_call_arguments_json", "function_call.arguments")
        calls = calls or [{"name": name, "arguments": arguments}]
    role = _ROLES.get(as_text(message.get("role")), message.get("role") or role)
    return message | {"role": role, "content": content, "tool_calls": calls}
