"""A span as Thrice keeps it: its place in the trace and what a reader needs of it, with secrets masked."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from runs_app.failures.interruptions import is_pause
from runs_app.images import markers
from runs_app.images.files import File
from runs_app.ingest.otlp import dialogue, frameworks, images, labels, usage
from runs_app.ingest.otlp.wire import Attributes, RawSpan
from runs_app.runs import blocks, messages, toolsets
from runs_app.runs.blocks import as_object, as_text, first
from runs_app.runs.records import StepRecord
from thrice.core.errors import Invalid
from thrice.core.redaction import mask_secrets
from thrice.llm.usage import Usage

MAX_SPANS = 50_000
TOO_MANY = f"A trace may have {MAX_SPANS:,} spans at most."
MODEL, TOOL, AGENT, CHAIN, LOG = "model", "tool", "agent", "chain", "log"
_KINDS = {
    **dict.fromkeys(("chat", "completion", "text_completion", "generate_content", "llm"), MODEL),
    **dict.fromkeys(("execute_tool", "tool", "retriever", "retrieval"), TOOL),
    **dict.fromkeys(("invoke_agent", "agent"), AGENT),
    **dict.fromkeys(("invoke_workflow", "workflow", "task", "chain"), CHAIN),
    # These say nothing that a reviewer would read.
    **dict.fromkeys(("embedding", "embeddings", "create_agent", "reranker", "rerank"), ""),
    **dict.fromkeys(("guardrail", "evaluator", "prompt", "unknown"), ""),
}
_KIND = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id")
_MODEL_NAME = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id")
_INPUT = ("input.value", "traceloop.entity.input", "ai.prompt")
_OUTPUT = ("output.value", "traceloop.entity.output")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args")
_RESULT = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response")
_CONTENT_EVENTS = ("gen_ai.content.", "gen_ai.client.inference")
_RAW_KEPT = 4000


@dataclass
class Span:
    id: str
    parent: str
    name: str
    start: int
    end: int
    # Empty for a span that is no part of an agent's work, such as an HTTP request.
    kind: str = ""
    service: str = ""
    agent: str = ""
    model: str = ""
    tokens: tuple[int, int] = (0, 0)
    # The parts of the input that were read from the cache and written to it, and the dollars that it states.
    cache: tuple[int, int] = (0, 0)
    cost: float = 0
    error: str | None = None
    # Its own and its resource's, as `labels.read` gives them.
    labels: dict[str, Any] = field(default_factory=dict)
    # A model's messages.
    inputs: Sequence[StepRecord] = ()
    outputs: list[StepRecord] = field(default_factory=list)
    # The last system message and the last user's message among its inputs.
    prompts: Sequence[StepRecord] = ()
    # A tool's arguments and result, or what an agent or chain was asked and answered.
    request: str = ""
    answer: str = ""
    # The start of a chain's input and output, if no words could be found in them.
    raw: tuple[str, str] = ("", "")
    # The id of a tool's call or of a model's response.
    call_id: str = ""
    # The same for spans that one instrumentor made in one way.
    source: int = 0
    # Of each log record in it: the time, a checksum, and how many of the inputs and outputs it gave.
    logged: Sequence[list[int]] = ()
    # The digest of the tools that a model was offered, and their definitions until its run holds them.
    toolset: str = ""
    definitions: tuple[dict[str, Any], ...] = ()
    # What its markers stand for, until its run holds them.
    images: dict[str, File] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return max(0, self.end - self.start) / 1e9 if self.start else 0

    @property
    def usage(self) -> Usage:
        return Usage(*self.tokens, *self.cache, reported_cost=self.cost)


def read(raw: RawSpan, reader: dialogue.Reader | None = None) -> Span:
    """Spans that may repeat each other's messages should share a reader."""
    if raw.flaw:
        raise Invalid(raw.flaw)
    reader = reader or dialogue.Reader()
    given, shown = raw.attributes, images.take(raw, reader.images)
    for name, event in raw.events:
        if name.startswith(_CONTENT_EVENTS):
            given.update(event)
    frameworks.translate(raw)
    span = Span(raw.id, raw.parent, raw.name, raw.start, raw.end, _kind(given), error=_error(raw))
    span.service = as_text(raw.resource.get("service.name"))
    if raw.resource is not reader.resource[0]:
        reader.resource = raw.resource, labels.read(raw.resource, "resource")
    span.labels = reader.resource[1] | labels.read(given, "span")
    if span.kind:
        span.agent = as_text(first(given, "gen_ai.agent.name", "agent.name", "agent_name"))
        span.tokens, span.cache, span.cost = usage.read(given)
        span.model = as_text(first(given, *_MODEL_NAME))
        # A span's name often includes its model's.
        way = raw.scope[:200], raw.name.replace(span.model, "")[:200], *map(given.__contains__, _KIND)
        span.source = _checksum(*way)
        if span.kind == TOOL:
            _read_tool(span, raw)
        else:
            (_read_model if span.kind == MODEL else _read_chain)(span, raw, reader)
        _add_images(span, given, shown)
    if span.error is not None and (pause := _pause(raw)):
        span.error = None
        if span.kind == TOOL:
            span.answer = span.answer or pause
    span.name, span.service, span.agent, span.model = map(
        reader.name, (span.name, span.service, span.agent, span.model)
    )
    for name in ("error", "request", "answer", "call_id"):
        if value := getattr(span, name):
            setattr(span, name, mask_secrets(value))
    return span


