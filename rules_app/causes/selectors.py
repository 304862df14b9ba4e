"""Reads an agent's breakdown: the counts of all its runs, and its latest failures for what they share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import Http404
from django.urls import reverse

from rules_app.causes import ranking, wording
from rules_app.causes.ranking import Key, Tally, Trend
from rules_app.models import Evidence, Pattern, Remedy, Rule
from runs_app.failures import mistakes, observations
from runs_app.failures import selectors as failure_selectors
from runs_app.failures.models import EVER
from runs_app.models import Sign, SignCount, Status, Step
from thrice.core.fields import Head
from thrice.core.text import shorten

Kind = Sign.Kind
# What a cause's runs have in common, and which causes go together, is read from this many latest failures.
FAILURES_READ = 1000
# The most rules, patterns and rows of each other kind that are weighed as causes.
_WEIGHED = 50
# How many of a tool's errors are read to say what they are.
_ERRORS_READ = 25
_COUNTED = ("kind", "subject", "runs", "failed", "succeeded", "tasks")


@dataclass(kw_only=True)
class Cause(Tally):
    """A row of the breakdown, which need not be ranked."""

    agent: str
    # Its place among the causes, from 1.
    rank: int | None = None
    detail: str = ""
    draft: str = ""
    # The names of the arguments that are wrong most often.
    arguments: list[str] = field(default_factory=list)
    # The rule or the pattern that it is, or that it has become.
    rule: Rule | None = None
    pattern: Pattern | None = None
    trend: Trend | None = None
    also: list["Cause"] = field(default_factory=list)

    @property
    def tool(self) -> str | None:
        return self.subject if self.kind in wording.LABELS else None

    @property
    def label(self) -> str:
        if self.kind == Kind.RULE:
            return shorten(f"Broke rule {self.subject}: {self.rule.full_text if self.rule else ''}", 200)
        if self.kind == Kind.PATTERN:
            return shorten(self.pattern.text, 200) if self.pattern else f"Pattern {self.subject}"
        return wording.LABELS[self.kind].format(self.subject)

    @property
    def around_tool(self) -> list[str]:
        """The words of its label before and after the tool's name."""
        return wording.LABELS[self.kind].split("{}")

    @property
    def answered(self) -> bool:
        """It is a rule, or has become one that still stands."""
        return self.kind == Kind.RULE or bool(self.rule and self.rule.status != Rule.Status.RETIRED)

    @property
    def can_become_rule(self) -> bool:
        ready = bool(self.pattern and self.pattern.status == Pattern.Status.READY)
        return not self.answered and (self.kind != Kind.PATTERN or ready)

    def get_absolute_url(self) -> str:
        return reverse("cause", args=[self.agent, self.kind], query={"subject": self.subject})


@dataclass
class Breakdown:
    agent: str
    total: Tally
    causes: list[Cause] = field(default_factory=list)
    leads: list[Cause] = field(default_factory=list)
    explaining: set[Key] = field(default_factory=set)
    # How many failures were read, and how many of them a cause explains.
    read: int = 0
    explained: int = 0
    # By kind, how many of the failures that were read a cause of that kind explains.
    by_kind: dict[str, int] = field(default_factory=dict)
    # Of those that missed a call, how many never called the tool.
    never_tried: int = 0

    @cached_property
    def unexplained(self) -> int:
        """Of all the agent's failures."""
        if not self.sampled:
            return max(0, self.read - self.explained)
        failed = Sign.objects.filter(agent=self.agent, status=Status.FAILED)
        # Each part of the union reads one stretch of the index.
        parts = [
            failed.filter(kind=kind, subject__in=some).values("run") for kind, some in self.subjects.items()
        ]
        return max(0, self.total.failed - (parts[0].distinct().union(*parts[1:]).count() if parts else 0))

    @property
    def sampled(self) -> bool:
        return self.read < self.total.failed

    @property
    def overlapping(self) -> bool:
        """The numbers of the summary add up to more than the failures that they are about."""
        return sum(self.by_kind.values()) > self.explained

    @property
    def dated(self) -> bool:
        return any(each.trend for each in (*self.causes, *self.leads))

    @property
    def subjects(self) -> dict[str, list[str]]:
        """By kind, those that explain a failure."""
        found = defaultdict(list)
        for kind, subject in sorted(self.explaining):
            found[kind].append(subject)
        return found

    @property
    def summary(self) -> list[tuple[int, str]]:
        said = dict(wording.SUMMARIES)
        if 0 < self.never_tried < self.by_kind.get(Kind.MISSING_CALL, 0):
            said[Kind.MISSING_CALL] += f" ({self.never_tried:,} never tried it)"
        counted = [(self.by_kind[kind], words) for kind, words in said.items() if self.by_kind.get(kind)]
        return sorted(counted, key=lambda each: -each[0])


