"""Stores runs that happened elsewhere, and reflections wherever they come from."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db import connection, transaction

from runs_app.failures.advice import is_empty_advice, lesson_of
from runs_app.models import MAX_STEPS, Attempt, Reflection, Run, Status, Step
from runs_app.runs import messages as run_messages
from runs_app.runs.records import (
    MAX_ATTEMPTS,
    AttemptRecord,
    Finding,
    RunRecord,
    StepRecord,
    checked_session,
    mask_step,
    task_key_for,
)
from thrice.core import audit, clock
from thrice.core.errors import Invalid, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor
from thrice.core.text import checked_slug, storable, storable_json

# The key in `Run.extra` for the id that came with the context that the run read.
RECEIPT = "receipt"


def new_reflection(run: Run, attempt: int, text: str, lesson: str = "") -> Reflection:
    """An unsaved reflection, with its lesson found and judged."""
    lesson = lesson or lesson_of(text)
    return Reflection(
        run=run,
        attempt=attempt,
        agent=run.agent,
        text=text.strip(),
        lesson=lesson,
        empty_advice=is_empty_advice(lesson),
    )


def check(record: RunRecord) -> RunRecord:
    """Masks a record's secrets, holds it to the limits, and fills in its task key."""
    _mask(record)
    return within_limits(record)


def within_limits(record: RunRecord) -> RunRecord:
    steps = sum(len(attempt.steps) for attempt in record.attempts)
    if steps > MAX_STEPS:
        raise TooLarge(f"A run may have {MAX_STEPS:,} steps at most; this one has {steps:,}.")
    if len(record.attempts) > MAX_ATTEMPTS:
        raise TooLarge(
            f"A run may have {MAX_ATTEMPTS:,} attempts at most; this one has {len(record.attempts):,}."
        )
    record.session = checked_session(record.session)
    record.task_key = task_key_for(record.task, record.task_key, record.session)
    record.tags = parse_tags(record.tags)
    return record


def store(actor: Actor, agent: str, source: str, records: Sequence[RunRecord]) -> list[Run]:
    return store_by_agent(actor, source, [(agent, record) for record in records])


@transaction.atomic
def store_by_agent(actor: Actor, source: str, records: Sequence[tuple[str, RunRecord]]) -> list[Run]:
    """Stores checked records in a fixed number of queries."""
    runs = [
        Run(
            agent=agent, source=source, import_key=record.identity, started_by=actor.name, **fields_of(record)
        )
        for agent, record in records
    ]
    Run.objects.bulk_create(runs)
    store_attempts([(run, record, 0) for run, (_, record) in zip(runs, records, strict=True)])
    return runs


@transaction.atomic
def extend(run: Run, record: RunRecord) -> None:
    """Adds the attempts that a longer version of the same log holds. A verdict still stands."""
    store_attempts([(run, record, run.attempt_count)])
    result = _result(record)
    if run.verdict is not None:
        result["evaluated_status"] = result.pop("status")
    Run.objects.filter(pk=run.pk).update(**result)


@transaction.atomic
def report(
    actor: Actor,
    agent: str,
    task: str,
    output: str,
    *,
    task_key: str = "",
    session: str = "",
    tags: Sequence[str] = (),
    messages: Sequence[Any] = (),
    score: float | None = None,
    reflections: Sequence[str] = (),
) -> Run:
    if not task.strip():
        raise Invalid("Say what the agent was asked to do.", "task")
    steps = run_messages.to_steps(list(messages)) or [
        StepRecord("user", task),
        StepRecord("assistant", output),
    ]
    attempt = AttemptRecord(steps, output, score, [text for text in reflections if text.strip()])
    record = check(RunRecord(task, [attempt], task_key=task_key, session=session, tags=list(tags)))
    [run] = store(actor, checked_slug(agent), Run.Source.REPORTED, [record])
    audit.record(actor, "run.reported", run, agent=agent)
    return run


def fields_of(record: RunRecord) -> dict[str, Any]:
    """The columns of a run that its record decides."""
    own = ("task", "task_key", "tags", "input_tokens", "output_tokens", "extra", "reason", "cost", "seconds")
    return {
        **{name: getattr(record, name) for name in (*own, "session", "messages", "expected", "scripted")},
        "model": record.model[:200],
        "finished_at": clock.now(),
        **_result(record),
    }


def _mask(record: RunRecord) -> None:
    for name in ("task", "task_key", "session", "tags", "model", "extra", "reason", "messages", "expected"):
        setattr(record, name, mask_secrets(getattr(record, name)))
    for attempt in record.attempts:
        for name in ("output", "reflections", "lessons"):
            setattr(attempt, name, mask_secrets(getattr(attempt, name)))
        attempt.findings = [Finding(**mask_secrets(asdict(finding))) for finding in attempt.findings]
        for step in attempt.steps:
            mask_step(step)


def _result(record: RunRecord) -> dict[str, Any]:
    last = record.attempts[-1]
    return {
        "status": record.status
        or {True: Status.SUCCEEDED, False: Status.FAILED, None: Status.UNSCORED}[last.passed],
        "output": last.output,
        "score": last.score,
        "attempt_count": len(record.attempts),
        "tool_calls": sum(
            len(step.data.get("calls", [])) for attempt in record.attempts for step in attempt.steps
        ),
    }


def store_attempts(entries: list[tuple[Run, RunRecord, int]]) -> None:
    """Each entry is a run, its record, and how many of the record's attempts are stored already."""
    attempts, steps, reflections = [], [], []
    for run, record, stored in entries:
        position = sum(len(attempt.steps) for attempt in record.attempts[:stored])
        for number, attempt in enumerate(record.attempts[stored:], stored + 1):
            findings = [asdict(finding) for finding in attempt.findings]
            if attempt.passed is not None and attempt.judged is None:
                said = f"The run came with a score of {attempt.score:g}."
                findings = [asdict(Finding("scalar", "Reported score", attempt.passed, said, attempt.score))]
            attempts.append(
                Attempt(
                    run=run,
                    number=number,
                    output=attempt.output,
                    concluded=True,
                    passed=attempt.passed,
                    score=attempt.score,
                    findings=findings,
                )
            )
            for step in attempt.steps:
                position += 1
                steps.append((run.pk, position, number, step))
            reflections += [
                new_reflection(run, number, text, attempt.lessons.get(text, ""))
                for text in attempt.reflections
            ]
    Attempt.objects.bulk_create(attempts)
    _store_steps(steps)
    Reflection.objects.bulk_create(reflections, batch_size=500)


def _store_steps(steps: list[tuple[int, int, int, StepRecord]]) -> None:
    """In plain SQL, since preparing them for `bulk_create` takes nearly half of a trace's time."""
    rows = [
        (
            *place,
            *map(storable, (step.kind, step.name, step.text)),
            json.dumps(storable_json(step.data)) if step.data else "{}",
            *(step.is_error, step.input_tokens, step.output_tokens, step.seconds),
        )
        for *place, step in steps
    ]
    columns = (
        "run_id, position, attempt, kind, name, text, data, is_error, input_tokens, output_tokens, seconds"
    )
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {Step._meta.db_table} ({columns}) VALUES (%s{', %s' * 10})", rows)
