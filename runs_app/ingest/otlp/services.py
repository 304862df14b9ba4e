"""Stores spans and the runs that they make, in a number of queries that does not depend on how many come."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import IntegrityError, transaction

from runs_app import signals
from runs_app.ingest import rebuilds
from runs_app.ingest import services as ingest
from runs_app.ingest.otlp import spans as otlp_spans
from runs_app.ingest.otlp.assembly import assemble, slug_of
from runs_app.ingest.otlp.spans import Span
from runs_app.ingest.otlp.wire import RawSpan
from runs_app.models import Run, Trace
from runs_app.runs.blocks import as_text
from runs_app.runs.records import RunRecord
from thrice.core import audit, clock
from thrice.core.errors import Refusal, TooLarge
from thrice.core.roles import Actor, Right
from thrice.core.text import shorten

MAX_SPANS = 50_000
RUNLESS_KEPT = timedelta(days=1)
# Few enough that their ids fit in one statement, and that other writers soon get their turn.
_TRACES_AT_ONCE = 250
_REASONS_GIVEN = 5


@dataclass
class Merged:
    added: list[Run] = field(default_factory=list)
    grown: list[Run] = field(default_factory=list)
    # By trace id: how many spans were turned away, and why.
    refused: dict[str, tuple[int, str]] = field(default_factory=dict)


def receive(actor: Actor, arrived: Iterable[RawSpan]) -> tuple[int, str]:
    """Commits every span that it can. Returns how many it rejected, and the reasons."""
    actor.require(Right.REPORT)
    traces: dict[str, list[Span]] = defaultdict(list)
    rejected: list[tuple[int, str]] = []
    for number, raw in enumerate(arrived, 1):
        if number > MAX_SPANS:
            raise TooLarge(f"A request may have {MAX_SPANS:,} spans at most.")
        if raw.flaw:
            rejected.append((1, f"Span {number}: {raw.flaw}"))
        else:
            traces[raw.trace_id].append(otlp_spans.read(raw))
    for trace_id in list(traces) if actor.agent else []:
        named = {
            slug_of(as_text(span.labels["agent"])) for span in traces[trace_id] if "agent" in span.labels
        }
        if others := named - {actor.agent}:
            said = f"This token is limited to {actor.agent}, and `thrice.agent` names {min(others)}."
            rejected.append((len(traces.pop(trace_id)), f"Trace {trace_id}: {said}"))
    ids = sorted(traces)
    for start in range(0, len(ids), _TRACES_AT_ONCE):
        with transaction.atomic():
            chunk = {trace_id: traces[trace_id] for trace_id in ids[start : start + _TRACES_AT_ONCE]}
            merged = merge(actor, actor.agent, Run.Source.REPORTED, chunk)
            if merged.added:
                agents = sorted({run.agent for run in merged.added})
                audit.record(
                    actor, "runs.traced", f"agent:{agents[0]}", agents=agents, runs=len(merged.added)
                )
        rejected += [(count, f"Trace {trace_id}: {why}") for trace_id, (count, why) in merged.refused.items()]
    reasons = " ".join(shorten(why, 300) for _, why in rejected[:_REASONS_GIVEN])
    return sum(count for count, _ in rejected), reasons


def merge(actor: Actor, agent: str, source: str, traces: Mapping[str, Sequence[Span]]) -> Merged:
    """Adds the spans that are new. With an agent, the runs are that agent's whatever the spans say."""
    try:
        return _merge(actor, agent, source, traces)
    except IntegrityError:
        # Another request began one of these traces and committed first; it is visible now.
        return _merge(actor, agent, source, traces)


def by_scope(agent: str, trace_ids: Iterable[str]) -> dict[str, list[str]]:
    """The scope to merge each of a file's traces in, since the agent may have been sent some of them live."""
    ids = sorted(trace_ids)
    live = Trace.objects.filter(scope="", trace_id__in=ids, run__agent=agent)
    shared = set(live.values_list("trace_id", flat=True))
    return {"": sorted(shared), agent: [each for each in ids if each not in shared]}


def forget_runless() -> None:
    """Traces that no agent took part in wait a while for a span that would make them a run."""
    old = Trace.objects.filter(run=None, updated_at__lt=clock.now() - RUNLESS_KEPT)
    while pks := list(old.values_list("pk", flat=True)[:500]):
        with transaction.atomic():
            old.filter(pk__in=pks).delete()


@transaction.atomic
def _merge(actor: Actor, scope: str, source: str, traces: Mapping[str, Sequence[Span]]) -> Merged:
    found = Trace.objects.filter(scope=scope, trace_id__in=traces).select_for_update().order_by("trace_id")
    stored = {trace.trace_id: trace for trace in found}
    # Locked too, so that no verdict comes between reading a run and rewriting it.
    locked = Run.objects.filter(pk__in=[trace.run_id for trace in stored.values() if trace.run_id])
    runs = {run.pk: run for run in locked.select_for_update(no_key=True).order_by("pk")}
    merged = Merged()
    changed: list[Trace] = []
    fresh: list[tuple[Trace, str, RunRecord]] = []
    grown: list[tuple[Run, RunRecord]] = []
    for trace_id in sorted(traces):
        trace = stored.get(trace_id) or Trace(scope=scope, trace_id=trace_id)
        if trace.run_id and runs[trace.run_id].steps_removed_at:
            # To an import the run is simply known.
            if source != Run.Source.IMPORTED:
                merged.refused[trace_id] = len(traces[trace_id]), "Its run's trajectory has been removed."
            continue
        before = {span.id: span for span in otlp_spans.unpack(bytes(trace.spans))} if trace.pk else {}
        spans = {span.id: span for span in reversed(traces[trace_id])} | before
        if len(spans) == len(before):
            continue
        try:
            made = _checked(trace_id, spans)
        except Refusal as refusal:
            merged.refused[trace_id] = len(spans) - len(before), refusal.message
            continue
        trace.spans, trace.updated_at = otlp_spans.pack(spans.values()), clock.now()
        changed.append(trace)
        if made and trace.run_id:
            run = runs[trace.run_id]
            # The outermost span names the agent and comes last. A run that a person has seen stays put.
            run.agent = run.agent if run.reviewed_at else scope or made[0]
            grown.append((run, made[1]))
        elif made:
            fresh.append((trace, scope or made[0], made[1]))
    merged.added = ingest.store_by_agent(actor, source, [(agent, record) for _, agent, record in fresh])
    for (trace, _, _), run in zip(fresh, merged.added, strict=True):
        trace.run = run
    known = [trace for trace in changed if trace.pk]
    Trace.objects.bulk_create([trace for trace in changed if not trace.pk])
    Trace.objects.bulk_create(
        known, update_conflicts=True, unique_fields=["id"], update_fields=["run", "spans", "updated_at"]
    )
    rebuilds.rebuild(grown)
    merged.grown = [run for run, _ in grown]
    if live := [run for run in (*merged.added, *merged.grown) if run.source == Run.Source.REPORTED]:
        signals.runs_reported.send(Run, runs=live)
    return merged


def _checked(trace_id: str, spans: dict[str, Span]) -> tuple[str, RunRecord] | None:
    if len(spans) > MAX_SPANS:
        raise TooLarge(f"A trace may have {MAX_SPANS:,} spans at most.")
    made = assemble(trace_id, spans.values())
    return made and (made[0], ingest.within_limits(made[1]))
