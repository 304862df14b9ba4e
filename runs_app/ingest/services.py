"""Stores runs that happened elsewhere.

Reports, traces and imported files are each parsed into run records, and `ingest` does the rest for all of
them. That is why the same conversation gives the same run, however it arrives.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, Literal, NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from runs_app import signals
from runs_app.failures import expected_calls
from runs_app.feedback import services as feedback
from runs_app.images import records as image_records
from runs_app.images import services as images
from runs_app.ingest import doubts, inserts, positions
from runs_app.models import MAX_STEPS, Attempt, Reflection, Run, Status, Step, Toolset
from runs_app.runs import costs, metadata, stopped, times
from runs_app.runs.messages import as_count, exchanges, limit_calls
from runs_app.runs.records import (
    LINES,
    MAX_ATTEMPTS,
    MAX_REFLECTIONS,
    SCALE,
    RunRecord,
    StepRecord,
    checked_id,
    task_key_for,
)
from runs_app.runs.services import new_reflection
from thrice.core import clock, limits
from thrice.core.errors import Invalid, Refusal, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug, shared_start

# The key in `Run.extra` for the id that came with the context that the run read.
RECEIPT = "receipt"
# "extended" is a stored run that gained attempts, and "grown" one whose trace or session went on.
Change = Literal["added", "extended", "grown", "known", "rejected"]


class Result(NamedTuple):
    """What became of one record."""

    change: Change
    # The run, if it was written.
    run: Run | None = None
    # Why the record was rejected.
    problem: str = ""


def ingest(
    actor: Actor, agent: str, source: str, records: Sequence[RunRecord], *, awaited: bool = False
) -> list[Result]:
    """Adds each record as a run, or brings its stored run up to date. The results are in the same order.

    If `agent` is empty, each record names its own. `awaited` means that the sender is waiting for the run, so
    a bad record is refused with an exception, and the caller gives the run its receipt and checks.
    """
    for slug in {agent or record.agent for record in records}:
        actor.require_agent(slug)
        checked_slug(slug)
    try:
        return _ingest(actor, agent, source, records, awaited)
    except IntegrityError:
        # Another import of the same file committed first. Its runs are visible to a second try.
        return _ingest(actor, agent, source, records, awaited)


@transaction.atomic
def _ingest(
    actor: Actor, agent: str, source: str, records: Sequence[RunRecord], awaited: bool
) -> list[Result]:
    results = [Result("known")] * len(records)
    new: list[int] = []
    longer: list[tuple[Run, RunRecord]] = []
    for attempt in doubts.doubtful_ones(agent, records):
        attempt.in_doubt = True
    for index, run in _unseen(agent, records):
        try:
            record = check(records[index])
        except Refusal as refusal:
            if awaited:
                raise
            results[index] = Result("rejected", problem=refusal.message)
            continue
        if run is None:
            new.append(index)
        elif change := _news(run, record):
            # A trace's outermost span names the agent and comes last. A reviewed run keeps its agent.
            run.agent = run.agent if run.reviewed_at else agent or record.agent
            longer.append((run, record))
            results[index] = Result(change, run)
    for index, run in zip(new, store(actor, agent, source, [records[index] for index in new]), strict=True):
        results[index] = Result("added", run)
    if longer:
        _rebuild(longer)
    _store_tools(record for record, result in zip(records, results, strict=True) if result.run)
    feedback.attach([result.run for result in results if result.run])
    images.keep(
        {run.pk: each.images.values() for each, (_, run, _) in zip(records, results, strict=True) if run}
    )
    reported = [run for _, run, _ in results if run and run.source == Run.Source.REPORTED]
    if reported and not awaited:
        signals.runs_reported.send(Run, runs=reported)
    if logged := [run for _, run, _ in results if run and run.source == Run.Source.IMPORTED]:
        signals.imported_runs_stored.send(Run, runs=logged)
    return results


def _store_tools(records: Iterable[RunRecord]) -> None:
    if given := dict(record.tools for record in records if record.tools.definitions):
        new = given.keys() - set(Toolset.objects.filter(pk__in=given).values_list("pk", flat=True))
        rows = [Toolset(digest, list(given[digest])) for digest in sorted(new)]
        Toolset.objects.bulk_create(rows, ignore_conflicts=True)


def check(record: RunRecord) -> RunRecord:
    """Masks a record's secrets, holds it to the limits, and fills in its cost and key. Safe to repeat."""
    image_records.extract(record)
    if not record.task.strip():
        raise Invalid("Say what the agent was asked to do.", "task")
    steps = record.steps
    reflections = [text for attempt in record.attempts for text in attempt.reflections]
    for what, count, most in (
        ("steps", len(steps), MAX_STEPS),
        ("attempts", len(record.attempts), MAX_ATTEMPTS),
        ("reflections", len(reflections), MAX_REFLECTIONS),
        ("comments", len(record.comments), MAX_REFLECTIONS),
    ):
        if count > most:
            raise TooLarge(f"A run may have {most:,} {what} at most; this one has {count:,}.")
    for what, field, texts, most in (
        ("A reflection", "reflections", reflections, limits.NOTE),
        ("A comment", "comments", record.comments, limits.NOTE),
        ("A task", "task", [record.task], limits.STEP),
        ("An output", "output", [attempt.output for attempt in record.attempts], limits.STEP),
        ("A step", "messages", [step.text for step in steps], limits.STEP),
    ):
        limits.check(field, max(texts, key=len, default=""), most, what=what)
    limit_calls(steps)
    stopped.mark(exchanges(steps))
    record.expected_calls = expected_calls.checked(record.expected_calls)
    record.mask()
    record.session, record.user = checked_id(record.session, "session"), checked_id(record.user, "user")
    record.task_key = task_key_for(record.task, record.task_key, record.session)
    record.tags = parse_tags(record.tags)
    # Neither a label nor a wrong clock is worth losing a run for, so each is noted beside it.
    record.metadata, too_much = metadata.split(record.metadata)
    own = times.settle(record.started_at, record.finished_at, record.seconds, clock.now())
    record.started_at, record.finished_at = own.started_at, own.finished_at
    costs.price(record)
    record.extra = record.extra | own.notes | ({"Metadata over the limits": too_much} if too_much else {})
    for attempt in record.attempts:
        attempt.reflections = [text for text in attempt.reflections if text.strip()]
    return record


