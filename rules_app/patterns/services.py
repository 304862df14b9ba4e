"""Counting a pattern's data points, and deciding on it."""

from typing import Any

from django.db import transaction
from django.db.models import Case, Q, QuerySet, When

from rules_app import examples, rules
from rules_app.language.drafts import representative
from rules_app.language.ngrams import rank
from rules_app.models import DATA_POINTS_NEEDED, Correction, Evidence, Pattern, Rule
from rules_app.patterns import evidence
from runs_app.advice import lesson_of
from runs_app.models import Run
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor, Right
from thrice.core.search import matching
from thrice.core.statements import Prepared

# The workspace setting that says why grouping is using n-grams, if it is.
FALLBACK_NOTE = "grouping_fallback"
_locked = Prepared(lambda pk: Pattern.objects.select_for_update().filter(pk=pk))


def find(agent: str = "", status: str = "", q: str = "") -> QuerySet[Pattern]:
    """Those nearest to a decision come first. `open` stands for gathering and ready."""
    found = Pattern.objects.defer("summary").filter(**({"agent": agent} if agent else {}))
    if status == "open":
        found = found.filter(status__in=[Pattern.Status.GATHERING, Pattern.Status.READY])
    elif status in Pattern.Status.values:
        found = found.filter(status=status)
    elif status:
        raise Invalid(f"Choose from open, {', '.join(Pattern.Status.values)}.", "status")
    # "ready" sorts after "gathering", and an index serves that order.
    ready_first = "-status" if status else Case(When(status=Pattern.Status.READY, then=0), default=1)
    return matching(found, q, "text").order_by(ready_first, "-data_points", "-pk")


def locked(pk: int) -> Pattern:
    if not (found := _locked.all(pk)):
        raise Conflict("This pattern has just been merged into another.")
    return found[0]


def start(first: Evidence) -> Pattern:
    category = {"category": "Tool use"} if first.kind == Evidence.Kind.FINDING else {}
    return Pattern.objects.create(agent=first.agent, text=first.lesson, **category)


def neighbours(pattern: Pattern) -> list[Pattern]:
    """The agent's other patterns, most like this one first, as places to move evidence to."""
    others = list(
        Pattern.objects.filter(agent=pattern.agent, measured=False)
        .exclude(pk=pattern.pk)
        .only("text")
        .order_by("-data_points")[:2000]
    )
    return [others[index] for index, _ in rank(pattern.text, [other.text for other in others])[:40]]


def supporting_corrections(pattern: Pattern) -> QuerySet[Correction]:
    return (
        Correction.objects.filter(evidence__pattern=pattern, evidence__opposes=False)
        .select_related("run")
        .order_by("pk")
    )


def recount(pattern: Pattern, weighed: list[evidence.Weighed]) -> None:
    """Sets the counts and the status without saving, so that a read shows a verdict at once."""
    pattern.data_points = len(evidence.task_keys(weighed))
    pattern.points_against = len(evidence.task_keys(weighed, opposing=True))
    new_points = pattern.data_points - pattern.points_when_decided
    if pattern.status == Pattern.Status.APPROVED:
        new_points = _points_since_retired(pattern, weighed)
    _set_status(pattern, new_points)


def _set_status(pattern: Pattern, new_points: int) -> None:
    if pattern.undecided or new_points >= DATA_POINTS_NEEDED:
        ready = pattern.data_points >= DATA_POINTS_NEEDED
        pattern.status = Pattern.Status.READY if ready else Pattern.Status.GATHERING


def tally(pattern: Pattern) -> None:
    """Recounts a locked pattern from its evidence, and saves it with a status and a draft to match."""
    pattern.tallied_at, pattern.recent_until = clock.now(), None
    weighed = evidence.weigh(pattern)
    recount(pattern, weighed)
    pattern.scripted = _any_scripted(weighed)
    if pattern.undecided and not (pattern.drafted_by_model or pattern.measured):
        supporting = [row for row in weighed if not row.evidence.opposes]
        counted = [row for row in supporting if not row.why_not] or supporting
        pattern.text = representative(_wording(row.evidence) for row in counted) or pattern.text
    pattern.save()


def count_in(pattern: Pattern, arrivals: list[Evidence]) -> None:
    """`tally` for a locked pattern that has only gained this evidence. It reads no other task's."""
    tasks, new = {piece.task_key for piece in arrivals}, {piece.pk for piece in arrivals}
    theirs = Evidence.objects.filter(task_key__in=tasks).values_list("pk", flat=True)
    weighed = evidence.weigh_all([pattern], Q(pk__in=theirs))[pattern.pk]
    weighed = [row for row in weighed if row.evidence.pk in new]
    gained = len(evidence.task_keys(weighed))
    if gained and (pattern.data_points < DATA_POINTS_NEEDED or _is_retired(pattern)):
        tally(pattern)
        return
    pattern.data_points += gained
    pattern.points_against += len(evidence.task_keys(weighed, opposing=True))
    pattern.scripted |= _any_scripted(weighed)
    if pattern.status != Pattern.Status.APPROVED:
        _set_status(pattern, pattern.data_points - pattern.points_when_decided)
    pattern.save()


def retally(found: QuerySet[Pattern]) -> None:
    for pk in sorted(set(found.values_list("pk", flat=True))):
        with transaction.atomic():
            for pattern in Pattern.objects.select_for_update().filter(pk=pk):
                tally(pattern)


