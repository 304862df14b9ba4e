"""What a batch changed. It is read afresh, so a verdict that is given later counts."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.urls import reverse

from agents_app.batches.triage import Kind, Work
from agents_app.models import Batch, Firing, PanelDecision, PipelineRun
from runs_app.models import JUDGED, UNFINISHED, Run, Status

UNDER_WAY = "under_way"
CHANGES = ("broken", "fixed", "no_verdict", "unchanged", UNDER_WAY)
# A heartbeat that found all well is not judged, and has done all that it should.
ALL_WELL = "all well"
_GOOD = (Status.SUCCEEDED, PanelDecision.Status.DECIDED, ALL_WELL)


@dataclass(frozen=True)
class Row:
    # Its `status` is the one from before the batch.
    work: Work
    after: str
    # The run that a rerun is compared with.
    original: int | None = None

    @property
    def change(self) -> str:
        """Only verdicts make work broken or unchanged. Fixed is what did not work before, and does now."""
        before = self.work.status
        if self.after in UNFINISHED:
            return UNDER_WAY
        if self.after in _GOOD and before not in (Status.SUCCEEDED, Status.UNSCORED):
            return "fixed"
        if before in JUDGED and self.after in JUDGED:
            return "unchanged" if before == self.after else "broken"
        return "no_verdict"

    @property
    def url(self) -> str:
        return reverse("run-compare", args=[self.work.run]) if self.original else self.work.url


def rows(batch: Batch) -> list[Row]:
    if batch.action == Batch.Action.RESUME:
        return _resumed(batch)
    reruns = Run.everything.filter(execution__batch=batch).order_by("pk")
    return [
        Row(Work(pk, before or Status.UNSCORED), _status(status, source), original)
        for pk, status, source, original, before in reruns.values_list(
            "pk", "status", "source", "rerun_of", "rerun_of__status"
        )
    ]


def summary(found: list[Row]) -> dict[str, Any]:
    changes = Counter(row.change for row in found)
    return {name: changes[name] for name in CHANGES} | {
        "recovered": sum(row.change == "fixed" and row.work.status != Status.FAILED for row in found),
        "statuses": dict(Counter(Status.UNSCORED if row.after == ALL_WELL else row.after for row in found)),
        "kinds": dict(Counter(row.work.kind for row in found)),
        "total": len(found),
        "finished": len(found) - changes[UNDER_WAY],
    }


def _resumed(batch: Batch) -> list[Row]:
    found = []
    fields = ["run", "before", "kind", "pipeline_run", "decision", "queued_slot", "queued_slot__state"]
    fields += ["run__status", "run__source", "pipeline_run__status", "decision__status"]
    for each in batch.resumptions.order_by("run").values(*fields):
        after = each["decision__status"] or each["pipeline_run__status"]
        if each["queued_slot__state"] == Firing.State.WAITING:
            after = Status.QUEUED
        # A pipeline that has come to a gate is past what stopped it.
        elif after in (None, PipelineRun.Status.WAITING):
            after = _status(each["run__status"], each["run__source"])
        links = {name: each[name] for name in ("pipeline_run", "decision", "queued_slot")}
        found.append(Row(Work(each["run"], each["before"], kind=Kind(each["kind"]), **links), after))
    return found


def _status(status: str, source: str) -> str:
    return ALL_WELL if source == Run.Source.QUIET else status
