"""Runs that outside agents report, and the receipts and checks that every reported or traced run gets."""

from collections.abc import Sequence
from copy import copy
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F

from agents_app.external import handouts
from agents_app.models import Handout
from rules_app.checks import services as checks
from rules_app.checks.selectors import in_session, mutating_tools
from rules_app.checks.work import read_attempt
from rules_app.delivery.selectors import checks_in_force_for
from rules_app.models import Assignment, Receipt
from rules_app.rollouts import assignments
from runs_app.images import records as image_records
from runs_app.ingest.services import RECEIPT, ingest
from runs_app.models import Run
from runs_app.runs import metadata as run_metadata
from runs_app.runs import times, toolsets
from runs_app.runs.messages import checked_steps, lacks_request, with_answer
from runs_app.runs.records import AttemptRecord, RunRecord, StepRecord
from runs_app.runs.scores import as_scale
from runs_app.sessions import repeats
from runs_app.sessions.turns import history_length
from thrice.core import audit, clock, limits
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import canonical_json, checked_slug
from thrice.llm.usage import stated_in


@transaction.atomic
def report(
    actor: Actor,
    agent: str,
    task: str,
    output: str,
    *,
    receipt: str = "",
    task_key: str = "",
    session: str = "",
    user: str = "",
    metadata: dict[str, Any] | None = None,
    started_at: datetime | None = None,
    finished_at: datetime | None = None,
    tags: Sequence[str] = (),
    messages: Sequence[Any] = (),
    tools: list[Any] | None = None,
    expected_calls: list[Any] | None = None,
    score: float | None = None,
    score_scale: Sequence[float] | None = None,
    reflections: Sequence[str] = (),
    model: str = "",
    usage: dict[str, Any] | None = None,
    cost: float = 0,
) -> Run:
    """Stores one run, sent to the API or through MCP, and returns it with its enforced checks scored."""
    steps = checked_steps(messages) or [StepRecord("user", task), StepRecord("assistant", output)]
    if session and lacks_request(steps, task, output):
        steps.append(StepRecord("user", task))
    attempt = AttemptRecord(
        with_answer(steps, output), output, score, list(reflections), scale=as_scale(score_scale)
    )
    actor.require_agent(agent)
    handout = handouts.find(checked_slug(agent), receipt) if receipt else None
    record = RunRecord(
        task,
        [attempt],
        task_key=task_key,
        session=session,
        user=user,
        metadata=run_metadata.checked(metadata or {}),
        started_at=started_at,
        finished_at=finished_at,
        seconds=times.seconds_between(started_at, finished_at, clock.now()),
        tags=[*tags, *(handout.tags if handout else ())],
        tools=toolsets.checked(tools),
        expected_calls=expected_calls,
        extra={RECEIPT: receipt} if receipt else {},
        model=model,
        cost=cost,
    )
    limits.check("usage", canonical_json(usage), limits.NOTE)
    record.count(stated_in(usage))
    if usage and not record.usage and any(count != 0 for count in usage.values()):
        raise Invalid("Give `usage` its `input_tokens` and `output_tokens`, as whole numbers.", "usage")
    image_records.extract(record)
    repeats.find(agent, record)
    record.forget_usage_of_history(Run.Source.REPORTED)
    # Ingesting masks the record in place.
    task, output = record.task, attempt.output
    as_sent = [copy(step) for step in attempt.steps]
    [(_, run, _)] = ingest(actor, agent, Run.Source.REPORTED, [record], awaited=True)
    assert run, "A report has no identity to be known by, so it is either added or refused."
    rules = handouts.issue_receipt(run, handout, receipt).checked if handout else checks_in_force_for(run)
    if rules or any(step.data.get("stopped") for step in attempt.steps):
        mutating = mutating_tools() if run.tool_calls else {}
        read = partial(
            read_attempt,
            mutating=mutating,
            executed=False,
            history=history_length(run, attempt.steps),
            tags=run.tags,
            began=run.created_at,
            ended=run.finished_at,
        )
        work = in_session(run, read(attempt.steps, record.task, attempt.output), rules)
        had_secrets = (as_sent, output) != (attempt.steps, attempt.output)
        sent = in_session(run, read(as_sent, task, output), rules) if had_secrets else None
        checks.score(run, rules, work, sent)
    audit.record(actor, "run.reported", run, agent=agent)
    return run


def take_in(runs: Sequence[Run]) -> None:
    """Gives each traced run the receipt and the tags of the context that it read, and has it checked.

    If these cannot be used, the run is kept with a note, since its sender cannot be asked to put it right.
    """
    named = {run: key for run in runs if isinstance(key := run.extra.get(RECEIPT), str)}
    if named:
        _issue_receipts(named)
    checks.score_later(runs)


def _issue_receipts(named: dict[Run, str]) -> None:
    found = Handout.objects.in_bulk({handouts.parts(key)[0] for key in named.values()})
    receipts = Receipt.objects.filter(run__in=named)
    # A later span can show that the run was another agent's.
    receipts.exclude(agent=F("run__agent")).delete()
    # It can also bring the task key or the session, on which it depends whether the run counts in a rollout.
    Assignment.objects.filter(run__in=named).delete()
    issued = set(receipts.values_list("run", flat=True))

    def not_used(run: Run, note: str, why: str) -> None:
        run.extra[note] = why
        run.save(update_fields=["extra"])

    for run, key in named.items():
        pk, draw = handouts.parts(key)
        handout = found.get(pk)
        if handout is None or handout.agent != run.agent:
            not_used(run, "thrice.receipt was not used", handouts.unknown(run.agent))
            continue
        if not set(handout.tags) <= set(run.tags):
            try:
                run.tags = parse_tags([*run.tags, *handout.tags])
                run.save(update_fields=["tags"])
            except Invalid as error:
                not_used(run, "The context's tags were not used", error.message)
        if run.pk not in issued:
            handouts.issue_receipt(run, handout, key)
        else:
            assignments.assign(run, handout.rollouts, draw)
