"""Imports files of runs in short transactions, so that a large import never holds up other work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import get_args

from django.db import transaction
from django.template.defaultfilters import pluralize

from runs_app import signals
from runs_app.feedback import services as feedback
from runs_app.ingest import doubts, services
from runs_app.ingest.files import detection
from runs_app.ingest.files.columns import NO_CHOICES, Choices
from runs_app.ingest.files.documents import Problem
from runs_app.ingest.files.traces import TraceRecord
from runs_app.ingest.otlp import services as otlp
from runs_app.models import Attempt, Run, Trace
from runs_app.runs.records import RESUMES, RunRecord
from runs_app.runs.scores import Scale
from thrice.core import audit
from thrice.core.roles import Actor, Right
from thrice.core.sqlite.pauses import Pauses
from thrice.core.text import checked_slug, fingerprint

PROBLEMS_KEPT = 1000
SKIPPED_NAMED = 20
_CHUNK_STEPS = 1000
_CHUNK_ITEMS = 200
_ONES = (
    "This agent has had scores outside 0 to 1, so a score of 1 is not used without its scale. "
    "Import again with the scale, such as 1-5 or 0-1. The command takes it as --score-scale."
)
_NO_TRACE = services.Result(
    "rejected", problem="The file has only its scores or events. Import the trace first."
)
Item = RunRecord | Problem
# What became of each record, with the name that a problem with it is reported under.
_Results = list[tuple[str, services.Result]]


@dataclass
class Tally:
    """How far an import has come, with a count for each `services.Change`."""

    added: int = 0
    extended: int = 0
    grown: int = 0
    known: int = 0
    rejected: int = 0
    problems: list[str] = field(default_factory=list)
    # About files that were imported, but may have been misread.
    warnings: list[str] = field(default_factory=list)
    # Files, or sets of trial files, that gave no run at all.
    unreadable: int = 0
    # Files that are no log and no error, such as those that a coding agent keeps beside its sessions.
    skipped: int = 0
    skipped_files: list[str] = field(default_factory=list)
    # Comments that became corrections.
    comments: int = 0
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
            f"comment{pluralize(self.comments)} kept as evidence": self.comments,
        }
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        return f"{self.added:,} run{pluralize(self.added)} added{others}."


def import_runs(
    actor: Actor,
    agent: str,
    files: Sequence[detection.File],
    progress: Callable[[Tally, list[Problem]], None] = lambda *_: None,
    resume: Tally | None = None,
    scale: Scale | None = None,
    choices: Choices = NO_CHOICES,
) -> Tally:
    """`progress` is called inside each chunk's transaction, so a tally saved there can be resumed from."""
    actor.require(Right.IMPORT)
    checked_slug(agent)
    tally = resume or Tally()
    skip, read, total = tally.handled, 0.0, sum(file.size for file in files) or 1
    tally.unreadable, tally.skipped, tally.skipped_files, pauses = 0, 0, [], Pauses()
    # The files are read again, and give their own warnings again.
    tally.warnings = [_ONES] if _ONES in tally.warnings else []
    # Records are checked as they are read too, while a bad one can still be named by its file and line.
    for batch in detection.read(files, services.check, tally.warnings.append, scale, choices):
        if batch.skipped:
            tally.skipped += 1
            tally.skipped_files = [*tally.skipped_files, str(batch.skipped)][:SKIPPED_NAMED]
            continue
        tally.unreadable += not batch.runs
        count = batch.runs + batch.problems
        items = _renamed(batch.items, _renamings(agent, batch.experiment))
        done, skip = min(skip, count), max(0, skip - count)
        for chunk in _chunks(islice(items, done, None)):
            done += len(chunk)
            problems = [item for item in chunk if isinstance(item, Problem)]
            records = [item for item in chunk if isinstance(item, RunRecord)]
            if _ONES not in tally.warnings and doubts.doubtful_ones(agent, records):
                tally.warnings.append(_ONES)
            store = _prepare(actor, agent, records)
            with transaction.atomic():
                tally.rejected += len(problems)
                for where, (change, _, problem) in store():
                    setattr(tally, change, getattr(tally, change) + 1)
                    if problem:
                        problems.append(Problem(where, problem))
                tally.comments += _store_opinions(actor, agent, records)
                tally.problems = [*tally.problems, *map(str, problems)][:PROBLEMS_KEPT]
                tally.percent = int(100 * (read + batch.size * done / count) / total)
                progress(tally, problems)
            pauses.give_way()
        read += batch.size
    tally.percent = 100
    if tally.added or tally.extended or tally.grown or tally.comments:
        counts = {name: getattr(tally, name) for name in (*get_args(services.Change), "comments")}
        audit.record(actor, "runs.imported", f"agent:{agent}", files=len(files), **counts)
        signals.runs_imported.send_robust(Run, agent=agent)
    return tally


