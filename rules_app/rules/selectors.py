"""Reads rules: by filter, as of a moment, with their use, and by likeness to a draft."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Sum, Value, When
from django.db.models.functions import Concat

from rules_app.checks.kinds import Check
from rules_app.checks.suggestions import exact_form, overreaches, scope_of, suggest
from rules_app.language.headings import compared
from rules_app.language.ngrams import rank
from rules_app.language.pairs import Judgement
from rules_app.models import Delivery, Rule, RuleVersion
from rules_app.patterns.drafts import own_and_known
from rules_app.rules.relations import Entry, RuleIndex
from rules_app.rules.rollups import DeliveryCount
from rules_app.shapes.selectors import when_needed
from runs_app.models import Run
from thrice.core.agent_names import known_agents
from thrice.core.fields import Text
from thrice.core.search import check_status, matching

_SIMILAR_SHOWN = 3
_LEAST_SIMILARITY = 0.3


@dataclass(frozen=True)
class Similar:
    rule: Rule
    score: float
    # Why the two cannot both be followed, if they cannot.
    conflict: str | None


def find(agent: str = "", status: str = "", tag: str = "", q: str = "") -> QuerySet[Rule]:
    """An agent's rules include those for all agents."""
    check_status(status, Rule.Status.values)
    found = Rule.objects.filter(Q(agent=agent) | Q(agent="")) if agent else Rule.objects.all()
    wanted = {"status": status, "tags__has": tag}
    found = found.filter(**{name: value for name, value in wanted.items() if value})
    return matching(found, q, "text", "heading", "category")


def full_text_of(prefix: str = "") -> Concat:
    """`Rule.full_text` in SQL, for the rule at the end of a path such as "newer__"."""
    joint = Case(When(**{f"{prefix}heading": ""}, then=Value("")), default=Value(": "))
    return Concat(f"{prefix}heading", joint, f"{prefix}text", output_field=Text())


def versions_at(moment: datetime) -> QuerySet[RuleVersion]:
    """The version of each rule that stood at that moment, whatever its status."""
    by_then = RuleVersion.objects.filter(created_at__lte=moment)
    return by_then.filter(~Exists(by_then.filter(rule=OuterRef("rule"), number__gt=OuterRef("number"))))


def suggested_check(rule: Rule) -> Check | None:
    """From the latest edits that gave rise to the rule, or else from its wording.

    A rule whose expression stands for a mark gets the check of just that mark.
    """
    if rule.check_spec and (exact := exact_form(rule.checker)):
        return None if overreaches(rule.checker, rule.full_text) else exact
    if rule.globs:
        # No check can tell which files a text is about.
        return None
    scope = scope_of(rule.agent, rule.tags)
    edited = rule.corrections.filter(withdrawn=False).exclude(original_output="", corrected_output="")
    edits = edited.order_by("-pk")[:5]
    from_edits = (
        suggest(
            rule.full_text,
            edit.original_output,
            edit.corrected_output,
            *own_and_known(Run.everything.filter(pk=edit.run_id)),
            scope,
        )
        for edit in edits
    )
    return next(filter(None, from_edits), None) or suggest(
        rule.full_text, scope=scope, tools=when_needed(rule.agent)
    )


def categories() -> list[str]:
    return list(Rule.objects.order_by("category").values_list("category", flat=True).distinct())


def form_suggestions() -> dict[str, list[str]]:
    """What a rule form's category and agent fields offer."""
    return {"categories": categories(), "agents": known_agents()}


def use_of(rules: list[Rule]) -> dict[int, dict[str, Any]]:
    """By rule id: in how many runs it was delivered, and when last."""
    counts = DeliveryCount.objects.filter(rule_id=OuterRef("pk")).values("rule_id").annotate(all=Sum("runs"))
    latest = Delivery.objects.filter(rule=OuterRef("pk")).order_by("-created_at").values("created_at")[:1]
    rows = Rule.objects.filter(pk__in=[rule.pk for rule in rules]).values_list(
        "pk", Subquery(counts.values("all")), Subquery(latest)
    )
    return {pk: {"runs": runs, "last": last} for pk, runs, last in rows if runs}


def similar_rules(text: str, agent: str = "", *, but: int | None = None) -> list[Similar]:
    """By wording alone, with no embedding model, so that a page can show them while someone types."""
    if not text.strip():
        return []
    active = find(agent, Rule.Status.ACTIVE).exclude(pk=but or 0).order_by("pk")
    listed = [(pk, compared(*words)) for pk, *words in active.values_list("pk", "heading", "text")]
    judged = RuleIndex(Entry(wording) for _, wording in listed).against_new(Entry(text))
    scores = dict(rank(text, [wording for _, wording in listed]))
    # A conflict or a duplicate comes first, however little wording it shares.
    flagged = sorted(
        (at for at in judged if judged[at]), key=lambda at: (not judged[at].conflict, -scores[at])
    )
    alike = [at for at in islice(scores, _SIMILAR_SHOWN) if scores[at] >= _LEAST_SIMILARITY]
    shown = list(dict.fromkeys(flagged + alike))[:_SIMILAR_SHOWN]
    found = Rule.objects.in_bulk([listed[at][0] for at in shown])
    return [
        Similar(found[listed[at][0]], scores[at], judged.get(at, Judgement()).conflict or None)
        for at in shown
    ]
