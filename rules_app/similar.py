"""Rules like a draft, by wording alone, so that a page can show them while someone types."""

from dataclasses import dataclass

from rules_app import rules, scopes
from rules_app.language.conflicts import conflict
from rules_app.language.ngrams import rank
from rules_app.models import Rule
from runs_app.models import Run

_SHOWN = 3
_AT_LEAST = 0.3


@dataclass(frozen=True)
class Similar:
    rule: Rule
    score: float
    # Why the two cannot both be followed, if they cannot.
    conflict: str | None


def similar_rules(text: str, agent: str = "", *, but: int | None = None) -> list[Similar]:
    if not text.strip():
        return []
    active = list(rules.find(agent, Rule.Status.ACTIVE).exclude(pk=but or 0).values_list("pk", "text"))
    best = {
        active[index][0]: score
        for index, score in rank(text, [wording for _, wording in active])[:_SHOWN]
        if score >= _AT_LEAST
    }
    found = Rule.objects.in_bulk(best)
    return [Similar(found[pk], score, conflict(text, found[pk].text)) for pk, score in best.items()]


def identical_rule(text: str, run: Run) -> int | None:
    """An active rule that already says just this to the run's agent, and that a copy would only repeat."""
    same = rules.find(run.agent, Rule.Status.ACTIVE).filter(text__iexact=text.strip())
    return next((rule.pk for rule in same if scopes.fits(rule, run) and not rule.expired), None)