def _renamings(agent: str, experiment: Iterable[Item]) -> int:
    """How often an experiment needs new identities, as it begins like a stored one and goes on differently.

    An experiment is known by its first trial, which it may share with its baseline.
    """
    times = 0
    while any(_contradicts(agent, chunk) for chunk in _chunks(_renamed(experiment, times))):
        times += 1
    return times


def _renamed(items: Iterable[Item], times: int) -> Iterator[Item]:
    for item in items:
        if isinstance(item, RunRecord):
            for _ in range(times):
                item.identity = fingerprint(item.identity)
        yield item


def _contradicts(agent: str, items: list[Item]) -> bool:
    attempts = {item.identity: item.attempts for item in items if isinstance(item, RunRecord)}
    stored = Attempt.objects.filter(run__in=services.imported(agent, attempts))
    return any(
        number <= len(attempts[key]) and attempts[key][number - 1].passed != passed
        for key, number, passed in stored.values_list("run__import_key", "number", "passed")
    )


def _chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    steps = 0
    for item in items:
        chunk.append(item)
        steps += len(item.steps) if isinstance(item, RunRecord) else 0
        if steps >= _CHUNK_STEPS or len(chunk) >= _CHUNK_ITEMS:
            yield chunk
            chunk, steps = [], 0
    if chunk:
        yield chunk


def _prepare(actor: Actor, agent: str, records: list[RunRecord]) -> Callable[[], _Results]:
    """Returns what stores the records, having done what can be done outside a transaction."""
    if traces := {each.identity: each.members for each in records if isinstance(each, TraceRecord)}:
        additions = {each.identity for each in records if isinstance(each, TraceRecord) and each.only_adds}
        stored = Trace.objects.filter(trace_id__in=additions, run__agent=agent)
        strays = dict.fromkeys(sorted(additions - set(stored.values_list("trace_id", flat=True))), _NO_TRACE)
        merge = otlp.prepare_import(
            actor, agent, {key: each for key, each in traces.items() if key not in strays}
        )
        return lambda: [(f"Trace {trace_id}", result) for trace_id, result in (merge() | strays).items()]
    return lambda: _store(actor, agent, records)


def _store(actor: Actor, agent: str, records: list[RunRecord]) -> _Results:
    results = services.ingest(actor, agent, Run.Source.IMPORTED, records)
    _join_resumed_sessions(agent, records)
    return [(f"Task {each.task_key}", result) for each, result in zip(records, results, strict=True)]


def _store_opinions(actor: Actor, agent: str, records: list[RunRecord]) -> int:
    """Also for runs that were imported before. The words of a run that was erased must not come back.

    It stores comments, which it counts, and the feedback on traces, which may be in a file of its own.
    """
    are_traces = any(isinstance(record, TraceRecord) for record in records)
    if not (
        said := {each.identity: each for each in records if each.comments or (are_traces and each.feedback)}
    ):
        return 0
    if are_traces:
        keys = dict(Trace.objects.filter(trace_id__in=said, run__agent=agent).values_list("run", "trace_id"))
    else:
        keys = dict(services.imported(agent, said).values_list("pk", "import_key"))
    runs = Run.objects.filter(pk__in=keys, steps_removed_at=None, erased_at=None)
    locked = list(runs.select_for_update(no_key=True).order_by("pk").only("finished_at"))
    for run in locked if are_traces else []:
        feedback.keep(actor, run, said[keys[run.pk]].feedback)
    comments = [(run, text) for run in locked for text in said[keys[run.pk]].comments]
    return int(signals.runs_commented.ask(Run, actor=actor, comments=comments))


def _join_resumed_sessions(agent: str, records: list[RunRecord]) -> None:
    """Keeps a coding session one task when it goes on under a new id, by giving all its runs the first id.

    Only the resumed session's own file names the earlier id. Its sub-agents' files name just the new one, and
    may be imported before it or after.
    """
    ids = {name for record in records if record.session for name in (record.session, record.task_key)}
    runs = Run.objects.filter(agent=agent, source=Run.Source.IMPORTED)
    resumed = runs.filter(session__in=ids, extra__has_key=RESUMES).values_list("session", "task_key")
    earlier = {session: key for session, key in resumed if session != key}
    strays = list(runs.filter(task_key__in=earlier).select_for_update(no_key=True).order_by("pk"))
    for run in strays:
        key = earlier[run.task_key]
        # The earlier session may itself have been a resumed one.
        run.task_key = earlier.get(key, key)
    if strays:
        Run.objects.bulk_update(strays, ["task_key"])
        # Their evidence follows them to the new key. No step has moved.
        signals.runs_rebuilt.send(Run, moved=[(run, {}) for run in strays])