def recount_echoes(run: Run) -> None:
    """A check has failed the run's task, so an echo about that task now counts."""
    echoes = Evidence.objects.filter(agent=run.agent, task_key=run.task_key).exclude(echo_of="")
    transaction.on_commit(
        lambda: retally(Pattern.objects.filter(pk__in=echoes.values("pattern"))), robust=True
    )


def regrouped(pattern: Pattern) -> None:
    """After evidence has moved into or out of a locked pattern. One left with nothing to show goes."""
    if pattern.undecided and not pattern.evidence.exists():
        Pattern.objects.filter(pk=pattern.pk).delete()
        return
    pattern.summary, pattern.revision = b"", pattern.revision + 1
    pattern.forget_draft()
    tally(pattern)


@transaction.atomic
def approve(actor: Actor, pattern: Pattern, *, strengthens: int | None = None, **content: Any) -> Rule:
    """Makes the pattern a rule, or counts it towards one. `content` overrides the draft."""
    actor.require(Right.CURATE)
    pattern = locked(pattern.pk)
    draft: dict[str, Any] = {"text": pattern.text, "category": pattern.category, "agent": pattern.agent}
    _refuse_unless_ready(pattern)
    if strengthens:
        pattern.rule = rules.strengthen_rule(actor, strengthens, pattern.agent)
    else:
        pattern.rule = rules.create_rule(actor, origin=Rule.Origin.LEARNED, **(draft | content))
    pattern.text = pattern.rule.text
    examples.keep(pattern.rule, supporting_corrections(pattern))
    _decide(actor, pattern, Pattern.Status.APPROVED)
    return pattern.rule


@transaction.atomic
def approve_without_rule(actor: Actor, pattern: Pattern, text: str = "") -> Pattern:
    """For a lesson that the caller writes down elsewhere. `text` overrides the draft."""
    actor.require(Right.CURATE)
    pattern = locked(pattern.pk)
    wording = text.strip() or pattern.text
    _refuse_unless_ready(pattern)
    pattern.text, pattern.rule = wording, None
    return _decide(actor, pattern, Pattern.Status.APPROVED)


@transaction.atomic
def take_back_approval(actor: Actor, pattern: Pattern) -> Pattern:
    """The lesson was approved without a rule, and then not written down after all."""
    actor.require(Right.CURATE)
    return _open_again(actor, locked(pattern.pk))


@transaction.atomic
def reject(actor: Actor, pattern: Pattern) -> Pattern:
    """The pattern stays quiet until three more data points arrive."""
    actor.require(Right.CURATE)
    pattern = locked(pattern.pk)
    _refuse_if_decided(pattern)
    tally(pattern)
    return _decide(actor, pattern, Pattern.Status.REJECTED)


@transaction.atomic
def reopen(actor: Actor, pattern: Pattern) -> Pattern:
    actor.require(Right.CURATE)
    pattern = locked(pattern.pk)
    if pattern.status != Pattern.Status.REJECTED:
        raise Conflict(f"Only a rejected pattern can be reopened; this one is {pattern.status}.")
    return _open_again(actor, pattern)


def _open_again(actor: Actor, pattern: Pattern) -> Pattern:
    pattern.status, pattern.decided_by, pattern.decided_at = Pattern.Status.GATHERING, "", None
    tally(pattern)
    audit.record(actor, "pattern.reopened", pattern)
    return pattern


def _any_scripted(weighed: list[evidence.Weighed]) -> bool:
    return any(row.evidence.reflection_id and row.evidence.run.scripted for row in weighed)


def _is_retired(pattern: Pattern) -> bool:
    return pattern.rule is not None and pattern.rule.status == Rule.Status.RETIRED


def _points_since_retired(pattern: Pattern, weighed: list[evidence.Weighed]) -> int:
    """A mistake can come back after its rule is retired, and must then reach the inbox again."""
    if not (pattern.rule and _is_retired(pattern)):
        return 0
    retired_at = pattern.rule.versions.get(number=pattern.rule.version).created_at
    return len(evidence.task_keys([row for row in weighed if row.evidence.run.created_at > retired_at]))


def _wording(piece: Evidence) -> str:
    """The whole text gives its lesson a context, unless the author set another lesson apart."""
    return piece.text if lesson_of(piece.text) == piece.lesson else piece.lesson


def _refuse_if_decided(pattern: Pattern) -> None:
    if not pattern.undecided:
        raise Conflict(f"{pattern.decided_by} has already {pattern.status} this pattern.")


def _refuse_unless_ready(pattern: Pattern) -> None:
    _refuse_if_decided(pattern)
    tally(pattern)
    if pattern.data_points < DATA_POINTS_NEEDED:
        raise Conflict(
            f"A pattern needs {DATA_POINTS_NEEDED} data points, each from a different task. "
            f"This one has {pattern.data_points}."
        )


def _decide(actor: Actor, pattern: Pattern, status: str) -> Pattern:
    pattern.status, pattern.decided_by, pattern.decided_at = status, actor.name, clock.now()
    pattern.points_when_decided = pattern.data_points
    pattern.save()
    audit.record(actor, f"pattern.{status}", pattern, data_points=pattern.data_points)
    return pattern