def prompts_in(history: Sequence[StepRecord]) -> list[StepRecord]:
    latest = {step.kind: step for step in history}
    return [latest[kind] for kind in ("system", "user") if kind in latest]


@lru_cache(1000)
def _checksum(scope: str, name: str, *has_kinds: bool) -> int:
    return zlib.crc32(ascii((scope, name, list(has_kinds))).encode())


def _kind(given: Attributes) -> str:
    for name in filter(given.__contains__, _KIND):
        if (kind := _KINDS.get(as_text(given[name]).lower())) is not None:
            return kind
    if first(given, *_TOOL_NAME):
        return TOOL
    if first(given, "agent_name", "final_result"):
        return AGENT
    said = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.prompt.0.content")
    if first(given, *_MODEL_NAME, *usage.INPUT, *said, "llm.input_messages.0.message.role"):
        if "embed" in as_text(first(given, *_KIND, *_MODEL_NAME)).lower():
            return ""
        # Vercel's outer span stands for a whole loop of calls.
        return CHAIN if "ai.prompt" in given else MODEL
    named = not given.keys().isdisjoint(_KIND)
    return CHAIN if named or first(given, *_INPUT, *_OUTPUT, "thrice.task", "thrice.output") else ""


def _error(raw: RawSpan) -> str | None:
    if raw.error is None and not raw.attributes.get("error.type"):
        return None
    thrown = next((event for name, event in raw.events if name == "exception"), {})
    return raw.error or as_text(
        first(thrown, "exception.message", "exception.type") or raw.attributes.get("error.type")
    )


def _pause(raw: RawSpan) -> str:
    """What was thrown, if it only paused the run. Its type may be in the status, an event or an attribute."""
    thrown = next((event for name, event in raw.events if name == "exception"), {})
    said = (raw.error, thrown.get("exception.type"), raw.attributes.get("error.type"), _error(raw))
    return next(filter(is_pause, map(as_text, said)), "")


def _read_model(span: Span, raw: RawSpan, reader: dialogue.Reader) -> None:
    span.inputs, span.outputs = dialogue.inputs(raw, reader), dialogue.outputs(raw, reader)
    span.call_id = as_text(first(raw.attributes, "gen_ai.response.id", "ai.response.id"))[:200]
    if not span.inputs and (words := dialogue.words_in(first(raw.attributes, *_INPUT), dialogue.ASKED)):
        span.inputs = [StepRecord("user", mask_secrets(words))]
    if not span.outputs and (words := dialogue.words_in(first(raw.attributes, *_OUTPUT), dialogue.ANSWERED)):
        span.outputs = [StepRecord("assistant", mask_secrets(words))]
    span.prompts = prompts_in(span.inputs)
    span.toolset, span.definitions = toolsets.read(_offered(raw.attributes))


