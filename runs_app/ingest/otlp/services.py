"""Keeps the spans of each trace, and hands the run that they make to `ingest` whenever new ones arrive.

The number of queries does not depend on how many spans or traces come. Runs are put together before the
transaction begins, so that a long trace keeps no other writer waiting.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import IntegrityError, transaction

from runs_app.ingest import inserts
from runs_app.ingest.otlp import dialogue, logs, spans
from runs_app.ingest.otlp.archive import Archive
from runs_app.ingest.otlp.assembly import assemble, slug_of
from runs_app.ingest.otlp.spans import MAX_SPANS, Span
from runs_app.ingest.otlp.wire import RawLog, RawSpan
from runs_app.ingest.services import Result, ingest
from runs_app.models import Run, Trace
from runs_app.runs import times
from runs_app.runs.blocks import as_text
from runs_app.runs.records import SCALE, RunRecord
from thrice.core import audit, clock
from thrice.core.errors import Refusal, TooLarge
from thrice.core.roles import Actor, Right
from thrice.core.sqlite.pauses import Pauses
from thrice.core.text import shorten

RUNLESS_KEPT = timedelta(days=1)
# Few enough that their ids fit in one statement, and that other writers soon get their turn.
_TRACES_AT_ONCE, _STEPS_AT_ONCE = 250, 5000
_REASONS_GIVEN = 5
# Spans by the id of their trace.
Traces = Mapping[str, Sequence[Span]]


class _Draft(NamedTuple):
    """A trace as it is to be stored, if it still holds `before`. `after` is empty if nothing is to be."""

    before: bytes
    after: bytes = b""
    record: RunRecord | None = None
    problem: str = ""


def receive(actor: Actor, arrived: Iterable[RawSpan]) -> tuple[int, str]:
    """Commits every span or log record that it can. Returns how many it rejected, and the reasons."""
    actor.require(Right.REPORT)
    traces: dict[str, list[Span]] = defaultdict(list)
    rejected: list[tuple[int, str]] = []
    reader = dialogue.Reader()
    for number, raw in enumerate(arrived, 1):
        what = "Log record" if isinstance(raw, RawLog) else "Span"
        if number > MAX_SPANS:
            raise TooLarge(f"A request may have {MAX_SPANS:,} {what.lower()}s at most.")
        try:
            if span := logs.read(raw, reader):
                traces[raw.trace_id].append(span)
        except Refusal as refusal:
            rejected.append((1, f"{what} {number}: {refusal.message}"))
    for trace_id in list(traces) if actor.agent else []:
        named = {
            slug_of(as_text(span.labels["agent"])) for span in traces[trace_id] if "agent" in span.labels
        }
        if others := named - {actor.agent}:
            said = f"This token is limited to {actor.agent}, and `thrice.agent` names {min(others)}."
            rejected.append((len(traces.pop(trace_id)), f"Trace {trace_id}: {said}"))
    pauses, gathered = Pauses(), {trace_id: logs.gathered(each) for trace_id, each in traces.items()}
    for number, drafts in enumerate(_drafts(actor.agent, gathered)):
        if number:
            pauses.give_way()
        chunk = {trace_id: gathered[trace_id] for trace_id in drafts}
        with transaction.atomic():
            results = _merge(actor, actor.agent, Run.Source.REPORTED, chunk, drafts)
            if added := [run.agent for change, run, _ in results.values() if run and change == "added"]:
                audit.record(
                    actor, "runs.traced", f"agent:{min(added)}", agents=sorted(set(added)), runs=len(added)
                )
        rejected += [
            (len(traces[trace_id]), f"Trace {trace_id}: {result.problem}")
            for trace_id, result in results.items()
            if result.problem
        ]
    reasons = " ".join(shorten(why, 300) for _, why in rejected[:_REASONS_GIVEN])
    return sum(count for count, _ in rejected), reasons


def prepare_import(actor: Actor, agent: str, traces: Traces) -> Callable[[], dict[str, Result]]:
    """Returns what stores a file's traces under the agent, so that the caller's transaction is short.

    A trace that was also sent live completes its existing run.
    """
    sent_live = Trace.objects.filter(scope="", trace_id__in=traces, run__agent=agent)
    ids = set(sent_live.values_list("trace_id", flat=True))
    live = {trace_id: members for trace_id, members in traces.items() if trace_id in ids}
    scopes = {"": live, agent: {trace_id: traces[trace_id] for trace_id in traces.keys() - ids}}
    # Those imported before Thrice kept a trace's own times are put together again, if they have any.
    old = Trace.objects.filter(scope=agent, trace_id__in=traces, run__undated=True)
    usable = range(*(int(moment.timestamp() * 1e9) for moment in (times.EARLIEST, clock.now())))
    undated = {
        each
        for each in old.values_list("trace_id", flat=True)
        if any(int(span.start) in usable for span in traces[each])
    }
    ready = [
        (scope, drafts) for scope, members in scopes.items() for drafts in _drafts(scope, members, undated)
    ]

    def store() -> dict[str, Result]:
        results: dict[str, Result] = {}
        for scope, drafts in ready:
            results |= _merge(
                actor, scope, Run.Source.IMPORTED, {each: traces[each] for each in drafts}, drafts
            )
        return results

    return store


def forget_runless() -> None:
    """Deletes traces that have waited a day for a span of an agent's work, which would make them a run."""
    old = Trace.objects.filter(run=None, updated_at__lt=clock.now() - RUNLESS_KEPT)
    while pks := list(old.values_list("pk", flat=True)[:500]):
        with transaction.atomic():
            old.filter(pk__in=pks).delete()


