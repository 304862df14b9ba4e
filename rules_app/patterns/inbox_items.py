from collections.abc import Mapping
from typing import Any

from django.db.models import F, Q, QuerySet

from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import FAILURES, REJECT, Kind
from rules_app.models import DATA_POINTS_NEEDED, Pattern
from rules_app.patterns import evidence_pages, recent_failures, selectors, services
from rules_app.rollouts.sides import ALL
from rules_app.rules import examples, notices
from rules_app.rules import selectors as rule_selectors
from rules_app.rules import services as rules
from thrice.core.redaction import warnings_for
from thrice.core.roles import Actor

DECIDED = ("status", "rule_id", "decided_by", "decided_at", "points_when_decided")


class PatternItems(Kind):
    name, label, plural = "pattern", "Pattern", "Patterns"
    template = "rules_app/patterns/inbox_item.html"
    searched = ("text",)
    order = 2
    view = FAILURES

    def waiting(self) -> QuerySet[Any]:
        ready = Pattern.objects.defer("summary").filter(Q(status="ready") | Q(awaits_reading=True))
        return ready.annotate(explains=recent_failures.explained(), of_agent=F("agent"), title=F("text"))

    def find(self, pk: int) -> Any:
        return Pattern.objects.filter(pk=pk).first()

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        trail.watch(record, *DECIDED)
        if action == REJECT:
            services.reject(actor, record)
            until = "you reopen it" if record.measured else "three more data points arrive"
            return f"Pattern {record.pk} is rejected, and quiet until {until}."
        if values.get("rule"):
            rule = trail.watch_rule(rules.to_strengthen(values["rule"]).pk)
            known = list(rule.examples.values_list("pk", flat=True))
            services.approve(actor, record, strengthens=rule.pk)
            said = f"Strengthened rule {rule.pk} with pattern {record.pk}."
        else:
            content = {name: values[name] for name in ("text", "category", "agent", "tags") if name in values}
            rule, known = services.approve(actor, record, **content, share=values.get("share") or ALL), []
            trail.made_rule(rule)
            said = " ".join([notices.activated(rule), *warnings_for(rule.text)])
        if values.get("keep_example"):
            examples.confirm_waiting(actor, rule, selectors.supporting_corrections(record))
        brought = list(rule.examples.exclude(pk__in=known))
        trail.brought_examples(brought)
        if waiting := sum(example.status == "waiting" for example in brought):
            said += f" {waiting} example{'s wait' if waiting > 1 else ' waits'} in the inbox."
        return said

    def context(self, record: Any) -> dict[str, Any]:
        # This comes first, since it recounts the pattern.
        shown, draft = evidence_pages.page_of(record), record.draft
        similar = rule_selectors.similar_rules(draft, record.agent) if record.undecided and draft else []
        return {
            "pattern": record,
            "initial": {"text": draft, "category": record.category, "agent": record.agent},
            "missing": max(0, DATA_POINTS_NEEDED - record.data_points),
            "similar": similar,
            "found_in_calls": record.undecided and selectors.found_in_calls([record]),
            "shared": record.shared.defer("summary").order_by("agent")[:10],
            "neighbours": selectors.neighbours(record),
            "near_misses": selectors.near_misses(record) if record.undecided else [],
            "evidence_page": shown,
        }
