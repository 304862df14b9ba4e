"""Puts a trace's spans together as a run record.

The order in which they arrived makes no difference, and any of them may be missing, the root included.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from runs_app.ingest.otlp import labels, logs, twins
from runs_app.ingest.otlp.spans import AGENT, CHAIN, MODEL, TOOL, Span
from runs_app.ingest.otlp.transcript import Notes, Transcript
from runs_app.runs import messages
from runs_app.runs.blocks import as_text
from runs_app.runs.records import AttemptRecord, RunRecord, StepRecord, Tools
from runs_app.sessions.turns import untimed_turns
from thrice.core.text import fingerprint
from thrice.llm.usage import Usage

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(eq=False)
class Node:
    """A span in its place in the trace's tree."""

    span: Span
    parent: "Node | None"
    depth: int = 0
    # The nearest tool call and the nearest agent that it ran inside.
    tool: Span | None = None
    agent: str = ""
    # Another span tells of the same call, as when two libraries trace one request.
    repeats: bool = False
    # The twin that tells of its call, which may be itself. None if it has no twins.
    teller: "Node | None" = None
    # The ids of the twins whose call it tells of.
    twins: str = ""


def assemble(trace_id: str, spans: Collection[Span], notes: Notes | None = None) -> RunRecord | None:
    """The run, or None if no span tells of an agent's work. `notes` save work, and are brought up to date."""
    spans = logs.joined(spans)
    nodes = _arrange(spans)
    work = sorted((node for node in nodes if node.span.kind), key=_in_time)
    if not work:
        return None
    outermost_first = sorted(nodes, key=lambda node: (node.depth, node.span.start))
    named = labels.merged([node.span.labels for node in outermost_first])
    agent = next((node.span.agent for node in outermost_first if node.span.agent and not node.tool), "")
    own = [node for node in work if not (node.tool or node.repeats)] or work
    task = given if (given := as_text(named.get("task"))).strip() else _task(own)
    output = as_text(named.get("output")) or _output(own)
    # A span around the calls knows only the name that was asked for.
    named_by = [node for node in work if node.span.kind == MODEL and node.span.model] or work
    models = Counter(node.span.model for node in named_by if node.span.model and not node.repeats)
    start = min((span.start for span in spans if span.start), default=0)
    end = max((max(span.start, span.end) for span in spans if span.start), default=0)
    record = RunRecord(
        next(filter(str.strip, (task, work[0].span.name, f"Trace {trace_id}"))),
        [AttemptRecord(_steps(work, task, output, {} if notes is None else notes), output)],
        model=next((model for model, _ in models.most_common(1)), ""),
        started_at=_moment(start),
        finished_at=_moment(end),
        seconds=(end - start) / 1e9,
        extra={"trace_id": trace_id, "spans": len(spans), "service": work[0].span.service},
        agent=slug_of(as_text(named.get("agent")) or agent or work[0].span.service),
        images={name: file for span in spans for name, file in span.images.items()},
        tools=_tools([*own, *(node for node in work if not node.tool)]),
        masked=True,
    )
    record.count(_usage(nodes))
    record.earlier_turns = untimed_turns(record.steps)
    labels.apply(named, record)
    last = max(own, key=lambda node: (node.span.end, -node.depth)).span
    if last.error is not None and last.kind != TOOL and record.attempts[0].passed is None:
        record.status, record.reason = "errored", f"{last.name} failed. {last.error}".strip()
    return record


def _tools(nodes: list[Node]) -> Tools:
    """Those of the first call of a model that was offered any."""
    return next(
        (Tools(node.span.toolset, node.span.definitions) for node in nodes if node.span.toolset), Tools()
    )


def slug_of(name: str) -> str:
    """`Support Bot` is `support-bot`. The SDKs call a service with no name `unknown_service:python`."""
    name = name.strip().lower()
    if not name or name.startswith("unknown_service"):
        return "unknown_service"
    slug = re.sub(r"[^a-z0-9_.-]+", "-", name).lstrip("_.-").rstrip("-")[:90]
    # Two names in another script must not become one agent.
    return slug if slug and name.isascii() else f"{slug or 'agent'}-{fingerprint(name)[:8]}"


