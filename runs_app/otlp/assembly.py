"""Puts a trace's spans together as a run. The order in which they arrived makes no difference."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from runs_app import messages as chat
from runs_app.blocks import as_text, first
from runs_app.otlp import dialogue, tree
from runs_app.otlp.spans import AGENT, CHAIN, MODEL, TOOL, Span
from runs_app.otlp.transcript import Transcript
from runs_app.otlp.tree import Node
from runs_app.records import AttemptRecord, RunRecord, StepRecord, task_key_for
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.text import fingerprint


def assemble(trace_id: str, spans: Collection[Span]) -> tuple[str, RunRecord] | None:
    """The agent's slug and the run, or None if no span tells of an agent's work."""
    nodes = tree.arrange(spans)
    work = sorted((node for node in nodes if node.span.kind), key=_in_time)
    if not work:
        return None
    outermost_first = sorted(nodes, key=lambda node: (node.depth, node.span.start))
    labels: dict[str, Any] = {}
    for node in outermost_first:
        labels = node.span.labels | labels
    agent = next((node.span.agent for node in outermost_first if node.span.agent and not node.tool), "")
    own = [node for node in work if not (node.tool or node.repeats)] or work
    task = as_text(labels.get("task")) or _task(own)
    output = as_text(labels.get("output")) or _output(own)
    models = Counter(node.span.model for node in work if node.span.model and not node.repeats)
    timed = [span for span in spans if span.start]
    record = RunRecord(
        task or work[0].span.name or f"Trace {trace_id}",
        [AttemptRecord(_steps(work, task, output), output)],
        model=next((model for model, _ in models.most_common(1)), ""),
        input_tokens=tree.tokens(nodes, 0),
        output_tokens=tree.tokens(nodes, 1),
        seconds=max(0, max(span.end for span in timed) - min(span.start for span in timed)) / 1e9
        if timed
        else 0,
        extra={"trace_id": trace_id, "spans": len(spans), "service": work[0].span.service},
    )
    _label(record, labels)
    last = max(own, key=lambda node: (node.span.end, -node.depth)).span
    if last.error is not None and last.kind != TOOL and record.attempts[0].score is None:
        record.status, record.reason = "errored", f"{last.name} failed. {last.error}".strip()
    return slug_of(as_text(labels.get("agent")) or agent or work[0].span.service), record


def slug_of(name: str) -> str:
    """`Support Bot` is `support-bot`. The SDKs call a service with no name `unknown_service:python`."""
    name = name.strip().lower()
    if not name or name.startswith("unknown_service"):
        return "unknown_service"
    slug = re.sub(r"[^a-z0-9_.-]+", "-", name).lstrip("_.-").rstrip("-")[:90]
    # Two names in another script must not become one agent.
    return slug if slug and name.isascii() else f"{slug or 'agent'}-{fingerprint(name)[:8]}"


def _in_time(node: Node) -> tuple[int, int, int, bool, str]:
    return node.span.start, node.depth, node.span.end, node.span.kind == TOOL, node.span.id


def _task(own: list[Node]) -> str:
    """What the outermost agent or chain was asked, else what its first model was."""
    asked = (
        span.request if span.kind in (AGENT, CHAIN) else chat.last_request(span.inputs)
        for span in (node.span for node in own)
    )
    return next(filter(str.strip, asked), "") or next(
        (node.span.raw[0] for node in own if node.span.raw[0]), ""
    )


def _output(own: list[Node]) -> str:
    """The answer of an agent or chain around the last call of a model, else that call's."""
    ordered = sorted(own, key=lambda node: (-node.span.end, node.depth, -node.span.start))
    last = next((node.span for node in ordered if node.span.kind == MODEL), None)
    # A chain that only began afterwards may be a router, whose answer is the name of the next node.
    around = [
        node.span
        for node in ordered
        if node.span.kind in (AGENT, CHAIN) and (last is None or _holds(node, last))
    ]
    answers = (
        *(span.answer for span in around),
        chat.last_answer(last.outputs) if last else "",
        *(span.raw[1] for span in around),
    )
    return next(filter(str.strip, answers), "")


def _holds(node: Node, inner: Span) -> bool:
    """The top of the trace holds all the rest, whatever the clocks of its machines say."""
    return node.parent is None or node.span.start <= inner.start <= node.span.end


def _steps(work: list[Node], task: str, output: str) -> list[StepRecord]:
    transcript = Transcript()
    calls = [node for node in work if node.span.kind in (MODEL, TOOL) and not node.repeats]
    if task and not (calls and calls[0].span.inputs):
        transcript.say(StepRecord("user", task))
    for node in calls:
        speaker = node.agent if node.agent != calls[0].agent else ""
        add = transcript.add_model if node.span.kind == MODEL else transcript.add_tool
        add(node.span, speaker or (node.tool.name if node.tool else ""))
    if output and chat.last_answer(transcript.steps).strip() != output.strip():
        transcript.say(StepRecord("assistant", output))
    return transcript.steps


def _label(record: RunRecord, labels: dict[str, Any]) -> None:
    """A label that cannot be used is named on the run, and costs it nothing else."""
    record.session = chat.as_session(first(labels, "session", "span_session", "resource_session"))
    if "receipt" in labels:
        record.extra["receipt"] = chat.as_key(labels["receipt"])
    for name in sorted(labels.keys() & {"task_key", "tags", "score"}):
        try:
            if name == "task_key":
                record.task_key = task_key_for(record.task, chat.as_key(labels[name]), record.session)
            elif name == "tags":
                tags = dialogue.parsed(labels[name])
                record.tags = parse_tags(map(as_text, tags if isinstance(tags, list) else [tags]))
            else:
                record.attempts[0].score = chat.as_score(labels[name])
        except Invalid as error:
            record.extra[f"thrice.{name} was not used"] = error.message
