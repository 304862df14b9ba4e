"""Rules like a draft, by wording alone, so that a page can show them while someone types."""

from dataclasses import dataclass
from itertools import islice

from rules_app import rules
from rules_app.language.ngrams import rank
from rules_app.language.pairs import Judgement
from rules_app.models import Rule
from rules_app.relations import Entry, RuleIndex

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
    active = rules.find(agent, Rule.Status.ACTIVE).exclude(pk=but or 0).order_by("pk")
    listed = list(active.values_list("pk", "text"))
    judged = RuleIndex(Entry(wording) for _, wording in listed).against_new(Entry(text))
    scores = dict(rank(text, [wording for _, wording in listed]))
    # A conflict or a duplicate comes first, however little wording it shares.
    flagged = sorted(
        (at for at in judged if judged[at]), key=lambda at: (not judged[at].conflict, -scores[at])
    )
    alike = [at for at in islice(scores, _SHOWN) if scores[at] >= _AT_LEAST]
    shown = list(dict.fromkeys(flagged + alike))[:_SHOWN]
    found = Rule.objects.in_bulk([listed[at][0] for at in shown])
    return [
        Similar(found[listed[at][0]], scores[at], judged.get(at, Judgement()).conflict or None)
        for at in shown
    ]