def breakdown(agent: str) -> Breakdown:
    counted = failure_selectors.counts(agent).filter(day=EVER)
    rows = {each.key: each for each in _rows(agent, counted.filter(~Q(kind__in=[Kind.RULE, Kind.PATTERN])))}
    found = Breakdown(agent, rows.pop((Kind.RUN, agent), Tally()))
    if not found.total.runs:
        return found
    first = counted.order_by("-failed", "-tasks", "-runs", "subject")
    for some in (first.filter(kind=Kind.RULE), first.filter(kind=Kind.PATTERN, tasks__gt=1)):
        rows |= {each.key: each for each in _rows(agent, some[:_WEIGHED])}
    _name(agent, list(rows.values()))
    failures = _latest_failures(agent) if found.total.failed else {}
    found.read = min(found.total.failed, FAILURES_READ)
    ranked = ranking.rank([row for row in rows.values() if _may_rank(row)], found.total, failures, found.read)
    found.causes = [rows[key] for key in ranked.causes[:_WEIGHED]]
    found.leads, found.explaining = [rows[key] for key in ranked.leads], ranked.explaining
    for place, each in enumerate(found.causes, 1):
        each.rank, each.also = place, [rows[key] for key in ranked.also.get(each.key, [])]
    by_kind: dict[str, set[int]] = defaultdict(set)
    for key in ranked.explaining:
        by_kind[key[0]].update(failures.get(key, ()))
    found.by_kind = {kind: len(runs) for kind, runs in by_kind.items()}
    found.explained = len(set().union(*by_kind.values()))
    missed = (failures.get(key, {}) for key in ranked.explaining if key[0] == Kind.MISSING_CALL)
    found.never_tried = len({run for some in missed for run in some if some[run][1] == observations.NEVER})
    _describe(agent, [*found.causes, *found.leads], failures)
    return found


def all_rows(found: Breakdown) -> list[Cause]:
    """The causes, and then every other row. Call `fill` on those that are shown."""
    told = {each.key: each for each in (*found.causes, *found.leads)}
    counted = SignCount.objects.filter(agent=found.agent, day=EVER).exclude(kind=Kind.RUN)
    others = [each for each in _rows(found.agent, counted) if each.key not in told]
    # An agent can have thousands of patterns, which must not hide its tools.
    others.sort(key=lambda each: (not each.tool, -each.failed, -each.runs, each.key))
    return [*told.values(), *others]


def fill(agent: str, rows: Sequence[Cause]) -> None:
    _name(agent, [each for each in rows if not each.rank])
    _add_trends(agent, [each for each in rows if not each.trend])


def cause(agent: str, kind: str, subject: str) -> Cause:
    counted = failure_selectors.counts(agent).filter(day=EVER, kind=kind, subject=subject)
    if not (rows := _rows(agent, counted.exclude(kind=Kind.RUN))):
        raise Http404(f"No run of {agent} shows that.")
    _name(agent, rows)
    _describe(agent, rows, {})
    return rows[0]


def total(agent: str) -> Tally:
    counted = failure_selectors.counts(agent).filter(day=EVER, kind=Kind.RUN)
    return Tally(**(counted.values(*_COUNTED).first() or {}))


def signs_of(agent: str, kind: str, subject: str) -> QuerySet[Sign]:
    """Newest first."""
    return Sign.objects.filter(agent=agent, kind=kind, subject=subject).order_by("-run_id")


def unexplained(found: Breakdown) -> QuerySet[Sign]:
    subjects = found.subjects
    known = Q(*(Q(kind=kind, subject__in=some) for kind, some in subjects.items()), _connector=Q.OR)
    failed = signs_of(found.agent, Kind.RUN, found.agent).filter(status=Status.FAILED)
    return failed.filter(~Exists(Sign.objects.filter(known, run=OuterRef("run")))) if subjects else failed


def _rows(agent: str, counted: QuerySet[SignCount]) -> list[Cause]:
    return [Cause(agent=agent, **row) for row in counted.values(*_COUNTED)]


def _may_rank(row: Cause) -> bool:
    """Not what has been put aside, nor a pattern that only tells another row again."""
    if row.kind == Kind.RULE:
        return bool(row.rule and row.rule.status != Rule.Status.RETIRED)
    if row.kind == Kind.PATTERN:
        standing = row.pattern and row.pattern.status != Pattern.Status.REJECTED
        return bool(standing and getattr(row.pattern, "adds_something", False))
    return True


