"""Rules that may no longer earn their place in the prompt. Nothing is retired by itself."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull, LessThan
from django.utils import timezone

from rules_app.delivery import selectors as delivery_selectors
from rules_app.models import Comparison, Delivery, Receipt, Repeat, Rule, RulePair
from rules_app.rollouts.sides import ALL
from rules_app.rules import conflicts, selectors, services
from runs_app.models import Run
from runs_app.runs import selectors as run_selectors
from runs_app.runs.rollups import one_for_each_agent
from thrice.core import audit, clock, workspace
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor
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
        return 0 if self.rule.expired else delivery_selectors.snapshot(self.rule).tokens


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
    current = limits()
    contradictions = _contradictions().values("rule")
    counted = contradictions.filter(rule=OuterRef("pk")).annotate(count=Count("pk")).values("count")
    active = Rule.objects.filter(status=Rule.Status.ACTIVE).annotate(
        undelivered=_undelivered_since(_days_ago(current.undelivered_days)),
        contradictions=Coalesce(Subquery(counted), 0),
    )
    return active.filter(
        Q(expires_on__lt=clock.today())
        | Q(undelivered=True)
        | Q(pk__in=_redundancies().values("redundant"))
        | Q(pk__in=_failed_trials().values("rule"))
        | Q(pk__in=contradictions)
        | Q(reviewed_at__lt=_days_ago(current.unreviewed_days))
    )


def explain(found: list[Any]) -> list[Candidate]:
    """Gives the reasons for rows of `candidates`."""
    if not found:
        return []
    use, unreviewed_since = selectors.use_of(found), _days_ago(limits().unreviewed_days)
    pairs = {pair.redundant_id: pair for pair in _redundancies().filter(redundant__in=found)}
    trials = list(_failed_trials().filter(rule__in=found).select_related("trial"))
    explained = []
    for rule in found:
        pair, last_delivered = pairs.get(rule.pk), use.get(rule.pk, {}).get("last")
        failed = [tried for tried in trials if tried.rule_id == rule.pk]
        reasons = list(_reasons(rule, last_delivered, pair, failed, unreviewed_since))
        explained.append(Candidate(rule, reasons, pair.other_than(rule) if pair else None))
    return explained


def candidate_for(rule: Rule) -> Candidate | None:
    return next(iter(explain(list(candidates().filter(pk=rule.pk)))), None)


def locked(rule: Rule) -> Candidate:
    """Locks the rule for a decision, which is refused if the rule is not a candidate any more."""
    rule = Rule.objects.select_for_update(no_key=True).get(pk=rule.pk)
    if candidate := candidate_for(rule):
        return candidate
    if rule.status == Rule.Status.RETIRED:
        raise Conflict(f"{rule.versions.get(number=rule.version).author} has already retired rule {rule.pk}.")
    raise Conflict(f"Rule {rule.pk} is no longer a candidate: {rule.reviewed_by} last looked at it.")


@transaction.atomic
def keep(actor: Actor, rule: Rule) -> Rule:
    """Resets its clock. An expired rule also loses its last day, or it would still not be delivered."""
    if rule.expired:
        rule = services.edit_rule(actor, rule, None, expires_on=None)
    return services.confirm_rule(actor, rule, "kept")


def _days_ago(days: int) -> datetime:
    return clock.now() - timedelta(days=days)


def _undelivered_since(since: datetime) -> Q:
    """Matches rules that no run has read. Usually there are none, which spares a look at agents' runs."""
    last_read = Delivery.objects.filter(rule=OuterRef("pk")).order_by("-created_at").values("created_at")[:1]
    old = Rule.objects.filter(status=Rule.Status.ACTIVE, reviewed_at__lt=since)
    unread = list(
        old.filter(LessThan(Coalesce(Subquery(last_read), "reviewed_at"), since)).values_list("pk", "agent")
    )
    # An agent that reports runs without receipts may be reading its own rules, and those for all agents.
    unknown = _agents_without_receipts(since) if unread else []
    return Q(pk__in=[pk for pk, agent in unread if not (unknown and agent in ("", *unknown))])


