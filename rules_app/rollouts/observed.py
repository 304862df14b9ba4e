"""How often runs kept a rule's check before the rule was activated, and since. It proves nothing.

The check is run afresh on both periods, so that they have one yardstick, whatever was stored at the time.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise

from django.db.models import Q, QuerySet
from django.utils import timezone

from rules_app.back_tests import history
from rules_app.checks.kinds import Check
from rules_app.models import Rule, RuleVersion
from rules_app.rollouts.sides import ALL
from runs_app.models import Run
from thrice.core.errors import Conflict
from thrice.core.redaction import original, remembering

# Of each period, so that the cost does not grow with the history.
MOST_READ = 300


@dataclass(frozen=True)
class Period:
    # The runs that the check applied to, and those of them that kept it unaided.
    runs: int
    kept: int
    # Those that it could not be evaluated on, which are in neither count.
    undecided: int
    # Only the period's latest runs were read.
    cut: bool


@dataclass(frozen=True)
class Observation:
    activated_at: datetime
    before: Period
    after: Period
    # The runs that were imported since, with no time of their own, and so are in neither period.
    undated: int


@remembering()
def before_and_after(rule: Rule) -> Observation:
    if not rule.check_spec:
        raise Conflict("This rule has no check.")
    if rule.judged:
        raise Conflict("No judge was asked about the earlier runs. Back-test it on a sample instead.")
    if rule.in_rollout:
        raise Conflict("This rule is in a rollout, which has its own comparison.")
    versions = list(rule.versions.order_by("number"))
    active = [version for version in versions if version.status == Rule.Status.ACTIVE]
    if not active:
        raise Conflict("This rule has never been active.")
    for_all = Q(pk__in=[])
    for version, following in pairwise([*versions, None]):
        if version and version.status == Rule.Status.ACTIVE and version.share == ALL:
            span = Q(created_at__gte=_start(rule, version))
            span &= Q(created_at__lt=following.created_at) if following else Q()
            if version.expires_on and version.expires_on.year < 9999:
                span &= Q(created_at__lt=_midnight(version.expires_on + timedelta(days=1)))
            for_all |= span
    check, activated_at = Check(**original(rule.check_spec)), _start(rule, active[0])
    runs = history.concerned(check, history.runs_in(history.Scope(rule.agent, rule.tags)))
    # A run with no time of its own is dated by its import, so it can only be earlier than that.
    earlier, runs = Q(created_at__lt=activated_at), runs.order_by("-created_at", "-pk")
    before, after = _period(check, runs.filter(earlier)), _period(check, runs.filter(for_all, undated=False))
    return Observation(activated_at, before, after, runs.filter(~earlier, undated=True).count())


def _start(rule: Rule, version: RuleVersion) -> datetime:
    """A rule that came from a file with an earlier date has been in its agent's prompt since then."""
    if version.number == 1 and rule.date < timezone.localdate(version.created_at):
        return _midnight(rule.date)
    return version.created_at


def _midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))


def _period(check: Check, runs: QuerySet[Run]) -> Period:
    latest = list(runs[: MOST_READ + 1])
    applied = kept = undecided = 0
    for reading in history.readings(check, latest[:MOST_READ]):
        if reading.undecided:
            undecided += 1
        elif reading.places:
            applied, kept = applied + 1, kept + (not reading.flagged)
    return Period(applied, kept, undecided, len(latest) > MOST_READ)
