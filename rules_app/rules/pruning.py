"""Rules that may no longer earn their place in the prompt. Nothing is retired by itself."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull, LessThan
from django.utils import timezone

from rules_app.delivery import receipts
from rules_app.models import Comparison, Delivery, Receipt, Repeat, Rule, RulePair
from rules_app.rules import conflicts, selectors, services
from runs_app.models import Run
from runs_app.runs import selectors as run_selectors
from runs_app.runs.rollups import one_for_each_agent
from thrice.core import audit, clock, workspace
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor
from thrice.core.statements import Prepared
from thrice.core.text import shorten

_SETTING = "prune_after"
_RUNS_LOOKED_AT = 50


@dataclass(frozen=True)
class Limits:
    undelivered_days: int = 60
    unreviewed_days: int = 180


@dataclass(frozen=True)
class Reason:
    name: str
    text: str
    url: str = ""


@dataclass(frozen=True)
class Candidate:
    rule: Rule
    reasons: list[Reason]
    # The rule that makes it redundant, and that it can be merged into.
    twin: Rule | None

    @property
    def tokens(self) -> int:
        """What retiring it saves in each model call that it would be in."""
        return 0 if self.rule.expired else receipts.candidate(self.rule).tokens


def limits() -> Limits:
    return Limits(**workspace.get(_SETTING, {}))


@transaction.atomic
def set_limits(actor: Actor, new: Limits) -> Limits:
    for name, days in asdict(new).items():
        if not 1 <= days <= 3650:
            raise Invalid("Give a number of days from 1 to 3,650.", name)
    workspace.put(_SETTING, asdict(new))
    audit.record(actor, "pruning.changed", "pruning", **asdict(new))
    return new


def candidates() -> QuerySet[Rule]:
    """Each reason counts only from the last time that a person changed or kept the rule."""
    undelivered_since, unreviewed_since = _cut_offs(limits())
    last_read = Delivery.objects.filter(rule=OuterRef("pk")).order_by("-created_at").values("created_at")[:1]
    unseen = _unseen_readers(undelivered_since)
    counted = _unanswered().filter(rule=OuterRef("pk")).values("rule").annotate(count=Count("pk"))
    found: QuerySet[Rule] = (
        Rule.objects.filter(status=Rule.Status.ACTIVE)
        .annotate(
            undelivered=Q(reviewed_at__lt=undelivered_since)
            & ~Q(agent__in=["", *unseen] if unseen else [])
            & LessThan(Coalesce(Subquery(last_read), "reviewed_at"), undelivered_since),
            redundant=Q(pk__in=_made_redundant.subquery(clock.today())),
            failed_trial=Q(pk__in=_failed_since_review.subquery()),
            contradictions=Coalesce(Subquery(counted.values("count")), 0),
        )
        .filter(
            Q(expires_on__lt=clock.today())
            | Q(undelivered=True)
            | Q(redundant=True)
            | Q(failed_trial=True)
            | Q(pk__in=_contradicted.subquery())
            | Q(reviewed_at__lt=unreviewed_since)
        )
    )
    return found


def explain(found: list[Any]) -> list[Candidate]:
    """`found` are rows of `candidates`."""
    if not found:
        return []
    use, current = selectors.use_of(found), limits()
    redundant = [rule.pk for rule in found if rule.redundant]
    pairs = {pair.redundant_id: pair for pair in _redundancies(clock.today()).filter(redundant__in=redundant)}
    return [
        Candidate(
            rule,
            list(_reasons(rule, use.get(rule.pk, {}).get("last"), pairs.get(rule.pk), current)),
            pairs[rule.pk].other_than(rule) if rule.pk in pairs else None,
        )
        for rule in found
    ]


def locked(rule: Rule) -> Candidate:
    rule = Rule.objects.select_for_update(no_key=True).get(pk=rule.pk)
    if found := explain(list(candidates().filter(pk=rule.pk))):
        return found[0]
    if rule.status == Rule.Status.RETIRED:
        raise Conflict(f"{rule.versions.get(number=rule.version).author} has already retired rule {rule.pk}.")
    raise Conflict(f"Rule {rule.pk} is no longer a candidate: {rule.reviewed_by} last looked at it.")


@transaction.atomic
def keep(actor: Actor, rule: Rule) -> Rule:
    """Resets its clock. An expired rule also loses its last day, or it would still not be delivered."""
    if rule.expired:
        rule = services.edit_rule(actor, rule, None, expires_on=None)
    return services.confirm_rule(actor, rule, "kept")


def _cut_offs(current: Limits) -> tuple[datetime, datetime]:
    return clock.now() - timedelta(days=current.undelivered_days), clock.now() - timedelta(
        days=current.unreviewed_days
    )


def _unseen_readers(since: datetime) -> list[str]:
    """Agents that run elsewhere, and may be reading rules without a receipt to show for it."""
    return [agent for agent, when in _last_without_receipt.values() if when and when >= since]


@Prepared
def _last_without_receipt() -> QuerySet[Any]:
    latest = run_selectors.latest_of_agent(OuterRef(OuterRef("agent"))).filter(source=Run.Source.REPORTED)
    # Scalar subqueries are never turned into joins, which would read every receipt.
    receipt = Subquery(Receipt.objects.filter(run=OuterRef("pk")).values("pk"))
    unseen = Run.everything.filter(IsNull(receipt, True), pk__in=latest.values("pk")[:_RUNS_LOOKED_AT])
    last = Subquery(unseen.order_by("-created_at").values("created_at")[:1])
    return one_for_each_agent(source=Run.Source.REPORTED).values_list("agent", last)


def _redundancies(today: date) -> QuerySet[RulePair]:
    return conflicts.live_pairs(today).exclude(model_sees_conflict=True)


@Prepared
def _made_redundant(today: date) -> QuerySet[RulePair, Any]:
    return _redundancies(today).filter(found_at__gte=F("redundant__reviewed_at")).values("redundant")


@Prepared
def _failed_since_review() -> QuerySet[Comparison, Any]:
    return _failed_trials().filter(trial__ended_at__gt=F("rule__reviewed_at")).values("rule")


@Prepared
def _contradicted() -> QuerySet[Repeat, Any]:
    return _unanswered().values("rule")


def _failed_trials() -> QuerySet[Comparison]:
    """Of a rule as it now stands, and only the latest finished trial on each agent."""
    finished = Comparison.objects.filter(trial__cancelled=False, trial__ended_at__isnull=False)
    later = finished.filter(
        rule=OuterRef("rule"), trial__agent=OuterRef("trial__agent"), pk__gt=OuterRef("pk")
    )
    in_scope = Q(rule__agent="") | Q(rule__agent=F("trial__agent"))
    failed = Q(verdict=Comparison.Verdict.HURTS) | Q(unneeded=True)
    return finished.filter(failed, in_scope, ~Exists(later), rule_version=F("rule__version"))


def _unanswered() -> QuerySet[Repeat]:
    """Corrections that contradict a rule, and were written since it was last looked at."""
    return Repeat.objects.filter(
        cause=Repeat.Cause.CONTRADICTS,
        correction__withdrawn=False,
        correction__created_at__gt=F("rule__reviewed_at"),
    )


def _reasons(
    rule: Any, last_delivered: datetime | None, pair: RulePair | None, current: Limits
) -> Iterator[Reason]:
    if rule.expired:
        yield Reason("expired", f"Its last day was {rule.expires_on}.")
    elif rule.undelivered:
        since = (
            f"since {timezone.localdate(last_delivered)}"
            if last_delivered
            else f"since it was written on {rule.date}"
        )
        yield Reason("undelivered", f"No run has read it {since}.")
    if pair:
        twin = pair.other_than(rule)
        says = (
            "says much the same"
            if pair.redundancy == RulePair.Redundancy.DUPLICATE
            else "is newer, and covers it"
        )
        yield Reason(pair.redundancy, f"Rule {twin.pk} {says}: “{twin}”", twin.get_absolute_url())
    for tried in _failed_trials().filter(rule=rule).select_related("trial") if rule.failed_trial else ():
        url = f"{tried.trial.get_absolute_url()}?comparison={tried.pk}"
        if tried.verdict == Comparison.Verdict.HURTS:
            yield Reason("hurts", f"In a trial it broke {tried.broken} tasks and fixed {tried.fixed}.", url)
        else:
            yield Reason("unneeded", f"In a trial, {tried.trial.agent} obeyed it without being told.", url)
    if rule.contradictions:
        later = _unanswered().filter(rule=rule)
        for correction in (
            repeat.correction for repeat in later.select_related("correction").order_by("-pk")[:3]
        ):
            yield Reason(
                "contradicted",
                f"{correction.author} later wrote: “{shorten(correction.note, 200)}”",
                correction.get_absolute_url(),
            )
    if rule.reviewed_at < _cut_offs(current)[1]:
        yield Reason("unreviewed", f"Nobody has looked at it since {timezone.localdate(rule.reviewed_at)}.")
