"""Says under the usual names what LangSmith, Langfuse, Logfire and Vercel's AI SDK put under their own."""

from typing import Any

from runs_app.ingest.otlp.dialogue import parsed, unquoted
from runs_app.ingest.otlp.wire import Attributes, RawSpan
from runs_app.runs import messages
from runs_app.runs.blocks import as_list, as_object, as_text, first
from thrice.llm.usage import Usage, stated_in

_KIND = "openinference.span.kind"


def translate(span: RawSpan) -> None:
    """Adds to the span's attributes. One that it has already stays."""
    given = span.attributes
    for mark, translation in _TRANSLATIONS:
        if mark in given:
            for name, value in translation(given).items():
                if value is not None:
                    given.setdefault(name, value)
    if "logfire.msg_template" in given:
        span.name = as_text(given.get("logfire.msg")) or span.name


def _langsmith(given: Attributes) -> Attributes:
    kind = as_text(given["langsmith.span.kind"]).lower()
    asked, answer = given.pop("gen_ai.prompt", None), given.pop("gen_ai.completion", None)
    found = {_KIND: "unknown" if kind == "parser" else kind, "input.value": asked, "output.value": answer}
    if kind != "llm":
        return found
    used = stated_in(parsed(given.get("langsmith.metadata.usage_metadata")))
    return found | _exchange(parsed(asked), parsed(answer)) | _usage(used)


def _langfuse(given: Attributes) -> Attributes:
    def stated(name: str) -> Any:
        return unquoted(given.get(f"langfuse.observation.{name}"))

    kind, asked, answer = as_text(stated("type")).lower(), stated("input"), stated("output")
    found = {
        # A plain span is an agent's work only if it holds something.
        _KIND: {"generation": "llm", "event": "unknown", "span": None}.get(kind, kind),
        "input.value": as_text(asked) or None,
        "output.value": as_text(answer) or None,
    }
    if kind != "generation":
        return found
    found["gen_ai.request.model"] = stated("model.name")
    found["gen_ai.usage.cost"] = as_object(stated("cost_details")).get("total")
    return found | generation(asked, answer, as_object(stated("usage_details")))


def generation(asked: Any, answer: Any, details: dict[str, Any]) -> Attributes:
    """The messages and tokens of a call that Langfuse recorded, in a span or in an export."""
    return _exchange(asked, answer) | _usage(_langfuse_usage(details))


def _langfuse_usage(details: dict[str, Any]) -> Usage | None:
    """Langfuse counts cached input and reasoning apart, under names that say which side they are on."""

    def tokens(*words: str) -> int:
        return sum(messages.as_count(n) for name, n in details.items() if any(map(name.__contains__, words)))

    if not details.keys() & {"input", "output"}:
        return stated_in(details)
    cache = tokens("cached", "cache_read"), tokens("cache_creation", "cache_write")
    return Usage(tokens("input"), tokens("output"), *cache)


def _logfire(given: Attributes) -> Attributes:
    """Its spans of the OpenAI Agents SDK, which list a call's reply after the messages that it was sent."""
    template = as_text(given["logfire.msg_template"])
    if template.startswith("Function: {name}"):
        called = {"input.value": given.get("input"), "output.value": given.get("output")}
        return called | {"tool.name": given.get("name")}
    if template.startswith("Agent run: {name"):
        return {_KIND: "agent", "agent.name": given.get("name")}
    if template.startswith("Chat completion with") and "output" in given:
        return _exchange(parsed(given.get("input")), parsed(given["output"]))
    said = [each for each in as_list(parsed(given.get("events"))) if messages.is_message(each)]
    asked = len(said)
    while asked and said[asked - 1].get("role") == "assistant":
        asked -= 1
    return {"gen_ai.input.messages": said[:asked] or None, "gen_ai.output.messages": said[asked:] or None}


def _vercel(given: Attributes) -> Attributes:
    if as_text(given["ai.operationId"]).startswith(("ai.embed", "ai.rerank")):
        return {_KIND: "embedding"}
    return {
        "ai.response.text": first(given, "ai.response.object", "ai.result.object", "ai.result.text"),
        "gen_ai.tool.call.result": unquoted(given.get("ai.toolCall.result")),
    }


_TRANSLATIONS = (
    ("langsmith.span.kind", _langsmith),
    ("langfuse.observation.type", _langfuse),
    ("logfire.msg_template", _logfire),
    ("ai.operationId", _vercel),
)


def _usage(used: Usage | None) -> Attributes:
    if used is None:
        return {}
    return {
        "gen_ai.usage.input_tokens": used.input_tokens,
        "gen_ai.usage.output_tokens": used.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": used.cached_tokens,
        "gen_ai.usage.cache_creation.input_tokens": used.cache_write_tokens,
    }


def _exchange(asked: Any, answer: Any) -> Attributes:
    """A call of a model, from its request and its answer as the application had them."""
    request = as_object(asked)
    return {
        "gen_ai.system_instructions": first(request, "system", "instructions"),
        "gen_ai.input.messages": _history(
            first(request, "messages", "input", "contents") or ([asked] if request else asked)
        )
        or None,
        "gen_ai.output.messages": _reply(answer) or None,
        "gen_ai.tool.definitions": request.get("tools")
        or [each["content"] for each in as_list(asked) if _defines_a_tool(each)]
        or None,
    }


def _history(listed: Any) -> list[dict[str, Any]]:
    """LangChain sends a batch of one history. Langfuse's handler adds each tool's schema as a message."""
    listed = as_list(listed)
    listed = listed[0] if listed and isinstance(listed[0], list) else listed
    return [
        as_object(each.get("additional_kwargs")) | each
        for each in map(messages.unwrapped, listed)
        if messages.is_message(each) and not _defines_a_tool(each)
    ]


def _defines_a_tool(message: Any) -> bool:
    said = as_object(message)
    return said.get("role") == "tool" and as_object(said.get("content")).get("type") == "function"


def _reply(answer: Any) -> list[dict[str, Any]]:
    held = as_object(answer)
    if choices := as_list(first(held, "choices", "generations")):
        choice = as_object(next(iter(choices[0]), None) if isinstance(choices[0], list) else choices[0])
        answer = choice.get("message") or choice.get("text")
        held = as_object(answer)
    listed = as_list(held.get("output")) or (answer if isinstance(answer, list) else [answer])
    if listed and all("toolName" in as_object(each) for each in listed):
        return [{"role": "assistant", "tool_calls": listed}]
    if said := _history(listed):
        return said
    if held.keys() & {"tool_calls", "toolCalls"}:
        return [held | {"role": "assistant", "tool_calls": parsed(first(held, "tool_calls", "toolCalls"))}]
    if held.keys() in ({"text"}, {"content"}, {"completion"}):
        [answer] = held.values()
    are_blocks = isinstance(answer, list) and all("type" in as_object(each) for each in answer)
    return [{"role": "assistant", "content": answer if are_blocks else as_text(answer)}] if answer else []
