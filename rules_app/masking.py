"""Masks secrets, email addresses and phone numbers in text that other tasks will see. No database here."""

import re

from runs_app.credentials import mask_secrets

# Chinese and Japanese put no space round an address, so their characters end it.
_LETTER = r"[^\W\u3040-\u30ff\u3400-\u9fff]"
_LABEL = rf"(?:{_LETTER}|-){{1,63}}"
_EMAIL = re.compile(rf"{_LETTER}(?:{_LETTER}|[.+'%=&-]){{0,63}}[@＠]{_LABEL}(?:\.{_LABEL}){{1,8}}")
_YEAR = r"(?:19|20)\d\d"
_DATE = rf"(?:{_YEAR}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}|{_YEAR} ?[-–] ?{_YEAR})(?![-/.]?\d)"
_NUMBER = re.compile(
    rf"(?<![A-Za-z\d_#/$€£-])(?<!\d[.,:])(?P<date>{_DATE})"
    r"|(?<![A-Za-z\d_#/$€£-])(?<!\d\.)[+＋(（]{0,2}\d[\d ()（）./\u00a0\u202f\u2010-\u2015－-]{5,80}\d"
    r"(?:x\d{1,5})?(?![A-Za-z\d_]|[.,:]\d\d?(?!\d))"
)
_AMOUNT_OR_ID = re.compile(r"\d+\.\d{1,2}|\d{1,3}(?:\.\d{3})+|\d{16,}")


def mask(text: str) -> str:
    return _NUMBER.sub(_phone, _EMAIL.sub("[email]", mask_secrets(text)))


def _phone(found: re.Match[str]) -> str:
    """Too many digits for one number may be two numbers side by side, so they are masked as well."""
    digits = sum(character.isdigit() for character in found[0])
    return found[0] if found["date"] or digits < 7 or _AMOUNT_OR_ID.fullmatch(found[0]) else "[phone]"