def _latest_failures(agent: str) -> dict[Key, dict[int, tuple[int | None, str]]]:
    """By row and then by run, newest first, the step and the detail."""
    latest = signs_of(agent, Kind.RUN, agent).filter(status=Status.FAILED).values("run")[:FAILURES_READ]
    signs = Sign.objects.filter(run__in=latest).exclude(kind__in=[Kind.RUN, Kind.CALLED]).order_by("-run_id")
    found: dict[Key, dict[int, tuple[int | None, str]]] = defaultdict(dict)
    for kind, subject, run, step, detail in signs.values_list("kind", "subject", "run", "step", "detail"):
        found[kind, subject][run] = step, detail
    return found


def _name(agent: str, rows: Sequence[Cause]) -> None:
    """Gives each row the rule or the pattern that it is, or has become."""
    ids = {kind: [int(row.subject) for row in rows if row.kind == kind] for kind in (Kind.RULE, Kind.PATTERN)}
    # Thrice's own findings are a tool's errors or a row that became a pattern, unless they are of a loop.
    telling = ~Q(kind=Evidence.Kind.FINDING) | Q(signature=mistakes.LOOP.signature)
    patterns = (
        Pattern.objects.select_related("rule")
        .defer("summary")
        .annotate(adds_something=Exists(Evidence.objects.filter(telling, pattern=OuterRef("pk"))))
        .in_bulk(ids[Kind.PATTERN])
    )
    rules = Rule.objects.in_bulk(ids[Kind.RULE])
    made = (
        Remedy.objects.filter(agent=agent).select_related("rule", "pattern__rule").defer("pattern__summary")
    )
    remedies = {(each.kind, each.tool): each for each in made} if any(row.tool for row in rows) else {}
    for row in rows:
        if row.kind == Kind.RULE:
            row.rule = rules.get(int(row.subject))
        elif row.kind == Kind.PATTERN:
            row.pattern = patterns.get(int(row.subject))
        elif remedy := remedies.get(row.key):
            row.rule, row.pattern = remedy.rule, remedy.pattern
            while row.pattern and row.pattern.status == Pattern.Status.MERGED:
                row.pattern = row.pattern.merged_into
        if row.pattern and row.pattern.rule and not row.answered:
            row.rule = row.pattern.rule


def _describe(agent: str, rows: Sequence[Cause], failures: dict[Key, dict[int, Any]]) -> None:
    """Gives each row its detail, its draft and its trend."""
    for row in rows:
        if row.tool is None:
            row.draft = row.pattern.draft if row.pattern and row.can_become_rule else ""
            continue
        details = [detail for _, detail in failures.get(row.key, {}).values()]
        if row.kind == Kind.TOOL_ERROR:
            result = Step.objects.filter(run=OuterRef("run"), position=OuterRef("step"))
            errors = Step.objects.filter(
                pk__in=_examples(row).values(at=Subquery(result.values("pk")))[:_ERRORS_READ]
            )
            details = list(errors.order_by("-run").values_list(Head("text", 2000), flat=True))
        elif not details and row.kind in (Kind.MISSING_CALL, Kind.WRONG_ARGUMENTS):
            details = list(_examples(row).values_list("detail", flat=True)[:FAILURES_READ])
        row.detail, row.draft = wording.describe(row.kind, row.tool, details)
        if row.kind == Kind.WRONG_ARGUMENTS:
            row.arguments = [name for name, _ in wording.wrong_arguments(details)]
        if row.detail and len(details) < (row.failed or row.runs):
            row.detail += f", of the latest {len(details):,}"
        if row.pattern and row.pattern.undecided:
            row.draft = row.pattern.text
    _add_trends(agent, rows)


def _examples(row: Cause) -> QuerySet[Sign]:
    signs = signs_of(row.agent, *row.key)
    return signs.filter(status=Status.FAILED) if row.failed else signs


def _add_trends(agent: str, rows: Sequence[Cause]) -> None:
    dated = SignCount.objects.filter(agent=agent, day__gt=EVER)
    own = dated.filter(kind=Kind.RUN, subject=agent).order_by("-day")
    runs = dict(own.values_list("day", "runs")[: ranking.TREND_DAYS]) if rows else {}
    if not (days := ranking.trend_days(runs)):
        return
    wanted = dated.filter(
        day__gte=days[0], kind__in={row.kind for row in rows}, subject__in={row.subject for row in rows}
    )
    shown: dict[Key, dict[int, int]] = defaultdict(dict)
    for kind, subject, day, count in wanted.values_list("kind", "subject", "day", "runs"):
        shown[kind, subject][day] = count
    for row in rows:
        row.trend = ranking.trend(shown[row.key], runs, days)
