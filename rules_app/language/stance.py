"""Read what a statement asks for and what it forbids.

A complaint describes what went wrong, so its grammar is the reverse of its wish. One that does not
plainly say which way it points yields no demand, and so opposes nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from rules_app.language import lexicon
from rules_app.language.words import LONGEST_TEXT, fold, may_be_english, sentences, terms

_CLAUSE_END = re.compile(r"[;؛]|[,:،](?!\d)|\s[-–—]+\s|—|\bbut\b|\band (?=never|do not|don't|always)")
_LIST_TAIL = re.compile(r"^(?:or|nor) |^(?:\S+ ){1,2}(?:or|nor|and) |^[a-z]+$")
_SUBORDINATE = re.compile(r" (?:when|if|that|which|what|after|because|so|sure) ")
_PLURAL_OPENING = re.compile(r"[a-z]+[^\Wsu]s ")
_FRAMED = re.compile(r"(?:end|start|open|close|begin|finish|sign)\b(?P<place>.*?) with (?P<thing>.+)")
# As in "Every post must have a link", where the first word is no verb.
_GENERIC_PREDICATE = re.compile(r"\b(?:must|should|needs?|soll\w*|muss|doit|debe|is|are)\b")
_COMPLAINTS = (
    (lexicon.WITHOUT, False),
    (lexicon.LACKING, False),
    (lexicon.UNWANTED, True),
    (lexicon.DEED, True),
    (lexicon.DISLIKE, True),
)


@dataclass(frozen=True)
class Demand:
    """One thing that a statement wants done, or not done."""

    forbids: bool
    subject: frozenset[str]
    # The verb of "Spell out abbreviations", which handles its subject and does not ask for more of it.
    action: frozenset[str] = frozenset()
    circumstance: frozenset[str] = frozenset()
    # What lifts a prohibition, as in "not until approved".
    prerequisite: frozenset[str] = frozenset()
    everywhere: bool = False
    # "Never show the password" is compatible with "Use a password", though both verbs are generic.
    tells: bool = False
    employs: bool = False


@lru_cache(maxsize=8192)
def demands(text: str) -> tuple[Demand, ...]:
    found = (demand for clause, setting in _clauses(text) for demand in _read_clause(clause, setting))
    return tuple(demand for demand in found if demand.subject)


def is_report(clause: str) -> bool:
    """Whether folded text tells what happened, where an instruction would tell what to do."""
    if lexicon.OBLIGATION.search(clause) or lexicon.NEGATION.match(clause):
        return False
    return bool(lexicon.REPORT.search(_main_clause(clause)))


def _clauses(text: str) -> Iterator[tuple[str, frozenset[str]]]:
    """Each clause, with the terms of an "If ...," that opens its sentence."""
    for sentence in sentences(fold(text[:LONGEST_TEXT])):
        if sentence.endswith(("?", "؟")):
            continue
        parts = [part for raw in _CLAUSE_END.split(sentence) if (part := raw.strip(" .!。"))]
        has_setting = len(parts) > 1 and lexicon.CONDITIONAL_OPENING.match(parts[0])
        setting = terms(parts.pop(0)) if has_setting else frozenset()
        negated = False
        for part in parts:
            continues_list = negated and bool(_LIST_TAIL.match(part))
            negated = continues_list or bool(lexicon.NEGATION.search(part))
            if continues_list:
                yield from ((f"no {item}", setting) for item in re.split(r"\b(?:or|nor|and)\b", part))
            else:
                yield part, setting


def _read_clause(clause: str, setting: frozenset[str]) -> Iterator[Demand]:
    if is_report(clause) or is_description(clause):
        yield from _read_complaint(clause)
    elif not _sets_an_amount(clause):
        wanted, *rejected = lexicon.REJECTED_ALTERNATIVE.split(clause)
        yield from _read_instruction(wanted, setting)
        for alternative in rejected:
            yield Demand(forbids=True, subject=terms(alternative), circumstance=setting)


def _read_instruction(clause: str, setting: frozenset[str]) -> Iterator[Demand]:
    main, marker, rest = _partition(lexicon.PREREQUISITE, clause)
    if not marker and lexicon.UNSPACED_PREREQUISITE.search(clause):
        rest = clause
    negated = bool(lexicon.NEGATION.search(main))
    bare = _without_preamble(lexicon.PERMISSION.sub(" ", lexicon.NEGATION.sub(" ", main)))
    removes = bool(lexicon.REMOVAL.search(bare))
    bare = lexicon.REMOVAL.sub(" ", bare).strip()
    head, tail = _split_circumstance(bare)
    if not terms(head):
        head, tail = bare, ""
    is_generic = removes or lexicon.GENERIC_VERB.match(head) or _GENERIC_PREDICATE.search(head)
    yield Demand(
        forbids=negated != removes,
        subject=terms(lexicon.GENERIC_VERB.sub(" ", head)) or terms(head),
        action=terms(head.split()[0]) if not is_generic and len(head.split()) > 1 else frozenset(),
        circumstance=setting | terms(tail) | (frozenset() if negated else terms(rest)),
        prerequisite=terms(rest) if negated else frozenset(),
        everywhere=bool(lexicon.UNIVERSAL.search(tail)),
        tells=bool(lexicon.TELLING.match(head)),
        employs=bool(lexicon.EMPLOYING.match(head)),
    )
    if negated and marker and marker != "except":
        yield Demand(forbids=False, subject=terms(rest), circumstance=terms(bare))
    elif lexicon.WITHOUT.match(marker):
        yield Demand(forbids=True, subject=terms(rest), circumstance=terms(bare))


def _read_complaint(clause: str) -> Iterator[Demand]:
    for pattern, forbids in _COMPLAINTS:
        before, marker, after = _partition(pattern, clause)
        if marker:
            head, tail = _split_circumstance(after if terms(_split_circumstance(after)[0]) else before)
            yield Demand(forbids=forbids, subject=terms(head), circumstance=terms(tail))
            return


def is_description(clause: str) -> bool:
    """Whether it runs like "The intro is dull", which may be praise or blame."""
    if lexicon.OBLIGATION.search(clause) or lexicon.NEGATION.match(clause) or "never" in clause:
        return False
    if _PLURAL_OPENING.match(clause) and may_be_english(clause):
        return True
    return bool(lexicon.DESCRIPTION.search(_main_clause(clause))) and not lexicon.GENERIC_VERB.match(clause)


def _sets_an_amount(clause: str) -> bool:
    """A limit neither asks for its subject nor forbids it."""
    is_limit = lexicon.AT_MOST.search(clause) or lexicon.AT_LEAST.search(clause)
    is_ceiling = lexicon.AT_MOST.search(clause) or lexicon.NEGATION.search(clause)
    return bool(lexicon.LESS.search(clause) or (is_limit and is_ceiling and re.search(r"\d", clause)))


def _main_clause(clause: str) -> str:
    return lexicon.PREREQUISITE.split(_SUBORDINATE.split(clause)[0])[0].strip()


def _without_preamble(clause: str) -> str:
    while match := lexicon.PREAMBLE.match(clause):
        clause = clause[match.end() :]
    return clause.strip()


def _split_circumstance(clause: str) -> tuple[str, str]:
    """Part what is asked for from where or when. "End posts with a link" asks for the link."""
    if framed := _FRAMED.match(clause):
        return f"use {framed['thing']}", framed["place"]
    head, _, tail = _partition(lexicon.CIRCUMSTANCE, clause)
    return head, tail


def _partition(pattern: re.Pattern[str], text: str) -> tuple[str, str, str]:
    match = pattern.search(text)
    return (text[: match.start()], match[0], text[match.end() :]) if match else (text, "", "")