def imported(agent: str, identities: Iterable[str]) -> QuerySet[Run]:
    # The exclusion lets the database use the partial index.
    return Run.objects.filter(agent=agent, import_key__in=identities).exclude(import_key="")


def _unseen(agent: str, records: Sequence[RunRecord]) -> list[tuple[int, Run | None]]:
    """The index of each record that may hold something new, and the stored run that it continues, if any.

    That leaves out all but the last record of each identity, and exports of runs that the agent still has.
    """
    if not any(each.original or each.identity or each.run_id for each in records):
        return [(index, None) for index in range(len(records))]
    exported = Run.objects.filter(agent=agent, pk__in=[each.original[0] for each in records if each.original])
    originals = set(exported.values_list("pk", "intent"))
    same_file = imported(agent, [each.identity for each in records if each.identity])
    same_trace = Run.objects.filter(pk__in=[each.run_id for each in records if each.run_id])
    by_identity = {run.import_key: run for run in _locked(same_file)}
    by_id = {run.pk: run for run in _locked(same_trace)}
    found = {
        each.identity or index: (index, by_id[each.run_id] if each.run_id else by_identity.get(each.identity))
        for index, each in enumerate(records)
        if each.original not in originals
    }
    return list(found.values())


def _locked(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Neither a verdict nor another import may come between reading a run and rewriting it."""
    return runs.select_for_update(no_key=True).order_by("pk")


def _news(run: Run, record: RunRecord) -> Change | None:
    """How a record adds to its stored run, if it does. Removed steps must never come back."""
    if run.steps_removed_at:
        return None
    if record.run_id or (record.grows and record.extra[LINES] > as_count(run.extra.get(LINES))):
        return "grown"
    # The file has been imported again, with the scale of its scores.
    if SCALE in record.extra and record.extra[SCALE] != run.extra.get(SCALE):
        return "grown"
    # A run from before expected calls were read, whose record keeps them apart, as tau2-bench's does.
    if run.expected_calls is None and record.expected_calls is not None:
        return "grown"
    last = record.attempts[-1]
    if record.relabels and last.passed is not None and last.stored_score != run.score:
        return "grown"
    if len(record.attempts) > run.attempt_count:
        return "extended"
    # The run was imported before Thrice kept a log's own times.
    same = (len(record.attempts), record.extra.get(LINES)) == (run.attempt_count, run.extra.get(LINES))
    return "grown" if same and run.undated and record.started_at else None


def store(actor: Actor, agent: str, source: str, records: Sequence[RunRecord]) -> list[Run]:
    """Inserts the records that `ingest` has checked and found to be new, in a fixed number of queries."""
    now = clock.now()
    runs = [
        Run(
            agent=agent or record.agent,
            source=source,
            import_key=record.identity,
            started_by=actor.name,
            undated=source == Run.Source.IMPORTED and not record.started_at,
            **{"created_at": now, "arrived_at": now} | _columns(record, source),
        )
        for record in records
    ]
    inserts.insert(runs)
    _store_attempts(zip(runs, records, strict=True), reflected={}, kept={})
    feedback.store(actor, zip(runs, records, strict=True))
    return runs


def _rebuild(longer: Sequence[tuple[Run, RunRecord]]) -> None:
    """Rewrites locked runs from longer records. Their verdicts, corrections and reflections stay."""
    runs = [run for run, _ in longer]
    reflected = {run.pk: run.attempt_count for run in runs}
    before = _stored_steps(runs)
    changed = {"agent"}
    for run, record in longer:
        columns = _columns(record, run.source) | {"undated": run.undated and not record.started_at}
        if run.verdict is not None:
            columns["evaluated_status"] = columns.pop("status")
        changed.update(columns)
        for name, value in columns.items():
            setattr(run, name, value)
    # An upsert, since `bulk_update` spends longer building its statement than all the rest takes.
    Run.objects.bulk_create(runs, update_conflicts=True, unique_fields=["id"], update_fields=sorted(changed))
    kept, moved = {}, []
    for run, record in longer:
        old, new = before[run.pk], _numbered(record)
        same = kept[run.pk] = shared_start(old, new)
        outdated = [step for _, step in old[same:]]
        moved.append((run, positions.moves(outdated, record.steps[same:], same)))
    rewritten = (Q(run=pk, position__gt=same) for pk, same in kept.items())
    Step.objects.filter(Q(*rewritten, _connector=Q.OR)).delete()
    Attempt.objects.filter(run__in=runs).delete()
    _store_attempts(longer, reflected, kept)
    signals.runs_rebuilt.send(Run, moved=moved)


def _numbered(record: RunRecord) -> list[tuple[int, StepRecord]]:
    """Its steps, each with the number of its attempt."""
    return [(number, step) for number, attempt in enumerate(record.attempts, 1) for step in attempt.steps]


def _stored_steps(runs: Sequence[Run]) -> dict[int, list[tuple[int, StepRecord]]]:
    """As `_numbered` gives them, by run. They were masked when they came, so the casts skip the masking."""
    columns = Cast("text", TextField()), "name", Cast("data", TextField())
    rest = "is_error", "input_tokens", "output_tokens", "seconds", "cost"
    rows = Step.objects.filter(run__in=runs).values_list("run", "attempt", "kind", *columns, *rest)
    found = defaultdict(list)
    for run, attempt, kind, text, name, data, *others in rows:
        found[run].append((attempt, StepRecord(kind, text, name, json.loads(data), *others)))
    return found


def _columns(record: RunRecord, source: str) -> dict[str, Any]:
    """The columns of a run that its record decides."""
    same = ("task", "task_key", "tags", "input_tokens", "output_tokens", "extra", "cost", "seconds")
    last = record.attempts[-1]
    implied = {True: Status.SUCCEEDED, False: Status.FAILED, None: Status.UNSCORED}[last.passed]
    return {
        **{name: getattr(record, name) for name in (*same, "messages", "expected", "scripted")},
        "metadata": record.metadata,
        "expected_calls": record.expected_calls,
        "toolset": record.tools.digest,
        "session": record.session,
        "earlier_turns": record.earlier_turns,
        "ending": record.ending,
        "user": record.user,
        "model": record.model[:200],
        **({"created_at": record.started_at} if record.started_at else {}),
        "finished_at": record.finished_at or clock.now(),
        "unpriced_tokens": record.unpriced_tokens,
        "status": record.status or implied,
        "output": last.output,
        "score": last.stored_score,
        "reason": record.reason or last.why_unscored,
        "attempt_count": len(record.attempts),
        "tool_calls": sum(
            len(step.data.get("calls", [])) for step in record.steps[len(record.history(source)) :]
        ),
    }


def _store_attempts(
    runs: Iterable[tuple[Run, RunRecord]], reflected: dict[int, int], kept: dict[int, int]
) -> None:
    """By run, `reflected` counts the attempts whose reflections are stored already, and `kept` the steps."""
    attempts, steps, reflections = [], [], []
    for run, record in runs:
        placed = list(enumerate(_numbered(record), 1))[kept.get(run.pk, 0) :]
        steps += [(run.pk, position, number, step) for position, (number, step) in placed]
        for number, attempt in enumerate(record.attempts, 1):
            attempts.append(
                Attempt(
                    run_id=run.pk,
                    number=number,
                    output=attempt.output,
                    concluded=True,
                    passed=attempt.passed,
                    score=attempt.stored_score,
                    findings=[asdict(finding) for finding in attempt.evaluation],
                )
            )
            if number > reflected.get(run.pk, 0):
                reflections += [
                    new_reflection(
                        run, number, text, attempt.lessons.get(text, ""), attempt.wrong_steps.get(text)
                    )
                    for text in attempt.reflections
                ]
    inserts.insert(attempts)
    inserts.insert_steps(steps)
    Reflection.objects.bulk_create(reflections, batch_size=500)
