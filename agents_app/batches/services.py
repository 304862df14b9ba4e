"""Starting and cancelling batches."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Max

from agents_app.batches import plans, selectors
from agents_app.batches.plans import Plan
from agents_app.batches.triage import Work
from agents_app.executor import dependants, transitions
from agents_app.executor import services as executor
from agents_app.models import Batch, Firing, PanelDecision, PipelineRun, Resumption, StageRun
from agents_app.panels import decisions
from agents_app.pipelines import services as pipelines
from runs_app.models import PASSING, Run, Status
from thrice.core import audit
from thrice.core.errors import Invalid, TooLarge
from thrice.core.roles import Actor

# The other filters can name a person, so a batch keeps only the fact that they were used.
_KEPT_FILTERS = ("agent", "status", "since", "until", "broke", "pattern", "feedback")


def plan(action: str, filters: dict[str, Any], up_to: int | None = None) -> Plan:
    if action not in Batch.Action.values:
        raise Invalid("Choose rerun or resume.", "action")
    return (plans.to_resume if action == Batch.Action.RESUME else plans.to_rerun)(filters, up_to)


@transaction.atomic
def start(actor: Actor, action: str, filters: dict[str, Any], up_to: int | None = None) -> Batch:
    planned = plan(action, filters, up_to)
    if action == Batch.Action.RESUME:
        for some in plans.in_parts(planned.taken):
            dependants.lock([work.run for work in some])
        for some in plans.in_parts(planned.taken):
            transitions.lock_all([work.run for work in some])
        # Asked again under the locks, since another person may have resumed or settled some meanwhile.
        planned = plan(action, filters, planned.newest)
    elif len(planned.taken) > plans.MOST_RERUNS:
        raise TooLarge(f"A batch may rerun {plans.MOST_RERUNS:,} runs at most; {len(planned.taken):,} match.")
    if not planned.taken:
        why = "".join(f" {plans.REASONS[reason]}: {count:,}." for reason, count in planned.skipped.items())
        raise Invalid(
            f"No run that matches can be {'resumed' if action == Batch.Action.RESUME else 'rerun'} here.{why}"
        )
    used = {name: value if name in _KEPT_FILTERS else True for name, value in filters.items() if value}
    batch = Batch.objects.create(action=action, filters=used, skipped=planned.skipped, created_by=actor.name)
    for some in plans.in_parts(planned.taken):
        (_resume if action == Batch.Action.RESUME else _rerun)(actor, batch, some)
    audit.record(actor, "batch.started", batch, method=action, runs=len(planned.taken), **used)
    return batch


@transaction.atomic
def cancel(actor: Actor, batch: Batch) -> None:
    """Slots that wait for their turn go back to how they were."""
    going = [row.work for row in selectors.rows(batch) if row.change == selectors.UNDER_WAY]
    for some in plans.in_parts(going):
        waiting = Firing.objects.filter(
            pk__in=[work.queued_slot for work in some], state=Firing.State.WAITING
        )
        waiting.update(state=Firing.State.STARTED)
        dependants.lock([work.run for work in some])
    for work in going:
        if work.decision:
            if (decision := PanelDecision.objects.get(pk=work.decision)).status == decision.Status.RUNNING:
                decisions.cancel(actor, decision)
        elif work.pipeline_run:
            if not (pipeline_run := PipelineRun.objects.get(pk=work.pipeline_run)).finished:
                pipelines.cancel(actor, pipeline_run)
        elif not (run := transitions.lock(work.run)).finished:
            executor.cancel(actor, run)


def _rerun(actor: Actor, batch: Batch, works: Sequence[Work]) -> None:
    """Only a pipeline that resuming would take up goes on. Trying new rules on old stages posts nothing."""
    old = Run.objects.filter(pk__in=[work.run for work in works])
    errored_ids = [work.run for work in works if work.status == Status.ERRORED]
    dependants.lock(errored_ids)
    stages = [work.run for work in plans.for_stopped(errored_ids).taken if work.stage]
    successors = executor.rerun_all(actor, old.order_by("pk"), batch)
    dependants.follow_slots(successors)
    dependants.follow_stages(actor, [successors[pk] for pk in stages])


def _resume(actor: Actor, batch: Batch, works: Sequence[Work]) -> None:
    tries = StageRun.objects.filter(pk__in=[work.stage for work in works]).values_list("pk", "intent")
    by_intent = (
        Run.objects.filter(intent__in=tries.values("intent")).values_list("intent").annotate(Max("pk"))
    )
    newest = dict(by_intent)
    # A stage goes on with the latest run of its request, which may be a rerun that has passed.
    of_try = {pk: newest.get(intent) for pk, intent in tries}
    resumptions = [
        Resumption(
            batch=batch,
            kind=work.kind,
            run_id=of_try.get(work.stage or 0) or work.run,
            before=work.status,
            pipeline_run_id=work.pipeline_run,
            decision_id=work.decision,
            queued_slot_id=work.queued_slot,
        )
        for work in works
    ]
    Resumption.objects.bulk_create(resumptions)
    Firing.objects.filter(pk__in=[work.queued_slot for work in works]).update(state=Firing.State.WAITING)
    # A panel's stage has no run of its own. Its panel has decided, and only its verifying call is left.
    decided = {
        work.run: work.stage for work in works if work.stage and not (of_try[work.stage] or work.queued_slot)
    }
    now = Run.objects.filter(pk__in=[each.run_id for each in resumptions if not each.queued_slot_id])
    now = now.exclude(pk__in=decided).order_by("pk")
    stopped = [run.pk for run in now.defer("task", "output", "messages", "extra") if run.resumable]
    passed = list(now.filter(status__in=PASSING).values_list("pk", flat=True))
    executor.resume_all(actor, stopped)
    dependants.follow_stages(actor, passed)
    dependants.reopen_tries(actor, decided.values())