def _agents_without_receipts(since: datetime) -> list[str]:
    """Those with a run since then, among the latest that they reported, that has no receipt."""
    latest = run_selectors.latest_of_agent(OuterRef(OuterRef("agent"))).filter(source=Run.Source.REPORTED)
    # Scalar subqueries are never turned into joins, which would read every receipt.
    receipt = Subquery(Receipt.objects.filter(run=OuterRef("pk")).values("pk"))
    unseen = Run.everything.filter(IsNull(receipt, True), pk__in=latest.values("pk")[:_RUNS_LOOKED_AT])
    last = Subquery(unseen.order_by("-created_at").values("created_at")[:1])
    rows = one_for_each_agent(source=Run.Source.REPORTED).values_list("agent", last)
    return [agent for agent, when in rows if when and when >= since]


def _redundancies() -> QuerySet[RulePair]:
    """Pairs in which one rule makes the other needless, found since that one was last looked at."""
    return (
        conflicts.live_pairs()
        .exclude(model_sees_conflict=True)
        .filter(found_at__gte=F("redundant__reviewed_at"))
        # A rule that only some tasks get makes no other needless.
        .filter(Q(redundant=F("older"), newer__share=ALL) | Q(redundant=F("newer"), older__share=ALL))
    )


def _failed_trials() -> QuerySet[Comparison]:
    """Of a rule as it stands and since it was last looked at, and only the latest trial on each agent."""
    finished = Comparison.objects.filter(trial__cancelled=False, trial__ended_at__isnull=False)
    later = finished.filter(
        rule=OuterRef("rule"), trial__agent=OuterRef("trial__agent"), pk__gt=OuterRef("pk")
    )
    in_scope = Q(rule__agent="") | Q(rule__agent=F("trial__agent"))
    failed = Q(verdict=Comparison.Verdict.HURTS) | Q(unneeded=True)
    current = Q(rule_version=F("rule__version"), trial__ended_at__gt=F("rule__reviewed_at"))
    return finished.filter(failed, in_scope, current, ~Exists(later))


def _contradictions() -> QuerySet[Repeat]:
    """Corrections that contradict a rule, and were written since it was last looked at."""
    return Repeat.objects.filter(
        cause=Repeat.Cause.CONTRADICTS,
        correction__withdrawn=False,
        correction__created_at__gt=F("rule__reviewed_at"),
    )


def _reasons(
    rule: Any,
    last_delivered: datetime | None,
    pair: RulePair | None,
    failed_trials: list[Comparison],
    unreviewed_since: datetime,
) -> Iterator[Reason]:
    if rule.expired:
        yield Reason("expired", f"Its last day was {rule.expires_on}.")
    elif rule.undelivered:
        since = timezone.localdate(last_delivered) if last_delivered else f"it was written on {rule.date}"
        yield Reason("undelivered", f"No run has read it since {since}.")
    if pair:
        twin, is_duplicate = pair.other_than(rule), pair.redundancy == RulePair.Redundancy.DUPLICATE
        says = "says much the same" if is_duplicate else "is newer, and covers it"
        yield Reason(pair.redundancy, f"Rule {twin.pk} {says}: “{twin}”", twin.get_absolute_url())
    for tried in failed_trials:
        url = f"{tried.trial.get_absolute_url()}?comparison={tried.pk}"
        if tried.verdict == Comparison.Verdict.HURTS:
            yield Reason("hurts", f"In a trial it broke {tried.broken} tasks and fixed {tried.fixed}.", url)
        else:
            yield Reason("unneeded", f"In a trial, {tried.trial.agent} obeyed it without being told.", url)
    if rule.contradictions:
        for repeat in _contradictions().filter(rule=rule).select_related("correction").order_by("-pk")[:3]:
            said = f"{repeat.correction.author} later wrote: “{shorten(repeat.correction.note, 200)}”"
            yield Reason("contradicted", said, repeat.correction.get_absolute_url())
    if rule.reviewed_at < unreviewed_since:
        yield Reason("unreviewed", f"Nobody has looked at it since {timezone.localdate(rule.reviewed_at)}.")
