"""What importing a file would do: which of its rules are new, known already, or at odds with others."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import product

from rules_app import scopes
from rules_app.checks import kinds
from rules_app.language.conflicts import conflict, may_differ
from rules_app.language.ngrams import similarity
from rules_app.language.words import overlap, sentences, terms
from rules_app.models import Rule, RuleVersion
from rules_app.models.rules import MAX_RULE_LENGTH
from rules_app.rule_files.formats.found import FileRule, Reading
from runs_app.credentials import mask_secrets
from runs_app.records import checked_slug
from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import shorten

MOST_RULES = 5000
_COMPARED = 5
# A word in more rules than this says nothing about which of them are related.
_COMMON = 200
_SHORT, _SENTENCES = 200, 20
_RELATED, _ALIKE = 0.25, 0.7


@dataclass(frozen=True)
class Relation:
    """To a saved rule, or to an earlier line of the file."""

    text: str
    rule_id: int | None = None
    line: int | None = None
    reason: str = ""

    def __str__(self) -> str:
        return f"rule {self.rule_id}" if self.rule_id else f"line {self.line}"


@dataclass
class Row:
    rule: FileRule
    duplicate: Relation | None = None
    conflicts: list[Relation] = field(default_factory=list)
    similar: list[Relation] = field(default_factory=list)
    # Once it is saved.
    rule_id: int | None = None

    @property
    def can_be_saved(self) -> bool:
        """A copy of a rule that was retired or reworded since can be, if someone asks for it."""
        return self.duplicate is None or bool(self.duplicate.reason)


def preview(reading: Reading, agent: str = "") -> list[Row]:
    """`agent` is for rules that name none. A rule that cannot be saved moves to the reading's skipped."""
    if len(reading.rules) > MOST_RULES:
        raise TooLarge(
            f"This file has {len(reading.rules):,} rules. Import {MOST_RULES:,} at most at a time."
        )
    agent = agent and checked_slug(agent)
    known = _Known()
    rows = []
    # Its warnings go first, since the page puts the choice of date order beside the last one.
    masked = 0
    for found in reading.rules:
        rule = replace(found, agent=found.agent or agent, category=shorten(found.category, 100))
        rule.text = mask_secrets(found.text)
        if rule.text != found.text:
            reading.warnings.insert(masked, f"Line {rule.line}: what looks like a secret is masked.")
            masked += 1
        try:
            check(rule)
        except Invalid as error:
            reading.skip(rule.line, rule.text, str(error).rstrip("."))
        else:
            rows.append(known.add(rule))
    reading.skipped.sort(key=lambda skipped: skipped.line)
    return rows


def check(rule: FileRule) -> None:
    if len(rule.text) > MAX_RULE_LENGTH:
        raise Invalid(f"Longer than the {MAX_RULE_LENGTH:,} characters that a rule may have.")
    if rule.agent:
        checked_slug(rule.agent)
    scopes.checked_globs(rule.globs)
    if rule.check:
        kinds.parse(rule.check)
    elif rule.enforce or rule.fix:
        raise Invalid("Only a rule with a check can be enforced or repaired.")


def _key(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".。")


class _Known:
    """Saved rules, and those of the file so far."""

    def __init__(self) -> None:
        self._by_text: dict[str, list[tuple[RuleVersion | FileRule, Relation]]] = defaultdict(list)
        self._by_term: dict[str, list[int]] = defaultdict(list)
        self._live: list[tuple[RuleVersion | FileRule, Relation]] = []
        for version in RuleVersion.objects.select_related("rule").order_by("rule", "-number"):
            rule = version.rule
            since = "retired" if rule.status == Rule.Status.RETIRED else ""
            since = since or ("" if version.number == rule.version else "changed since")
            relation = Relation(version.text, rule_id=rule.pk, reason=since)
            self._by_text[_key(version.text)].append((version, relation))
            if not since and rule.status == Rule.Status.ACTIVE:
                self._index(version, relation)

    def add(self, rule: FileRule) -> Row:
        copies = [relation for other, relation in self._by_text[_key(rule.text)] if _stands_for(other, rule)]
        row = Row(rule, min(copies, key=lambda relation: relation.reason, default=None))
        if row.duplicate is None:
            self._compare(row)
            relation = Relation(rule.text, line=rule.line)
            self._by_text[_key(rule.text)].append((rule, relation))
            self._index(rule, relation)
        return row

    def _index(self, rule: RuleVersion | FileRule, relation: Relation) -> None:
        for term in terms(rule.text):
            self._by_term[term].append(len(self._live))
        self._live.append((rule, relation))

    def _compare(self, row: Row) -> None:
        text = row.rule.text
        lists = (self._by_term[term] for term in sorted(terms(text)))
        sharing = Counter(index for indexes in lists if len(indexes) <= _COMMON for index in indexes)
        for other, relation in (self._live[index] for index, _ in sharing.most_common(_COMPARED)):
            if not scopes.overlap(row.rule, other):
                continue
            nearest = max(
                product(_parts(text), _parts(other.text)), key=lambda pair: overlap(*map(terms, pair))
            )
            if similarity(*nearest) >= _RELATED and (reason := conflict(*nearest)):
                row.conflicts.append(replace(relation, reason=reason))
            elif similarity(text, other.text) >= _ALIKE and not may_differ(*nearest):
                row.similar.append(relation)


def _parts(text: str) -> list[str]:
    """A judgement costs the product of two lengths, so long rules meet by their nearest sentences."""
    if len(text) <= _SHORT:
        return [text]
    return [each[:_SHORT] for each in sentences(text) if len(terms(each)) > 2][:_SENTENCES] or [text[:_SHORT]]


def _stands_for(other: RuleVersion | FileRule, rule: FileRule) -> bool:
    same_files = not other.globs or (bool(rule.globs) and set(rule.globs) <= set(other.globs))
    if isinstance(other, FileRule):
        return (other.agent, other.tags, other.globs) == (rule.agent, rule.tags, rule.globs)
    return same_files and scopes.covers(other, rule)
