"""Dates as people write them in files. dateutil reads them; one that could be two days is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

from dateutil import parser

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
ORDERS = (DAY_FIRST, MONTH_FIRST)

# English, German, French, Spanish and Portuguese.
_MONTH_NAMES = """
    jan january januar janv janvier ene enero janeiro
    feb february februar févr février febrero fev fevereiro
    mar march mär mrz märz mars marzo março
    apr april avr avril abr abril
    may mai mayo maio
    jun june juni juin junio junho
    jul july juli juil juillet julio julho
    aug august août ago agosto
    sep sept september septembre septiembre setembro
    oct october okt oktober octobre octubre outubro
    nov november novembre noviembre novembro
    dec december dez dezember déc décembre dic diciembre dezembro
"""


class _Words(parser.parserinfo):
    # The stubs allow a month only three names; dateutil takes any number.
    MONTHS = [tuple(line.split()) for line in _MONTH_NAMES.strip().split("\n")]  # type: ignore[misc]
    # What may stand between the parts of a date.
    JUMP = [*parser.parserinfo.JUMP, "de", "er", *"年月日년월일"]


_PARSER = parser.parser(_Words())
# dateutil makes a date of almost any number, so these patterns decide what it is given.
_MONTH = rf"(?:{'|'.join(_MONTH_NAMES.split())})\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|er|\.)?"
_YEAR_LAST = r"\d{1,2}[-/]\d{1,2}[-/](?:\d{4}|\d\d)|\d{1,2}\. ?\d{1,2}\. ?\d{4}|\d\d\.\d\d\.\d\d"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_CALENDAR = (
    rf"\d{{4}} ?[-‐‑–/.年년] ?\d{{1,2}} ?[-‐‑–/.月월] ?\d{{1,2}}[日일]?|{_YEAR_LAST}|20\d\d[01]\d[0-3]\d"
    rf"|{_DAY}(?: de | of |[ /-])?{_MONTH}(?: de |,? |[/-])?(?:\d{{4}}|\d\d)"
    rf"|{_MONTH}[ -]{_DAY}(?:, ?|[ -])\d{{4}}|\d{{4}}[ -]{_MONTH}[ -]\d{{1,2}}"
)
_TIME = r"(?:T|,? )\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|[+-][01]\d:?[0-5]\d))?"
# For use inside other patterns, with re.IGNORECASE.
PATTERN = rf"{_WEEKDAY}(?:{_CALENDAR})(?:{_TIME})?(?!\d)"
_PARTS = re.compile(rf"(?<!\d){_WEEKDAY}(?P<day>{_CALENDAR})(?P<time>{_TIME})?(?!\d)", re.I)
_SPREADSHEET_EPOCH = date(1899, 12, 30)


class Ambiguous(ValueError):
    """Either the day or the month could come first."""


def first_in(text: str) -> str:
    found = _PARTS.search(text)
    return found[0] if found else ""


def order_shown(texts: Iterable[str]) -> str:
    """The order that a file's dates agree on, as 25/02/2026 shows that the day comes first; or ""."""
    days = (found["day"] for found in map(_PARTS.search, texts) if found)
    pairs = [map(int, re.findall(r"\d+", day)[:2]) for day in days if re.match(_YEAR_LAST, day)]
    shown = {
        DAY_FIRST if first > 12 else MONTH_FIRST for first, second in pairs if (first > 12) != (second > 12)
    }
    return shown.pop() if len(shown) == 1 else ""


def parse_day(text: str, order: str = "") -> date:
    """The first date in the text, or a spreadsheet's day number. Raises `Ambiguous` or `ValueError`."""
    if re.fullmatch(r"[3-6]\d{4}(?:[.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
    if not (found := _PARTS.search(text)):
        raise ValueError(text)
    day = found["day"]
    words = " ".join(re.findall(r"\d+|[^\W\d]+", day))
    if not re.match(_YEAR_LAST, day):
        return _PARSER.parse(words).date()
    # dateutil would take the 32 of 32/01/26 for a year.
    if not 0 < int(words.split()[0]) <= 31:
        raise ValueError(text)
    # No country that writes dots puts the month first.
    order = order or (DAY_FIRST if "." in day else "")
    meanings = {_PARSER.parse(words, dayfirst=each == DAY_FIRST) for each in ORDERS if order in ("", each)}
    if len(meanings) > 1:
        raise Ambiguous(text)
    return meanings.pop().date()


def parse_moment(text: str, order: str = "") -> datetime:
    """A text that is nothing but a date, with or without a time. Raises as `parse_day` does."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if not (found := _PARTS.fullmatch(text)):
        raise ValueError(text)
    return _PARSER.parse(f"{parse_day(text, order)}{found['time'] or ''}")
