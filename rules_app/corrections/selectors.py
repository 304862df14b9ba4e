"""Reading corrections, their drafts, and the patterns and rules that are like them."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from rules_app.language.drafts import instruction_in
from rules_app.language.headings import compared
from rules_app.language.tokens import spelling
from rules_app.models import Correction, Evidence, Pattern, Rule
from rules_app.patterns import drafts
from rules_app.patterns import selectors as patterns
from rules_app.rules import scopes
from rules_app.rules import selectors as rule_selectors
from runs_app.models import Run
from runs_app.reading.marks import Mark
from thrice.core.text import fingerprint

_PATTERNS_SHOWN = 3


@dataclass(frozen=True)
class Match:
    """A pattern or a rule that a note may be the same as."""

    pattern: Pattern | None = None
    rule: Rule | None = None
    # Why the note and the rule cannot both be followed, if they cannot.
    conflict: str | None = None

    @property
    def choice(self) -> str:
        """The value of its radio button."""
        return f"pattern:{self.pattern.pk}" if self.pattern else f"rule:{self.rule and self.rule.pk}"


def nearest(agent: str, text: str, *, with_rules: bool = True) -> list[Match]:
    """Patterns and then active rules. A pattern that became one of those rules is shown as the rule."""
    if not text.strip():
        return []
    alike = rule_selectors.similar_rules(text, agent) if with_rules else []
    shown = {each.rule.pk for each in alike}
    found = [
        pattern
        for pattern in patterns.nearest(agent, text, _PATTERNS_SHOWN)
        if not (pattern.status == Pattern.Status.APPROVED and pattern.rule_id in shown)
    ]
    return [*map(Match, found), *(Match(rule=each.rule, conflict=each.conflict) for each in alike)]


def match_for(agent: str, kind: str, pk: int) -> Match | None:
    """The agent's pattern or active rule with this id."""
    if kind == "pattern":
        pattern = Pattern.objects.filter(agent=agent, pk=pk).first()
        return Match(pattern) if pattern else None
    rule = rule_selectors.find(agent, Rule.Status.ACTIVE).filter(pk=pk).first()
    return Match(rule=rule) if rule else None


def duplicated_by(wanted: Rule) -> Rule | None:
    """The active rule that already says the same as this unsaved one, wherever that would apply."""
    active = rule_selectors.find(wanted.agent, Rule.Status.ACTIVE)
    worded = active.values_list("pk", "heading", "text")
    same = [pk for pk, *words in worded if _same_wording(compared(*words), wanted.text)]
    candidates = Rule.objects.filter(pk__in=same).order_by("pk")
    return next((rule for rule in candidates if scopes.covers(rule, wanted) and not rule.expired), None)


def draft_of(correction: Correction) -> dict[str, Any]:
    """A model's wording of the pattern that it supports, or else its own instruction, which may be empty."""
    drafted = Pattern.objects.filter(
        evidence__correction=correction, evidence__opposes=False, drafted_by_model=True
    ).first()
    if drafted and (text := instruction_in(drafts.for_pattern(drafted, drafted.draft))):
        return {"text": text, "category": drafted.category, "agent": correction.run.agent}
    return {"text": own_draft(correction, correction.note), "agent": correction.run.agent}


def own_draft(correction: Correction, note: str) -> str:
    edit = (correction.original_output, correction.corrected_output)
    return drafts.from_note(note, correction.run) or drafts.from_edit(*edit, correction.run)


def find(agent: str = "") -> QuerySet[Correction]:
    found = Correction.objects.select_related("evidence")
    return found.filter(run__agent=agent) if agent else found


def marks_of(run: Run) -> list[Mark]:
    return [
        Mark(each.step, each.call, "corrected", "Corrected", each.note or "Edited", each.get_absolute_url())
        for each in run.corrections.all()
        if each.step and not each.withdrawn
    ]


def evidence_of(correction: Correction) -> Evidence | None:
    """Read afresh, since placing or editing a correction replaces its evidence."""
    return Evidence.objects.filter(correction=correction).select_related("pattern").first()


def revision_of(correction: Correction) -> str:
    """Changes whenever the correction's words do, so that an edit can say which words it started from."""
    return fingerprint(repr([correction.note, correction.corrected_output, correction.edited]))[:16]


def _same_wording(a: str, b: str) -> bool:
    """Case matters only in code, such as `-d` and `-D`. The first test is the quick one."""
    a, b = (" ".join(text.split()).rstrip(".!。") for text in (a, b))
    return a.casefold() == b.casefold() and spelling(a) == spelling(b)
