"""Read what a statement asks for and what it forbids.

A complaint describes what went wrong, so its grammar is the reverse of its wish. One that does not
plainly say which way it points yields no demand, and so opposes nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from rules_app.language import lexicon, verbs
from rules_app.language.words import LONGEST_TEXT, fold, is_unspaced, may_be_english, sentences, terms

_CLAUSE_END = re.compile(r"[;؛]|[,:،](?!\d)|\s[-–—]+\s|—|\bbut\b|\band (?=never|do not|don't|always)")
_LIST_TAIL = re.compile(r"^(?:or|nor) |^(?:\S+ ){1,2}(?:or|nor|and) |^[a-z]+$")
_REJECTED = re.compile(r"(?:not|nicht) (.+)")
# "Not checking errors" names a fault.
_NO_ORDER = re.compile(r"not \w+ing\b")
_ORDER = re.compile(r"\b(?:before|after)\b")
_TO_AVOID = re.compile(r"(?<=\w)(?<!try)(?<!sure)(?<!need)(?<!have)(?<!remember)(?<!care) to avoid .*")
_ONLY_SOMETIMES = re.compile(r"\bonly (?:when|if|as|where)\b|^only .* (?:when|if) ")
_AFTERWARDS = re.compile(r"\b(?:after\w*|once|when (?:\w+ ){0,2}(?:done|finish\w*))\b")
_RELATIVE = re.compile(r" (?:that|which|who|when|if|where|because) ")
_INSISTING = terms("note check verify confirm")
_FOREIGN_COPULA = re.compile(r" (?:ist|sind|est|sont) ")
_COMPOUND = re.compile(r" (\w+[^\Ws]) (\w+s)\s*$")
_DOS_AND_DONTS = re.compile(r"\bdo'?s? and don'?ts?\b")
_PREFERENCE = re.compile(r"\b((?:prefer|favou?r) .+?) over ")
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
    # The prerequisite is an exception ("unless asked"), and not a step to take first.
    excepts: bool = False
    # It says that the thing is always to be done, or else when. "Always commit with a message" only says how.
    insists: bool = False
    timed: bool = False
    # "before" or "after", if it says just one of them.
    order: str = ""
    # It says "without ...".
    unaided: bool = False
    # Too slight to make two rules conflict. Words after a comma may be only an item in a list of topics,
    # "only as a last resort" asks for nothing, and "remove it when done" is no ban on having it.
    slight: bool = False
    # It asks for its subject only by banning its removal, as "Never skip failing tests" does.
    spares: bool = False
    # A ban that is only the lesser half of "Prefer X over Y", and so leaves room for Y.
    prefers: bool = False
    # It is about a thing ("Use comments") and not about an action ("Comment the code").
    of_a_thing: bool = False
    # The part of the subject that is only spoken of: "tests" in "Tests must be fast" or "Add test cases".
    mentioned: frozenset[str] = frozenset()


@lru_cache(maxsize=8192)
def demands(text: str) -> tuple[Demand, ...]:
    found = (
        replace(demand, slight=True) if fragment else demand
        for clause, setting, fragment in _clauses(text)
        for demand in _read_clause(clause, setting)
    )
    return tuple(demand for demand in found if demand.subject)


def is_report(clause: str) -> bool:
    """Whether folded text tells what happened, where an instruction would tell what to do."""
    if lexicon.OBLIGATION.search(clause) or lexicon.NEGATION.match(clause):
        return False
    return bool(lexicon.REPORT.search(_main_clause(clause)))


def _clauses(text: str) -> Iterator[tuple[str, frozenset[str], bool]]:
    """Each clause, the terms of an "If ...," that opens its sentence, and whether it is a fragment."""
    for sentence in sentences(_DOS_AND_DONTS.sub("advice", fold(text[:LONGEST_TEXT]))):
        if sentence.endswith(("?", "؟")):
            continue
        parts = [part for raw in _CLAUSE_END.split(sentence) if (part := raw.strip(" .!。"))]
        has_setting = len(parts) > 1 and lexicon.CONDITIONAL_OPENING.match(parts[0])
        setting = terms(parts.pop(0)) if has_setting else frozenset()
        # In "Das ist ein Plan, kein Zustand", what follows the comma bans nothing.
        describes = bool(parts and _FOREIGN_COPULA.search(parts[0]))
        negated = False
        for place, part in enumerate(parts):
            continues_list = negated and bool(_LIST_TAIL.match(part))
            negated = continues_list or bool(lexicon.NEGATION.search(part))
            if continues_list:
                # "Never edit task, research or plan indexes" does not ban research.
                is_clear = lexicon.GENERIC_VERB.match(_bare(parts[0])) or len(terms(parts[0])) == 1
                last_place = _split_circumstance(parts[-1])[1]
                for item in re.split(r"\b(?:or|nor|and)\b", part):
                    yield f"no {item}", setting | terms(last_place), not is_clear
            elif place and (rejected := _REJECTED.match(part)):
                yield f"{parts[place - 1]} instead of {rejected[1]}", setting, describes
            else:
                yield part, setting, bool(place) and (describes or not _opens_an_order(part))


def _opens_an_order(clause: str) -> bool:
    clause = clause.removeprefix("and ")
    markers = (lexicon.NEGATION, lexicon.GENERIC_VERB, lexicon.ALWAYS, lexicon.REMOVAL)
    return any(marker.match(clause) for marker in markers) or is_unspaced(clause)


def _read_clause(clause: str, setting: frozenset[str]) -> Iterator[Demand]:
    if is_report(clause) or is_description(clause) or _opens_in_the_past(clause):
        yield from _read_complaint(clause)
    elif not _sets_an_amount(clause):
        wanted, *rejected = lexicon.REJECTED_ALTERNATIVE.split(_PREFERENCE.sub(r"\1 instead of ", clause))
        wishes = list(_read_instruction(wanted, setting))
        yield from wishes
        # "Fix the code, not the test" bans fixing the test, and only where the first half applies.
        for head, tail in map(_split_circumstance, rejected if wishes else ()):
            subject = terms(head) or terms(tail)
            place = wishes[0].circumstance if terms(head) else setting
            if subject and not (wishes[0].forbids or _has_its_own_verb(head)):
                subject |= wishes[0].action
            yield Demand(
                forbids=True,
                subject=subject,
                circumstance=place | (terms(tail) - subject),
                prefers=bool(_PREFERENCE.search(clause)),
            )


def _opens_in_the_past(clause: str) -> bool:
    """As "Guessed the id" does, and "Generated files must be ignored" does not."""
    is_a_rule = lexicon.OBLIGATION.search(clause) or lexicon.NEGATION.search(clause)
    return bool(lexicon.PAST.match(clause)) and not is_a_rule


def _has_its_own_verb(alternative: str) -> bool:
    """As "instead of escalating" and "rather than escalate" have."""
    first = next(iter(alternative.split()), "")
    forms = {first[:-3], first[:-3] + "e", first[:-4]} if first.endswith("ing") else set()
    return first in verbs.ONLY_VERBS or bool(forms & verbs.VERBS)


def _read_instruction(clause: str, setting: frozenset[str]) -> Iterator[Demand]:
    clause = _TO_AVOID.sub("", clause)
    is_slight = bool(_NO_ORDER.match(clause) or _ONLY_SOMETIMES.search(clause))
    if only := lexicon.ONLY_WHEN.match(clause):
        yield from _read_instruction(
            f"never {only['first'] or only['second']} unless {clause[only.end() :]}", setting
        )
        clause = f"{only['first'] or only['second']} when {clause[only.end() :]}"
    main, marker, rest = _partition(lexicon.PREREQUISITE, clause)
    if not marker and lexicon.UNSPACED_PREREQUISITE.search(clause):
        rest = clause
    negated = bool(lexicon.NEGATION.search(main))
    if negated and _denies_only_in_passing(main):
        return
    bare = _bare(main)
    removes = bool(lexicon.REMOVAL.search(bare))
    if not negated:
        is_slight |= bool(lexicon.NEGATION.search(rest) or (removes and _AFTERWARDS.search(clause)))
    bare = lexicon.REMOVAL.sub(" ", bare).strip()
    head, tail = _split_circumstance(bare)
    if not terms(head):
        head, tail = bare, ""
    orders = set(_ORDER.findall(clause))
    order = orders.pop() if len(orders) == 1 else ""
    for thing in _each_thing(head, "or" if negated else "and"):
        is_generic = removes or lexicon.GENERIC_VERB.match(thing) or _GENERIC_PREDICATE.search(thing)
        yield Demand(
            forbids=negated != removes,
            subject=terms(lexicon.GENERIC_VERB.sub(" ", thing)) or terms(thing),
            action=terms(thing.split()[0]) if not is_generic and len(thing.split()) > 1 else frozenset(),
            circumstance=setting | terms(tail) | (frozenset() if negated else terms(rest)),
            prerequisite=terms(rest) if negated else frozenset(),
            # "After each task" says when, and leaves open where.
            everywhere=bool(lexicon.UNIVERSAL.search(tail)) and not order,
            tells=bool(lexicon.TELLING.match(thing)),
            employs=bool(lexicon.EMPLOYING.match(thing)),
            excepts=bool(lexicon.EXCEPTION.match(marker)),
            insists=bool((lexicon.ALWAYS.search(clause) and not tail) or lexicon.UNPROMPTED.search(clause)),
            timed=bool(lexicon.TIMING.search(clause)),
            order=order,
            unaided=bool(lexicon.WITHOUT.match(marker)),
            slight=is_slight,
            spares=negated and removes,
            of_a_thing=removes or bool(lexicon.GENERIC_VERB.match(thing)),
            mentioned=_only_mentioned(thing),
        )
    if negated and marker and not lexicon.EXCEPTION.match(marker):
        yield Demand(forbids=False, subject=terms(rest), circumstance=terms(bare))
    elif lexicon.WITHOUT.match(marker):
        yield Demand(forbids=True, subject=terms(rest), circumstance=terms(bare))


def _denies_only_in_passing(clause: str) -> bool:
    """As in "Use const for data that doesn't change", which bans nothing."""
    opening, marker, _ = _partition(_RELATIVE, clause)
    is_an_order = bool(terms(opening) - _INSISTING)
    return (
        bool(marker)
        and is_an_order
        and not lexicon.NEGATION.search(opening)
        and not _GENERIC_PREDICATE.search(clause)
    )


def _only_mentioned(thing: str) -> frozenset[str]:
    topic, predicate, said = _partition(_GENERIC_PREDICATE, thing)
    if predicate:
        return terms(topic) if terms(said) else frozenset()
    compound = _COMPOUND.search(thing) if lexicon.GENERIC_VERB.match(thing) else None
    return terms(compound[1]) if compound and terms(compound[2]) else frozenset()


def _each_thing(head: str, joint: str) -> list[str]:
    """The whole, and the two that it joins: "commit or push code" is also "commit code" and "push code"."""
    left, found, right = head.partition(f" {joint} ")
    if not found or not left.split() or not right.split():
        return [head]
    verb, *things = left.split()
    if not things:
        return [head, " ".join([verb, *right.split()[1:]]), right]
    # In "delete log or cache files" the last word may belong to both, so the first is left alone.
    return [head, f"{verb} {right}", *([left] if len(right.split()) == 1 else [])]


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


def is_observation(clause: str) -> bool:
    """Whether it may only tell how things were. "The default is 3" lays something down."""
    if lexicon.SETTING.search(clause) or lexicon.LIMIT.search(clause) or lexicon.OBLIGATION.search(clause):
        return False
    return bool(lexicon.PAST.match(clause)) or (is_description(clause) and not lexicon.POLICY.search(clause))


def _sets_an_amount(clause: str) -> bool:
    """A limit neither asks for its subject nor forbids it."""
    is_limit = lexicon.AT_MOST.search(clause) or lexicon.AT_LEAST.search(clause)
    is_ceiling = lexicon.AT_MOST.search(clause) or lexicon.NEGATION.search(clause)
    return bool(lexicon.LESS.search(clause) or (is_limit and is_ceiling and re.search(r"\d", clause)))


def _main_clause(clause: str) -> str:
    return lexicon.PREREQUISITE.split(_SUBORDINATE.split(clause)[0])[0].strip()


def _bare(clause: str) -> str:
    """Without its negation and the words that any order may open with."""
    clause = lexicon.PERMISSION.sub(" ", lexicon.NEGATION.sub(" ", clause))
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
