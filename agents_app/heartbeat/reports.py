"""An agent's heartbeat: the task that it is given, and the report in the inbox if it has news."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet, Value
from django.db.models.functions import Coalesce, NullIf

from agents_app.heartbeat import selectors, wording
from agents_app.models import Firing, Report, Schedule
from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import APPROVE, FAILURES, Kind
from runs_app.models import REVIEWABLE, Run, Step
from thrice.core import audit, clock, set_aside
from thrice.core.errors import Conflict
from thrice.core.fields import Head, Text
from thrice.core.models import Loop
from thrice.core.redaction import stored
from thrice.core.roles import Actor, Right
from thrice.core.text import fingerprint

_NO_ANSWER = "The heartbeat ended with no answer."
_REMINDED_OF = 5


def still_open() -> QuerySet[Report]:
    return Report.objects.filter(closed_by="", run__erased_at=None)


def task_for(schedule: Schedule) -> str:
    checklist = schedule.checklist
    reported = still_open().filter(checklist=checklist).exclude(run__output="").order_by("-pk")
    return wording.task(
        stored(selectors.readable_body(checklist)),
        f"{schedule.timing.local(clock.now()):%A %Y-%m-%d %H:%M %Z}",
        list(reported.values_list("run__output", flat=True)[:_REMINDED_OF]) if checklist.agent.shares else [],
    )


def is_quiet(run: Run, answer: str) -> bool:
    """Whether this is a heartbeat that says all is well, changed nothing and found no tool down."""
    return (
        wording.all_is_well(answer)
        and bool(selectors.checklist_behind(run))
        and not run.effects.exists()
        and not _met_a_fault(run)
    )


def take_in(run: Run) -> None:
    """Reports a heartbeat that ended with news. One that errored is shown by `health` instead."""
    checklist = selectors.checklist_behind(run) if run.status in REVIEWABLE else None
    if checklist is None or (wording.all_is_well(run.output) and not _met_a_fault(run)):
        return
    said = fingerprint(run.output.casefold().split())
    reported = still_open().filter(checklist=checklist)
    same = Q(fingerprint=said) | Q(pk__in=_reworded_by(run, reported))
    if not Report.objects.filter(pk__in=reported.filter(same).values("pk")[:1]).update(times=F("times") + 1):
        Report.objects.create(checklist=checklist, run=run, fingerprint=said)


def take_in_later(run: Run) -> None:
    Firing.objects.filter(run=run, schedule__heartbeat=True).update(report_pending=True)


def take_in_pending() -> None:
    """Tries again for the heartbeats whose report could not be written when they ended."""
    pending = Firing.objects.filter(schedule__heartbeat=True, report_pending=True)
    runs = Run.everything.filter(pk__in=pending.values("run"), erased_at=None)
    for run in set_aside.skip(Loop.REPORTS, runs):
        with set_aside.on_error(Loop.REPORTS, Run, run.pk), transaction.atomic():
            if Firing.objects.filter(run=run, report_pending=True).update(report_pending=False):
                take_in(run)


def _reworded_by(run: Run, reported: QuerySet[Report]) -> list[int]:
    """An agent that does not share is not told what it has reported, so it reports that again in new words.

    Similar words can be other news, so the tools must have given both heartbeats the same results.
    """
    latest = reported.select_related("run").order_by("-pk")[:_REMINDED_OF]
    alike = [report for report in latest if wording.rewords(run.output, report.run.output)]
    seen = _tool_results(run) if alike else set()
    return [report.pk for report in alike if seen and _tool_results(report.run) == seen]


def _tool_results(run: Run) -> set[tuple[str, str]]:
    return set(run.steps.filter(kind=Step.Kind.TOOL, attempt=run.attempt_count).values_list("name", "text"))


def _met_a_fault(run: Run) -> bool:
    return run.steps.filter(kind=Step.Kind.TOOL, attempt=run.attempt_count, data__outside=True).exists()


class ReportItems(Kind):
    name, label, plural = "report", "Heartbeat report", "Heartbeat reports"
    template = "agents_app/heartbeat/report.html"
    searched = ("run__output",)
    order = 2
    view = FAILURES

    def waiting(self) -> QuerySet[Any]:
        said = NullIf("run__output", Value(""), output_field=Text())
        return still_open().annotate(
            explains=Value(1),
            of_agent=F("run__agent"),
            title=Head(Coalesce(said, Value(_NO_ANSWER), output_field=Text()), 1000),
            scripted=F("run__scripted"),
        )

    def find(self, pk: int) -> Any:
        return Report.objects.select_related("run", "checklist__agent").filter(pk=pk).first()

    def right(self, action: str) -> Right:
        return Right.TRIAGE

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        trail.watch(record, "closed_by")
        if not still_open().filter(pk=record.pk).update(closed_by=actor.name):
            record.refresh_from_db()
            raise Conflict(f"{record.closed_by} has already closed this report.")
        done = "handled" if action == APPROVE else "dismissed"
        audit.record(actor, f"report.{done}", record)
        return f"The report from {record.run.agent}, in run {record.run_id}, is {done}."

    def context(self, record: Any) -> dict[str, Any]:
        return {
            "report": record,
            "initial": {},
            "said": record.run.output or f"{_NO_ANSWER} {record.run.reason}",
        }
