"""Why a mistake happened again although there is a rule against it, and what to do about that."""

from collections import Counter
from datetime import date, timedelta

from django.db import transaction
from django.db.models import Count, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from rules_app.checks import obedience
from rules_app.delivery import selection
from rules_app.delivery import selectors as delivery_selectors
from rules_app.models import Receipt, Repeat, Rule
from rules_app.rules import scopes, services
from runs_app.models import Run
from runs_app.runs import statistics
from thrice.core.changes import Content
from thrice.core.errors import Conflict
from thrice.core.roles import Actor

Cause = Repeat.Cause


def cause_for(run: Run, rule: Rule) -> str:
    if any(version.rule_id == rule.pk for version in delivery_selectors.delivered(run)):
        return Cause.IGNORED
    receipt = Receipt.objects.filter(run=run).first()
    omitted = {entry["id"]: entry["reason"] for entry in receipt.omitted} if receipt else {}
    if reason := omitted.get(rule.pk):
        causes = {selection.OVER_BUDGET: Cause.OVER_BUDGET, selection.TRUNCATED: Cause.NO_RECEIPT}
        causes |= dict.fromkeys(selection.NOT_GIVEN.values(), Cause.HELD_OUT)
        return causes.get(reason, Cause.EXPIRED)
    moment = receipt.created_at if receipt else run.ruled_at
    then = rule.versions.filter(created_at__lte=moment).order_by("number").last()
    in_force = then if then and then.status == Rule.Status.ACTIVE else None
    if not scopes.fits(rule, run) or (in_force and not scopes.fits(in_force, run)):
        return Cause.OUT_OF_SCOPE
    if then and then.expires_on and then.expires_on < timezone.localdate(run.ruled_at):
        return Cause.EXPIRED
    if in_force and receipt is None and not delivery_selectors.is_given(in_force, run):
        return Cause.HELD_OUT
    return Cause.NO_RECEIPT if in_force and receipt is None else Cause.NOT_YET


def remedy_for(repeat: Repeat) -> tuple[str, Content] | None:
    """A button's label and the change to the rule that removes the cause, if there is one to make."""
    rule, run = repeat.rule, repeat.correction.run
    if rule.status != Rule.Status.ACTIVE:
        return None
    if repeat.cause == Cause.OUT_OF_SCOPE and not scopes.fits(rule, run):
        tags = rule.tags if set(rule.tags) & set(run.tags) else scopes.union(rule, run)["tags"]
        wider = {"agent": scopes.union(rule, run)["agent"], "tags": tags}
        return f"Widen it to {Rule(**wider).scope}", wider
    if repeat.cause == Cause.OVER_BUDGET and not rule.pinned:
        return "Pin it", {"pinned": True}
    if repeat.cause == Cause.EXPIRED and rule.expired:
        return "Remove its last day", {"expires_on": None}
    return None


@transaction.atomic
def apply_remedy(actor: Actor, repeat: Repeat) -> Rule:
    remedy = remedy_for(repeat)
    if remedy is None:
        raise Conflict("There is nothing left to change in the rule for this.")
    return services.edit_rule(actor, repeat.rule, repeat.rule.version, **remedy[1])


def mistakes() -> QuerySet[Repeat]:
    return Repeat.objects.exclude(cause=Cause.CONTRADICTS).filter(correction__withdrawn=False)


def times_ignored(rule: Rule) -> int:
    """In how many runs it was delivered and still broken, by reviewers' corrections or by its own check."""
    corrected = mistakes().filter(rule=rule, cause=Cause.IGNORED).values("correction__run").distinct()
    broken = obedience.results(rule).filter(outcome="broken", run__receipt__deliveries__rule=rule)
    # An enforced check stops what it finds, so those violations did not get through.
    return max(corrected.count(), 0 if rule.enforce else broken.count())


def by_week(days: int, activity: dict[date, statistics.Activity]) -> dict[date, tuple[int, int]]:
    """By day, the runs with a repeated mistake and all runs, each over the week that ends on that day.

    `activity` must reach back a week further than `days`.
    """
    with_one = statistics.dated_runs(min(activity), max(activity)).filter(
        pk__in=mistakes().values("correction__run")
    )
    repeated = Counter(dict(with_one.values_list(TruncDate("created_at")).annotate(Count("pk"))))
    weeks = {day: [day - timedelta(days=ago) for ago in range(7)] for day in list(activity)[-days:]}
    return {
        day: (sum(repeated[each] for each in week), sum(activity[each].runs for each in week))
        for day, week in weeks.items()
    }
