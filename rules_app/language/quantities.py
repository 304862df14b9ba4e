"""Read the amounts and limits that a statement sets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from rules_app.language import lexicon
from rules_app.language.stance import is_description, is_observation, is_report
from rules_app.language.words import LONGEST_TEXT, content_words, fold, is_unspaced, sentences, stem, terms

Bound = Literal["at most", "at least", "exactly"]

_COUNTS = "two three four five six seven eight nine ten eleven twelve"
_SPELLED = {word: str(value) for value, word in enumerate(["one", *_COUNTS.split()], start=1)}
_SPELLED_NUMBER = re.compile(rf"\b(?:{'|'.join(_SPELLED)})\b")
_CURRENCIES = {"€": "euros", "$": "dollars", "£": "pounds", "eur": "euros", "usd": "dollars", "gbp": "pounds"}
_CURRENCY_FIRST = re.compile(r"([€$£])\s?(\d+(?:[.,]\d+)*)")
_CURRENCY_LAST = re.compile(r"(?<=\d)\s?([€$£]|(?:eur|usd|gbp)\b)")
_NUMBER = re.compile(r"(?<![a-z\d.,:#/-])(\d{1,12}(?:[.,:]\d{1,6}){0,4})(?![\d/])[ -]?([^\W\d]*)")
_NOT_UNITS = {"first", "next", "last", "back", "only", "twice", "now"}
_THOUSANDS = re.compile(r"[.,](?=\d{3}(?!\d))")
_SCALES = {
    stem(name): (dimension, factor)
    for dimension, factors in {
        "time": {"ms": 0.001, "s": 1, "second": 1, "minute": 60, "h": 3600, "hour": 3600, "day": 86400},
        "size": {"kb": 1e3, "mb": 1e6, "gb": 1e9},
    }.items()
    for name, factor in factors.items()
} | {"week": ("time", 604800)}


@dataclass(frozen=True)
class Quantity:
    wording: str
    value: float
    unit: str
    bound: Bound
    subject: frozenset[str]
    # "The title is 95 characters" may be a complaint that a limit was broken.
    described: bool
    # It tells how much there was, and lays nothing down as "The default is 3 retries" does.
    observed: bool

    def excludes(self, other: "Quantity") -> bool:
        """Two settings of one limit disagree, but a floor and a ceiling only when they cross."""
        if self.bound == other.bound:
            return self.value != other.value
        if self.described or other.described:
            return False
        if self.bound == "at most" or other.bound == "at least":
            return other.value > self.value
        return other.value < self.value


@lru_cache(maxsize=8192)
def quantities(text: str) -> tuple[Quantity, ...]:
    parts = sentences(_in_digits(fold(text[:LONGEST_TEXT])))
    clauses = (clause for part in parts for clause in re.split(r";|, | and ", part) if not is_report(part))
    return tuple(quantity for clause in clauses for quantity in _read(clause))


def _in_digits(text: str) -> str:
    text = _SPELLED_NUMBER.sub(lambda match: _SPELLED[match[0]], text).replace("%", " percent")
    text = _CURRENCY_FIRST.sub(r"\2\1", text)
    return _CURRENCY_LAST.sub(lambda match: f" {_CURRENCIES[match[1]]}", text)


def _read(clause: str) -> Iterator[Quantity]:
    bound = _bound(clause)
    if bound == "exactly" and (lexicon.EXAMPLE.search(clause) or lexicon.NEGATION.search(clause)):
        return
    described = bound == "exactly" and is_description(clause)
    observed = is_observation(clause)
    topic = clause
    for marker in (lexicon.AT_MOST, lexicon.AT_LEAST, lexicon.NEGATION):
        topic = marker.sub(" ", topic)
    for match in _NUMBER.finditer(clause):
        number, unit = match.groups()
        if unit and is_unspaced(unit):
            unit = unit[0]
        elif unit in _NOT_UNITS or (unit != "s" and not content_words(unit)):
            unit = ""
        if bound == "exactly" and _is_label(clause[: match.start()], unit):
            continue
        dimension, factor = _SCALES.get(stem(unit), (stem(unit), 1))
        subject = frozenset(term for term in terms(topic) - terms(unit) if not term[0].isdigit())
        wording = f"{number} {unit}".strip() if unit.isascii() or not is_unspaced(unit) else number
        yield Quantity(wording, _value(number) * factor, dimension, bound, subject, described, observed)


def _bound(clause: str) -> Bound:
    negated = bool(lexicon.NEGATION.search(clause)) or "不" in clause
    if lexicon.AT_LEAST.search(clause):
        return "at most" if negated else "at least"
    if lexicon.AT_MOST.search(clause):
        return "at least" if negated else "at most"
    return "exactly"


def _is_label(before: str, unit: str) -> bool:
    """A bare number straight after a noun names a thing ("step 2") and measures nothing."""
    previous = before.split()[-1:]
    return bool(previous) and not unit and previous[0] not in {"is", "to", "of", "at", "be", "ist", "est"}


def _value(number: str) -> float:
    digits = number if number.startswith("0") else _THOUSANDS.sub("", number)
    whole, *fractions = re.split("[.,:]", digits)
    return float(f"{whole}.{''.join(fractions)}")
