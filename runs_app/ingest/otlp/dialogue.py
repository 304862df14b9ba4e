"""Finds what was said in a span, under whichever convention its instrumentation follows."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

from runs_app.images import markers
from runs_app.images.extraction import Known
from runs_app.ingest.otlp.wire import Attributes, RawSpan
from runs_app.runs import blocks
from runs_app.runs.blocks import as_object, as_text, first
from runs_app.runs.messages import limit_calls, steps_of, unwrapped
from runs_app.runs.records import MAX_STEPS, TOO_MANY_STEPS, StepRecord
from thrice.core.errors import Invalid, TooLarge
from thrice.core.redaction import mask_secrets
from thrice.core.text import MAX_VALUES, json_bytes, parse_json

_MOST_HELD = 250_000
_NUMBERED = re.compile(r"(\d{1,9})\.(?:message(?:_content)?\.|tool_call\.)?(?:function\.)?(.+)")
_ROLE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
# As smolagents writes them.
_ROLES = {"tool-call": "assistant", "tool-response": "user"}
# Where the inputs and outputs of a chain hold the words, likeliest first.
ASKED = ("input", "inputs", "query", "question", "task", "prompt", "user_input", "new_message", "message")
ANSWERED = ("final_output", "output", "outputs", "answer", "result", "response", "raw")
_WITHIN = ("messages", "content", "parts", "text", "kwargs", "args", "data")


class Reader:
    """Reads one request's messages into masked steps. Calls of a model repeat most, so each is read once."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str | bytes], list[StepRecord]] = {}
        self.name = cache(mask_secrets)
        self.images: Known = {}
        # The last resource, which its spans share, and its labels.
        self.resource: tuple[Attributes | None, dict[str, Any]] = None, {}
        # The messages and calls that it holds, and the messages that it has given, with their repeats.
        self.held = self._given = 0

    @property
    def half_full(self) -> bool:
        return 2 * self.held > _MOST_HELD or 2 * self._given > MAX_VALUES

    def steps(self, messages: Any, role: str) -> list[StepRecord]:
        messages = parsed(messages)
        if isinstance(messages, dict):
            messages = messages.get("messages", [messages])
        steps: list[StepRecord] = []
        for message in messages if isinstance(messages, list) else [messages]:
            if self.held > _MOST_HELD or self._given + len(steps) > MAX_VALUES:
                raise TooLarge(
                    f"A request may hold {_MOST_HELD:,} different messages and calls at most, "
                    f"and {MAX_VALUES:,} messages with their repeats."
                )
            words = _only_words(message)
            key = (role, json_bytes(message)) if words is None else (message["role"], words)
            if (known := self._known.get(key)) is None:
                known = _steps(message, role) if words is None else [StepRecord(key[0], mask_secrets(words))]
                self._known[key] = known
                for step in known:
                    self.held += 1 + len(step.data.get("calls", ()))
            steps += known
            if len(steps) > MAX_STEPS:
                raise TooLarge(TOO_MANY_STEPS)
        self._given += len(steps)
        return steps


def parsed(value: Any) -> Any:
    """Structured attributes mostly come as JSON text, which a length limit may have cut short."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        try:
            return parse_json(value)
        except Invalid:
            pass
    return value


def unquoted(value: Any) -> Any:
    """As `parsed`, for an attribute that is JSON even if it holds a plain text."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(Invalid):
            return parse_json(value)
    return parsed(value)


def inputs(span: RawSpan, reader: Reader) -> list[StepRecord]:
    given = span.attributes
    system, request = given.get("gen_ai.system_instructions"), {}
    if "gcp.vertex.agent.llm_request" in given:
        request = as_object(parsed(given["gcp.vertex.agent.llm_request"]))
        system = system or as_object(parsed(request.get("config"))).get("system_instruction")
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
    steps = reader.steps(messages, "user")
    if system and not any(step.kind == "system" for step in steps):
        steps.insert(0, StepRecord("system", mask_secrets(blocks.text_of(parsed(system)))))
    return steps


def outputs(span: RawSpan, reader: Reader) -> list[StepRecord]:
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
    return [step for step in reader.steps(messages, "assistant") if step.text or step.data]


def numbered(attributes: Attributes, prefix: str) -> list[dict[str, Any]]:
    """Flattened messages, calls or documents as objects again: `0.message.role` gives the first a `role`."""
    found: dict[int, dict[str, Any]] = {}
    for name, value in attributes.items():
        if name.startswith(prefix) and (parts := _NUMBERED.fullmatch(name, len(prefix))):
            found.setdefault(int(parts[1]), {})[parts[2]] = value
    return [found[number] for number in sorted(found)]


def words_in(value: Any, names: tuple[str, ...], depth: int = 0) -> str:
    """The question or the answer inside a chain's input or output, or nothing if it cannot be told."""
    value = parsed(value)
    if isinstance(value, str) or depth > 10:
        # LangChain's messages are sometimes written as Python shows them.
        said = isinstance(value, str) and not value.startswith(("content='", 'content="'))
        return value if said and not (depth > 1 and markers.MARKER.fullmatch(value)) else ""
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


def _steps(message: Any, role: str) -> list[StepRecord]:
    """What cannot be read as a message is kept as text."""
    try:
        steps = limit_calls(steps_of(_as_message(message, role)))
    except Invalid:
        steps = [StepRecord(role, as_text(message))]
    for step in steps:
        step.mask()
    return steps


def _only_words(message: Any) -> str | None:
    """The text of a message that holds nothing else, as most do."""
    if not isinstance(message, dict) or message.get("role") not in ("system", "user", "assistant"):
        return None
    if len(message) - ("finish_reason" in message) != 2:
        return None
    match message.get("parts"):
        case [{"type": "text", "content": str(text)} as part] if len(part) == 2:
            return text
    content = message.get("content")
    return content if isinstance(content, str) and not content.startswith("[{") else None


def _as_message(message: Any, role: str) -> Any:
    """Fills in the role, content and calls that each convention keeps in a place of its own."""
    if not isinstance(message, dict):
        return {"role": role, "content": message}
    message = unwrapped(message)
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
