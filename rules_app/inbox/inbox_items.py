"""Runs as inbox items: unreviewed failures, and a daily sample of successes."""

import random
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet, Value

from rules_app.causes.ranking import COMPARED
from rules_app.causes.wording import LABELS
from rules_app.corrections import services as corrections
from rules_app.inbox.decisions import Trail
from rules_app.inbox.groups import selectors as groups
from rules_app.inbox.kinds import APPROVE, FAILURES, REJECT, Kind
from rules_app.models import ReflectionAsked, Sample
from rules_app.rules import examples
from runs_app.failures import selectors as failure_selectors
from runs_app.feedback.selectors import unreviewed_thumbs_down
from runs_app.models import Run, Status, Step
from runs_app.reading import texts
from runs_app.runs import lists
from runs_app.runs import selectors as run_selectors
from runs_app.runs import services as runs
from thrice.core import clock
from thrice.core.errors import Conflict
from thrice.core.fields import Head
from thrice.core.roles import Actor

GOOD, BAD, CORRECT = "good", "bad", "correct"
SAMPLE_SIZE = 3
_SAMPLED_FROM = timedelta(days=7)
REVIEW = ("status", "evaluated_status", "verdict", "verdict_by", "reviewed_at", "reviewed_by")


class RunItems(Kind):
    """Approving agrees with the evaluator, and rejecting judges the run bad. Pages offer good and bad."""

    template = "rules_app/inbox/run.html"
    searched = ("task", "output", "task_key")
    view = FAILURES
    actions: tuple[str, ...] = (APPROVE, REJECT, GOOD, BAD, CORRECT)
    status: str

    def as_items(self, runs: QuerySet[Run]) -> QuerySet[Any]:
        return runs.only("scripted").annotate(
            explains=Value(int(self.status == Status.FAILED)), of_agent=F("agent"), title=Head("task", 300)
        )

    def of_agent(self, rows: QuerySet[Any], slug: str) -> QuerySet[Any]:
        # No run is for all agents. Leaving "" out lets the index on agent return the rows in order.
        return rows.filter(agent=slug)

    def find(self, pk: int) -> Any:
        return Run.objects.filter(pk=pk).first()

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        trail.watch(record, *REVIEW)
        record.refresh_from_db()
        if record.reviewed_at:
            raise Conflict(f"{record.reviewed_by} has already reviewed run {record.pk}.")
        if record.status != self.status:
            raise Conflict(f"Run {record.pk} is {record.status}, so it is not a {self.label.lower()}.")
        return self.review(actor, record, action, values, trail)

    def review(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        if action != CORRECT:
            good = self.status == Status.SUCCEEDED if action == APPROVE else action == GOOD
            runs.give_verdict(actor, record, good)
            return f"Run {record.pk} is judged {'good' if good else 'bad'}."
        entry = values.get("entry") or _entry(values)
        saved = corrections.submit(actor, record, entry, before_strengthening=trail.watch_rule)
        trail.made_correction(saved.correction, with_rule=not saved.strengthened)
        return f"Run {record.pk} is corrected. {saved.message}"

    def context(self, record: Any) -> dict[str, Any]:
        tool_errors = record.steps.filter(kind=Step.Kind.TOOL, is_error=True).defer("text", "data")
        return {
            "run": record,
            "initial": {},
            "succeeded": self.status == Status.SUCCEEDED,
            "attempt": record.attempts.defer("output").last(),
            "reflections": record.reflections.order_by("-pk")[:2],
            "unreflected": ReflectionAsked.objects.filter(run=record).exclude(problem="").first(),
            "tool_errors": tool_errors.annotate(head=Head("text", 300))[:5],
            "amiss": [] if record.expected_calls is None else _calls_amiss(record),
            "preview": texts.PREVIEW,
        }


def _calls_amiss(run: Run) -> list[tuple[str, str]]:
    """How its calls differ from the expected ones, each with the address of its step."""
    signs = failure_selectors.signs().filter(run=run, kind__in=COMPARED).order_by("step")[:5]
    return [(LABELS[sign.kind].format(sign.subject), lists.run_url(run.pk, sign.step)) for sign in signs]


def _entry(values: Mapping[str, Any]) -> corrections.Entry:
    """A correction from the API's fields. The page sends the entry that its form has made."""
    declined = values.get("make_rule") is False
    rule = {name: values[name] for name in ("text", "category", "agent", "tags") if name in values}
    return corrections.Entry(
        note=values.get("note", ""),
        corrected_output=values.get("corrected_output"),
        rule=rule if values.get("make_rule") else None,
        strengthens=None if declined else values.get("rule"),
        pattern=values.get("pattern"),
        example=examples.choice_of(values.get("keep_example")),
    )


class FailedRuns(RunItems):
    name, label, plural = "failed", "Failed run", "Failed runs"
    status = Status.FAILED
    order = 4

    def waiting(self) -> QuerySet[Any]:
        return self.as_items(groups.undecided(groups.unreviewed_failures()))

    def ungrouped(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return groups.ungrouped(rows)


class SampledRuns(RunItems):
    name, label, plural = "sample", "Spot check", "Spot checks"
    status = Status.SUCCEEDED
    order = 6

    def waiting(self) -> QuerySet[Any]:
        # As a join, SQLite would read every success to find these few.
        drawn = list(Sample.objects.filter(day=clock.today()).values_list("run", flat=True))
        runs = run_selectors.runs(status=self.status, unreviewed=True).filter(pk__in=drawn)
        # A run with a thumb down is an item of that kind.
        return self.as_items(runs.filter(~Exists(unreviewed_thumbs_down().filter(run=OuterRef("pk")))))


def draw_sample() -> None:
    """Tops up today's sample. Yesterday's is dropped, so that it never becomes a backlog."""
    today = clock.today()
    if (missing := SAMPLE_SIZE - Sample.objects.filter(day=today).count()) > 0:
        recent = run_selectors.runs(status=Status.SUCCEEDED, unreviewed=True).filter(
            sample=None, arrived_at__gte=clock.now() - _SAMPLED_FROM
        )
        ids = list(recent.order_by("-pk").values_list("pk", flat=True)[:5000])
        drawn = random.Random(today.toordinal()).sample(ids, min(missing, len(ids)))
        Sample.objects.bulk_create([Sample(run_id=pk, day=today) for pk in drawn], ignore_conflicts=True)
