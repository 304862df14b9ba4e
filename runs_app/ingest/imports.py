"""Imports files of runs in short transactions, so that a large import never holds up other work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from runs_app.ingest import rebuilds, services
from runs_app.ingest.files import detection
from runs_app.ingest.files.documents import Problem
from runs_app.ingest.files.exported import ExportedRecord
from runs_app.ingest.files.traces import TraceRecord
from runs_app.ingest.otlp import services as otlp
from runs_app.models import Attempt, Run
from runs_app.runs.messages import as_count
from runs_app.runs.records import LINES, RunRecord
from thrice.core import audit
from thrice.core.roles import Actor
from thrice.core.sqlite.pauses import Pauses
from thrice.core.text import checked_slug, fingerprint

PROBLEMS_KEPT = 1000
_CHUNK_STEPS = 1000
_CHUNK_ITEMS = 200
Item = TypeVar("Item", bound=RunRecord | Problem)


@dataclass
class Tally:
    added: int = 0
    extended: int = 0
    # Sessions and traces of which the files held more.
    grown: int = 0
    known: int = 0
    rejected: int = 0
    problems: list[str] = field(default_factory=list)
    # Files, or sets of trial files, that gave no run at all.
    unreadable: int = 0
    percent: int = 0

    @property
    def handled(self) -> int:
        return self.added + self.extended + self.grown + self.known + self.rejected

    def __str__(self) -> str:
        counts = {
            "extended with later attempts": self.extended,
            "brought up to date": self.grown,
            "already imported": self.known,
            "rejected": self.rejected,
        }
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        return f"{self.added:,} run{pluralize(self.added)} added{others}."


def import_runs(
    actor: Actor,
    agent: str,
    files: Sequence[detection.File],
    progress: Callable[[Tally, list[Problem]], None] = lambda *_: None,
    resume: Tally | None = None,
) -> Tally:
    """`progress` is called inside each chunk's transaction, so a tally saved there can be resumed from."""
    checked_slug(agent)
    tally = resume or Tally()
    skip, read, total = tally.handled, 0.0, sum(file.size for file in files) or 1
    tally.unreadable, pauses = 0, Pauses()
    for batch in detection.read(files, services.check):
        tally.unreadable += all(isinstance(item, Problem) for item in batch.items)
        if batch.is_experiment:
            _tell_apart(agent, [item for item in batch.items if isinstance(item, RunRecord)])
        done, skip = min(skip, len(batch.items)), max(0, skip - len(batch.items))
        for chunk in _chunks(batch.items[done:]):
            done += len(chunk)
            problems = [item for item in chunk if isinstance(item, Problem)]
            with transaction.atomic():
                records = [item for item in chunk if isinstance(item, RunRecord)]
                if traces := [record for record in records if isinstance(record, TraceRecord)]:
                    problems += _store_traces(actor, agent, traces, tally)
                else:
                    _store(actor, agent, records, tally)
                tally.rejected += len(problems)
                tally.problems = [*tally.problems, *map(str, problems)][:PROBLEMS_KEPT]
                tally.percent = int(100 * (read + batch.size * done / len(batch.items)) / total)
                progress(tally, problems)
            pauses.give_way()
        read += batch.size
    tally.percent = 100
    if tally.added or tally.extended or tally.grown:
        audit.record(
            actor, "runs.imported", f"agent:{agent}", files=[file.name for file in files], result=tally
        )
    return tally


def _tell_apart(agent: str, records: list[RunRecord]) -> None:
    """Renames an experiment that begins like a stored one and goes on differently, as a baseline does."""
    while any(_contradicts(agent, chunk) for chunk in _chunks(records)):
        for record in records:
            record.identity = fingerprint(record.identity)


def _contradicts(agent: str, records: list[RunRecord]) -> bool:
    attempts = {record.identity: record.attempts for record in records}
    stored = Attempt.objects.filter(run__in=_stored(agent, attempts))
    return any(
        number <= len(attempts[key]) and attempts[key][number - 1].passed != passed
        for key, number, passed in stored.values_list("run__import_key", "number", "passed")
    )


def _stored(agent: str, identities: Iterable[str]) -> QuerySet[Run]:
    # The exclusion lets the database use the partial index.
    return Run.objects.filter(agent=agent, import_key__in=identities).exclude(import_key="")


def _chunks(items: list[Item]) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    steps = 0
    for item in items:
        chunk.append(item)
        steps += sum(len(attempt.steps) for attempt in item.attempts) if isinstance(item, RunRecord) else 0
        if steps >= _CHUNK_STEPS or len(chunk) >= _CHUNK_ITEMS:
            yield chunk
            chunk, steps = [], 0
    if chunk:
        yield chunk


def _store_traces(actor: Actor, agent: str, traces: list[TraceRecord], tally: Tally) -> list[Problem]:
    spans = {each.identity: each.members for each in traces}
    problems = []
    for scope, ids in otlp.by_scope(agent, spans).items():
        merged = otlp.merge(actor, scope, Run.Source.IMPORTED, {each: spans[each] for each in ids})
        tally.added += len(merged.added)
        tally.grown += len(merged.grown)
        tally.known += len(ids) - len(merged.added) - len(merged.grown) - len(merged.refused)
        problems += [Problem(f"Trace {trace_id}", why) for trace_id, (_, why) in merged.refused.items()]
    return problems


def _store(actor: Actor, agent: str, records: list[RunRecord], tally: Tally) -> None:
    try:
        added, extended, grown = _store_new(actor, agent, records)
    except IntegrityError:
        # Another import of the same file committed first; its runs are visible now.
        added, extended, grown = _store_new(actor, agent, records)
    rebuilds.join(agent, records)
    tally.added += added
    tally.extended += extended
    tally.grown += grown
    tally.known += len(records) - added - extended - grown


@transaction.atomic
def _store_new(actor: Actor, agent: str, records: list[RunRecord]) -> tuple[int, int, int]:
    distinct = {record.identity: record for record in _from_elsewhere(agent, records)}
    # Locked, so that neither a verdict nor another import comes between reading a run and extending it.
    stored = _stored(agent, distinct).select_for_update(no_key=True).order_by("pk")
    extended = grown = 0
    for run in stored.only("agent", "import_key", "attempt_count", "verdict", "extra", "steps_removed_at"):
        record = distinct.pop(run.import_key)
        if run.steps_removed_at:
            continue
        if record.grows and record.extra[LINES] > as_count(run.extra.get(LINES)):
            rebuilds.rebuild([(Run.objects.get(pk=run.pk), record)])
            grown += 1
        elif len(record.attempts) > run.attempt_count:
            services.extend(run, record)
            extended += 1
    return len(services.store(actor, agent, Run.Source.IMPORTED, list(distinct.values()))), extended, grown


def _from_elsewhere(agent: str, records: list[RunRecord]) -> list[RunRecord]:
    """Leaves out exported runs whose originals this agent has."""
    originals = {id(record): record.original for record in records if isinstance(record, ExportedRecord)}
    here = Run.objects.filter(agent=agent, pk__in=[each[0] for each in originals.values() if each])
    known = set(here.values_list("pk", "intent"))
    return [record for record in records if originals.get(id(record)) not in known]