def _offered(given: Attributes) -> Any:
    """The definitions of the tools in a call of a model, under any convention's names."""
    if "llm.tools.0.tool.json_schema" in given:
        return [each.get("tool.json_schema") for each in dialogue.numbered(given, "llm.tools.")]
    if "llm.request.functions.0.name" in given:
        return dialogue.numbered(given, "llm.request.functions.")
    return given.get("gen_ai.tool.definitions") or given.get("ai.prompt.tools")


def _read_tool(span: Span, raw: RawSpan) -> None:
    given = raw.attributes
    events = dict(raw.events)
    name = first(given, *_TOOL_NAME, "traceloop.entity.name") or raw.name.removeprefix("execute_tool ")
    span.name, span.call_id = as_text(name)[:200], as_text(first(given, *_CALL_ID))
    arguments = first(given, *_ARGUMENTS, "ai.toolCall.args", *_INPUT)
    if isinstance(arguments, str) and arguments.startswith('{"input_str"'):
        # OpenLLMetry wraps the arguments of LangChain's tools.
        arguments = first(as_object(dialogue.parsed(arguments)), "inputs", "input_str") or arguments
    span.request = as_text(arguments or events.get("gen_ai.tool.message", {}).get("content", arguments))
    documents = [each.get("document.content") for each in dialogue.numbered(given, "retrieval.documents.")]
    result = first(given, *_RESULT, "ai.toolCall.result", *_OUTPUT)
    if result is None:
        result = events.get("gen_ai.choice", {}).get("message")
    result = dialogue.parsed(result)
    # LangChain's tools give a message, in which a failure that was handled shows only as a status.
    told = as_object(messages.unwrapped(as_object(result).get("output", result)))
    if told.get("role") == "tool" and "tool_call_id" in told:
        result = dialogue.parsed(told.get("content"))
        span.call_id = span.call_id or as_text(told["tool_call_id"])
        if told.get("status") == "error":
            span.error = span.error or ""
    span.answer = "\n\n".join(map(as_text, documents)) or blocks.text_of(result)


def _add_images(span: Span, given: Attributes, shown: dict[str, File]) -> None:
    span.images = shown
    if span.kind == MODEL:
        # An image model's span has no messages that could hold them.
        if made := images.beside("", given, "output"):
            said = span.outputs.pop() if span.outputs else StepRecord("assistant", "")
            span.outputs.append(replace(said, text=markers.with_those_of(said.text, mask_secrets(made))))
        if (sent := images.beside("", given, "input")) and not markers.find(*(s.text for s in span.inputs)):
            span.inputs = [*span.inputs, StepRecord("user", mask_secrets(sent))]
    else:
        span.answer = images.beside(span.answer, given, "output")
        span.request = span.request if span.kind == TOOL else images.beside(span.request, given, "input")


def _read_chain(span: Span, raw: RawSpan, reader: dialogue.Reader) -> None:
    given = raw.attributes
    asked, answered = first(given, *_INPUT), first(given, *_OUTPUT)
    request = messages.last_request(dialogue.inputs(raw, reader))
    span.request = request or dialogue.words_in(asked, dialogue.ASKED)
    span.answer = (
        as_text(given.get("final_result"))
        or messages.last_answer(dialogue.outputs(raw, reader))
        or dialogue.words_in(answered, dialogue.ANSWERED)
    )
    span.raw = (
        "" if span.request else mask_secrets(as_text(asked))[:_RAW_KEPT],
        "" if span.answer else mask_secrets(as_text(answered))[:_RAW_KEPT],
    )