def _drafts(scope: str, traces: Traces, again: Collection[str] = ()) -> Iterator[dict[str, _Draft]]:
    """As many at a time as one transaction should store."""
    ids = sorted(traces)
    for start in range(0, len(ids), _TRACES_AT_ONCE):
        some = ids[start : start + _TRACES_AT_ONCE]
        stored = dict(Trace.objects.filter(scope=scope, trace_id__in=some).values_list("trace_id", "spans"))
        drafts, steps = {}, 0
        for trace_id in some:
            draft = drafts[trace_id] = _draft(
                trace_id, bytes(stored.pop(trace_id, b"")), traces[trace_id], trace_id in again
            )
            steps += len(draft.record.steps) if draft.record else 0
            if steps >= _STEPS_AT_ONCE or trace_id == some[-1]:
                yield drafts
                drafts, steps = {}, 0


def _draft(trace_id: str, before: bytes, arrived: Sequence[Span], again: bool = False) -> _Draft:
    archive = Archive(before)
    count = len(archive.spans)
    archive.add(arrived)
    # A file may be imported again, with the scale of its scores.
    rescaled = {
        span.id: span
        for span in arrived
        if SCALE in span.labels and span.labels[SCALE] != archive.spans[span.id].labels.get(SCALE)
    }
    if len(archive.spans) > MAX_SPANS:
        return _Draft(before, problem=spans.TOO_MANY)
    if len(archive.spans) == count and not (rescaled or again):
        return _Draft(before)
    if rescaled:
        archive.spans |= rescaled
        archive.notes.clear()
    record = assemble(trace_id, archive.spans.values(), archive.notes)
    return _Draft(before, archive.pack(), record)


def _merge(
    actor: Actor, scope: str, source: str, arrived: Traces, drafts: Mapping[str, _Draft]
) -> dict[str, Result]:
    """Adds the spans that are new. If `scope` names an agent, the runs are its own whatever the spans say."""
    try:
        return _merge_once(actor, scope, source, arrived, drafts)
    except IntegrityError:
        # Another request began one of these traces and committed first. It is visible to a second try.
        return _merge_once(actor, scope, source, arrived, {})


@transaction.atomic
def _merge_once(
    actor: Actor, scope: str, source: str, arrived: Traces, drafts: Mapping[str, _Draft]
) -> dict[str, Result]:
    found = Trace.objects.filter(scope=scope, trace_id__in=arrived).select_for_update().order_by("trace_id")
    stored = {trace.trace_id: trace for trace in found}
    results = dict.fromkeys(sorted(arrived), Result("known"))
    changed: dict[str, Trace] = {}
    records: dict[str, RunRecord] = {}
    for trace_id in results:
        trace = stored.get(trace_id) or Trace(scope=scope, trace_id=trace_id)
        if trace.pk and not trace.spans:
            # Retention or erasure has emptied it. To an import, the run is simply known.
            if source != Run.Source.IMPORTED:
                results[trace_id] = Result("rejected", problem="Its run's trajectory has been removed.")
            continue
        draft, before = drafts.get(trace_id), bytes(trace.spans)
        # Another request or an erasure may have changed it since the draft was made.
        if draft is None or draft.before != before:
            draft = _draft(trace_id, before, arrived[trace_id])
        if draft.problem:
            results[trace_id] = Result("rejected", problem=draft.problem)
        elif draft.after:
            trace.spans, trace.updated_at = draft.after, clock.now()
            changed[trace_id] = trace
            if record := draft.record:
                record.run_id = trace.run_id
                records[trace_id] = record
    for trace_id, result in zip(records, ingest(actor, scope, source, list(records.values())), strict=True):
        results[trace_id] = result
        if result.run:
            changed[trace_id].run_id = result.run.pk
        else:
            del changed[trace_id]
    known = [trace for trace in changed.values() if trace.pk]
    inserts.insert([trace for trace in changed.values() if not trace.pk])
    Trace.objects.bulk_create(
        known, update_conflicts=True, unique_fields=["id"], update_fields=["run", "spans", "updated_at"]
    )
    return results
