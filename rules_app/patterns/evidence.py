"""Decides which of a pattern's evidence is a data point."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, F, OuterRef, Q

from rules_app.checks.outcomes import FAULTED
from rules_app.models import Evidence, Pattern
from runs_app.models import Run, Status
from thrice.core.fields import Head

_COUNTED = "This task is already counted."
_WEIGHED = (
    *(field.name for field in Evidence._meta.fields if field.name != "vector"),
    *("run__attempt_count", "run__status", "run__verdict", "run__verdict_by", "run__scripted"),
    *("run__created_at", "correction__withdrawn", "correction__rule", "outcome__withdrawn_by"),
)
# The evidence that `_doubt` might find a reason against. A verdict sets `reviewed_at`, which has an index.
_DOUBTFUL = (
    ~Q(kind=Evidence.Kind.REFLECTION, outside_fault=False, echo_of="", unsure="")
    | Q(run__in=Run.everything.filter(reviewed_at__isnull=False, verdict=True).values("pk"))
    | Q(run__in=Run.everything.filter(status=Status.ERRORED).values("pk"))
    | Q(reflection__written_later=True)
)


@dataclass(frozen=True)
class Weighed:
    evidence: Evidence
    # Empty if it counts.
    why_not: str

    @property
    def unsure(self) -> bool:
        """Nothing but a doubt about its meaning keeps it from counting."""
        return self.why_not in Evidence.Unsure.labels

    @property
    def could_count(self) -> bool:
        """It counts, or would if it were the first on its task."""
        return self.why_not in ("", _COUNTED) and not self.evidence.unsure

    @property
    def point(self) -> tuple[str, bool]:
        return self.evidence.task_key, self.evidence.opposes


def weigh(pattern: Pattern) -> list[Weighed]:
    """The pattern's evidence, oldest first, and for each piece that adds no point, the reason."""
    return weigh_all([pattern])[pattern.pk]


def weigh_all(patterns: list[Pattern], only: Q | None = None) -> dict[int, list[Weighed]]:
    """`only` must take in all of a task's evidence or none of it, since a task counts once."""
    rows = list(
        Evidence.objects.filter(only or Q(), pattern__in=patterns)
        .select_related("run", "correction", "outcome")
        .only(*_WEIGHED)
        .annotate(task=Head("run__task", 200), written_later=F("reflection__written_later"))
        .order_by("pk")
    )
    vouched = _vouched(patterns, only) if any(evidence.echo_of for evidence in rows) else set()
    weighed: dict[int, list[Weighed]] = {pattern.pk: [] for pattern in patterns}
    lapsed = {pattern.pk for pattern in patterns if pattern.measured and not pattern.confident}
    counted: set[tuple[int | None, str, bool]] = set()
    for evidence in rows:
        point = (evidence.pattern_id, evidence.task_key, evidence.opposes)
        why_not = _doubt(evidence, evidence.pk in vouched, evidence.written_later) or (
            _COUNTED if point in counted else ""
        )
        if not why_not and evidence.pattern_id in lapsed:
            why_not = "The difference is no longer clear."
        why_not = why_not or evidence.get_unsure_display()
        if not why_not:
            counted.add(point)
        weighed[evidence.pattern_id or 0].append(Weighed(evidence, why_not))
    return weighed


def _vouched(patterns: list[Pattern], only: Q | None) -> set[int]:
    """The echoes whose task a person or a check has failed."""
    failed = Run.objects.filter(
        Q(verdict=False)
        | Q(check_results__outcome__in=FAULTED, check_results__uncounted="")
        | Q(corrections__by_person=True, corrections__withdrawn=False),
        agent=OuterRef("agent"),
        task_key=OuterRef("task_key"),
    )
    found = Evidence.objects.filter(only or Q(), pattern__in=patterns).exclude(echo_of="")
    # Selected and not filtered on, so that the database cannot choose to begin by reading every run.
    return {pk for pk, is_failed in found.values_list("pk", Exists(failed)) if is_failed}


def task_keys(weighed: list[Weighed], *, opposing: bool = False) -> list[str]:
    return [row.evidence.task_key for row in weighed if not row.why_not and row.evidence.opposes == opposing]


def counted_tasks(patterns: list[Pattern]) -> dict[int, tuple[list[str], list[str]]]:
    """By pattern, `task_keys` for and against. Only the tasks of doubtful evidence are weighed."""
    pieces = Evidence.objects.filter(pattern__in=patterns)
    of_doubtful_tasks = Evidence.objects.filter(task_key__in=pieces.filter(_DOUBTFUL).values("task_key"))
    weighed = weigh_all(patterns, Q(pk__in=of_doubtful_tasks))
    passed_over = {row.evidence.pk for rows in weighed.values() for row in rows if row.why_not}
    sides: dict[Any, tuple[dict[str, None], ...]] = {pattern.pk: ({}, {}) for pattern in patterns}
    rows = pieces.order_by("pattern", "pk").values_list("pk", "pattern", "task_key", "opposes")
    for pk, pattern, task_key, opposes in rows:
        if pk not in passed_over:
            sides[pattern][opposes][task_key] = None
    return {pk: (list(supporting), list(opposing)) for pk, (supporting, opposing) in sides.items()}


def _doubt(evidence: Evidence, failed_by_a_person: bool, written_later: bool) -> str:
    run = evidence.run
    if (evidence.correction and evidence.correction.withdrawn) or (
        evidence.outcome and evidence.outcome.withdrawn_by
    ):
        return "It was withdrawn."
    if evidence.correction and evidence.correction.rule_id:
        return f"It has become rule {evidence.correction.rule_id}."
    if evidence.outside_fault or (evidence.attempt == run.attempt_count and run.status == Status.ERRORED):
        return "The attempt ended on an outside fault."
    if evidence.attempt == run.attempt_count and run.verdict:
        return f"{run.verdict_by} judged this result good."
    if written_later and run.status != Status.FAILED:
        return "It was written for a bad verdict that has been taken back."
    if evidence.echo_of and not failed_by_a_person:
        return (
            f"It repeats {evidence.echo_of}, which the run was given; no check, scorer or person failed it."
        )
    return ""
