from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.db.models import Case, F, PositiveIntegerField, QuerySet, When
from django.http import Http404
from django.template.defaultfilters import pluralize

from rules_app.causes import selectors as causes
from rules_app.causes import services as remedies
from rules_app.causes import sightings
from rules_app.inbox.decisions import Trail
from rules_app.inbox.groups import folding, selectors
from rules_app.inbox.kinds import FAILURES, REJECT, Kind
from rules_app.models import FailureGroup, Remedy, Rule
from rules_app.patterns.inbox_items import DECIDED
from rules_app.rollouts.sides import ALL
from rules_app.rules import notices
from rules_app.rules import selectors as rule_selectors
from rules_app.rules import services as rules
from runs_app.runs import lists
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid
from thrice.core.redaction import warnings_for
from thrice.core.roles import Actor

_SHOWN = 5


class GroupItems(Kind):
    """Approving makes a rule against the cause, or strengthens one. No decision gives the runs a verdict."""

    name, label, plural = "group", "Failures", "Groups of failures"
    template = "rules_app/inbox/group.html"
    searched = ("label",)
    order = 2
    view = FAILURES

    def waiting(self) -> QuerySet[Any]:
        # Failures that nothing explains rank as a single one does.
        explains = Case(
            When(kind=folding.REST[0], then=1), default="runs", output_field=PositiveIntegerField()
        )
        return selectors.listed().annotate(explains=explains, of_agent=F("agent"), title=F("label"))

    def find(self, pk: int) -> Any:
        return FailureGroup.objects.exclude(kind=folding.ACCOUNTED_FOR[0]).filter(pk=pk).first()

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        trail.watch(record, "status", "rule_id", "decided_by", "decided_at")
        record.refresh_from_db()
        if not record.undecided:
            raise Conflict(f"{record.decided_by} has already {record.status} this group.")
        if not record.runs:
            raise Conflict("No failure of this group waits any longer.")
        runs = f"{record.runs:,} failed run{pluralize(record.runs)}"
        if action == REJECT:
            record.status, said = FailureGroup.Status.DISMISSED, f"Dismissed group {record.pk}, of {runs}."
        else:
            record.rule, done = _approve(actor, record, values, trail)
            record.status, said = FailureGroup.Status.APPROVED, f"{done} That settles {runs}."
        record.decided_by, record.decided_at = actor.name, clock.now()
        record.save()
        audit.record(actor, f"group.{record.status}", f"group-{record.pk}", runs=record.runs)
        return said

    def context(self, record: Any) -> dict[str, Any]:
        cause = cause_of(record)
        rule = _rule_against(record, cause)
        draft = cause.draft if cause and record.undecided and not rule else ""
        shown = selectors.one_for_each_task(record)[:_SHOWN]
        similar = rule_selectors.similar_rules(draft, record.agent) if draft else []
        # The drafts for different causes share most of their words.
        of_other_causes = Remedy.objects.filter(agent=record.agent).values_list("rule", flat=True)
        return {
            "group": record,
            "cause": cause,
            "standing_rule": rule,
            "sightings": sightings.of(cause, selectors.signs_in(record, shown)),
            "initial": {"text": draft, "category": remedies.CATEGORY, "agent": record.agent},
            "similar": [each for each in similar if each.conflict or each.rule.pk not in of_other_causes],
        }


def cause_of(group: FailureGroup) -> causes.Cause | None:
    if group.cause != folding.REST:
        with suppress(Http404):
            return causes.cause(group.agent, *group.cause)
    return None


def next_run(group: FailureGroup, after: int) -> lists.Place | None:
    """Goes on to another task, at the step in question."""
    signs = selectors.signs_in(group, selectors.one_for_each_task(group, after)[:1])
    return next((lists.Place(each.run.pk, each.step) for each in sightings.of(cause_of(group), signs)), None)


def _rule_against(group: FailureGroup, cause: causes.Cause | None) -> Rule | None:
    """An earlier group of this cause may have been counted towards a rule that was not made of it."""
    if rule := selectors.rule_against(cause):
        return rule
    same = FailureGroup.objects.filter(agent=group.agent, kind=group.kind, subject=group.subject)
    return Rule.objects.filter(pk__in=same.values("rule"), status=Rule.Status.ACTIVE).last()


def _approve(actor: Actor, group: FailureGroup, values: Mapping[str, Any], trail: Trail) -> tuple[Rule, str]:
    cause = cause_of(group)
    content = {name: values[name] for name in ("text", "category", "agent", "tags") if name in values}
    standing = _rule_against(group, cause)
    if chosen := values.get("rule") or (standing and not content and standing.pk):
        rule = trail.watch_rule(rules.to_strengthen(chosen).pk)
        return rules.strengthen_rule(actor, rule.pk, group.agent), f"Strengthened rule {rule.pk}."
    if cause is None:
        raise Invalid("These failures have no common cause to make a rule of. Correct them, or dismiss them.")
    if cause.pattern:
        trail.watch(cause.pattern, *DECIDED)
    rule = remedies.make_rule(actor, group.agent, *group.cause, **content, share=values.get("share") or ALL)
    trail.made_rule(rule)
    return rule, " ".join([notices.activated(rule), *warnings_for(rule.text)])