def _moment(nanoseconds: int) -> datetime | None:
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000) if nanoseconds else None


def _arrange(spans: Iterable[Span]) -> list[Node]:
    """Every span, each after its parent. A span whose parent is missing hangs from the root, if one came."""
    ordered = sorted(spans, key=lambda span: (span.start, -span.end, span.id))
    ids = {span.id for span in ordered}
    roots = [span.id for span in ordered if not span.parent]
    adopter = roots[0] if len(roots) == 1 else ""
    children: dict[str, list[Span]] = defaultdict(list)
    for span in ordered:
        children[span.parent if span.parent in ids else adopter if span.parent else ""].append(span)
    nodes: dict[str, Node] = {}
    # Spans that name each other as parents hang from no root, so every span is tried as a starting point.
    for top in (*children[""], *ordered):
        waiting: list[tuple[Span, Node | None]] = [(top, None)]
        while waiting:
            span, parent = waiting.pop()
            if span.id not in nodes:
                nodes[span.id] = node = _below(parent, span)
                waiting += [(child, node) for child in reversed(children[span.id])]
    arranged = list(nodes.values())
    _mark_repeats(arranged)
    _mark_twins(arranged)
    return arranged


def _usage(nodes: list[Node]) -> Usage:
    counted = [node for node in nodes if any(node.span.tokens) or node.span.cost]
    each_once = all(node.span.kind == MODEL and not (node.repeats or node.teller) for node in counted)

    def total(amount: Callable[[Span], float]) -> int:
        return int(sum([amount(node.span) for node in counted]) if each_once else _total(nodes, amount))

    tokens = total(lambda span: span.tokens[0]), total(lambda span: span.tokens[1])
    cache = total(lambda span: span.cache[0]), total(lambda span: span.cache[1])
    # A cost is the run's only if a span around the calls states it. The steps have those of the calls.
    whole = any(node.span.cost and node.span.kind != MODEL for node in counted)
    cost = _total(nodes, lambda span: span.cost) if whole else None
    return Usage(*tokens, *cache, reported_cost=cost)


def _total(nodes: list[Node], amount: Callable[[Span], float]) -> float:
    """The trace's tokens of one kind, or its cost.

    Usage that a span repeats from those inside it counts once, and so does that of twins. Calls of a model
    that a tool or a sub-agent makes are added, even when they are nested in another call of a model.
    """
    if not any(amount(node.span) for node in nodes):
        return 0
    inside: dict[Node | None, float] = defaultdict(int)
    in_tools: dict[Node | None, float] = defaultdict(int)
    # The calls with twins that are counted in each span. A call is taken off where two of its twins meet.
    counted: dict[Node | None, set[Node]] = {node: {node.teller} for node in nodes if node.teller}
    for node in reversed(nodes):
        span, far = node.span, in_tools[node] + min(inside[node], 0)
        near = max(inside[node], 0, amount(span) - (0 if span.kind == MODEL else far))
        if span.kind in (TOOL, AGENT):
            near, far = 0, far + near
        fewer, more = sorted((counted.pop(node, set()), counted.get(node.parent, set())), key=len)
        inside[node.parent] += near - sum(amount(teller.span) for teller in fewer & more)
        in_tools[node.parent] += far
        more |= fewer
        counted[node.parent] = more
    return inside[None] + in_tools[None]


def _below(parent: Node | None, span: Span) -> Node:
    if parent is None:
        return Node(span, None, agent=span.agent)
    tool = parent.span if parent.span.kind == TOOL else parent.tool
    agent = (span.agent or parent.agent) if span.kind == AGENT else (parent.agent or span.agent)
    twice = span.kind == parent.span.kind == TOOL and span.name == parent.span.name
    return Node(span, parent, parent.depth + 1, tool, agent, repeats=twice)


def _mark_repeats(nodes: list[Node]) -> None:
    """Of nested spans for one call of a model, keeps the most complete, and of equals the innermost."""
    best: dict[Node | None, list[Node]] = defaultdict(list)
    for node in reversed(nodes):
        told = best.pop(node, [])
        if node.span.kind == MODEL:
            if told and max(map(_completeness, told)) >= _completeness(node):
                node.repeats = True
                if len(told) == 1:
                    _lend_usage(node, told[0])
            else:
                for inner in told:
                    inner.repeats = True
                if len(told) == 1:
                    _lend_usage(told[0], node)
                told = [node]
        if node.span.kind not in (TOOL, AGENT):
            best[node.parent] += told


def _lend_usage(repeat: Node, teller: Node) -> None:
    """The span with the messages is not always the one that knows the model, the cache or the cost."""
    own, other = teller.span, repeat.span
    teller.span = replace(
        own,
        model=own.model or other.model,
        cache=own.cache if any(own.cache) or tuple(own.tokens) != tuple(other.tokens) else other.cache,
        cost=own.cost or other.cost,
    )


def _mark_twins(nodes: list[Node]) -> None:
    """Of twins, keeps the one that best knows its place in the work, and gives it all that they say."""
    calls = {node.span.id: node for node in nodes if node.span.kind in (MODEL, TOOL) and not node.repeats}
    for spans in twins.find([node.span for node in sorted(calls.values(), key=_in_time)]):
        same, is_model = [calls[span.id] for span in spans], spans[0].kind == MODEL
        teller = max(same, key=lambda node: (bool(node.tool) == is_model, bool(node.agent)))
        tokens = max(span.tokens[0] for span in spans), max(span.tokens[1] for span in spans)
        cache, cost = max((span.cache for span in spans), key=sum), max(span.cost for span in spans)
        for node in same:
            node.span, node.repeats, node.teller = (
                replace(node.span, tokens=tokens, cache=cache, cost=cost),
                node is not teller,
                teller,
            )
        told, teller.twins = teller.span, " ".join(span.id for span in spans)
        for name in ("model", "call_id", "request", "answer"):
            setattr(told, name, getattr(told, name) or max(getattr(span, name) for span in spans))
        for name in ("inputs", "outputs"):
            setattr(told, name, max((getattr(span, name) for span in (told, *spans)), key=len))
        if is_model:
            # The outer span also covers any tries that failed before this one.
            told.start = spans[-1].start


def _completeness(node: Node) -> int:
    return bool(node.span.inputs) + 2 * bool(node.span.outputs)


def _in_time(node: Node) -> tuple[int, int, int, bool, str]:
    return node.span.start, node.depth, node.span.end, node.span.kind == TOOL, node.span.id


def _task(own: list[Node]) -> str:
    """What the outermost agent or chain was asked, else what its first model was."""
    asked = (
        span.request if span.kind in (AGENT, CHAIN) else messages.last_request(list(span.inputs))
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
        messages.last_answer(last.outputs) if last else "",
        *(span.raw[1] for span in around),
    )
    return next(filter(str.strip, answers), "")


def _holds(node: Node, inner: Span) -> bool:
    """Whether `inner` began during the node's span. For a root it did, whatever the machines' clocks say."""
    return node.parent is None or node.span.start <= inner.start <= node.span.end


def _steps(work: list[Node], task: str, output: str, notes: Notes) -> list[StepRecord]:
    calls = [node for node in work if node.span.kind in (MODEL, TOOL) and not node.repeats]
    transcript = Transcript(notes, "" if calls and calls[0].span.inputs else task)
    for node in calls:
        speaker = node.agent if node.agent != calls[0].agent else ""
        transcript.add(node.span, speaker or (node.tool.name if node.tool else ""), node.twins)
    notes.clear()
    notes.update(transcript.notes)
    return messages.with_answer(transcript.steps, output)
