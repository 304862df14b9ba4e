"""The date that stamps a rule, as in `[2026-02-10] Sign it.`, in each place where people put it."""

import re

from thrice.core.dates import PATTERN as _DATE

_SAID = r"(?:(?:date|added|learned|logged|since|updated)(?: on)?:? )?"
_LEADING = re.compile(
    rf"(?P<bold>\*\*|__|`)?(?:[\[(【（] ?{_SAID}(?P<within>{_DATE}) ?[\])】）]"
    rf"|(?:date: |session:? )?(?P<bare>{_DATE})(?=[\s:：,*_`]|$))"
    r"(?P<closed>:?(?P=bold))?(?:\s*[:：,|·—–]|\s+-+(?=\s))?\s*",
    re.I,
)
_LEADING_WITH_MORE = re.compile(rf"(?P<opening>(?:\*\*)?[\[(])(?P<within>{_DATE})[ ,|:·—–-]+(?=\w)", re.I)
_AFTER_A_LABEL = re.compile(
    rf"(?P<label>\[[^\]\n]{{1,30}}\]|\*\*[^*\n]{{1,120}}?(?:\*\*)?) [\[(]{_SAID}(?P<within>{_DATE})[\])]",
    re.I,
)
_TRAILING = re.compile(
    rf"(?: [*_]?[\[(（]{_SAID}(?P<within>{_DATE})[\])）][*_]?| [—–-] {_SAID}(?P<bare>{_DATE}))(?P<stop>\.?)$",
    re.I,
)


def take(text: str) -> tuple[str, str]:
    """The date that stamps a text, at its start or the end of its first line, and the text without it."""
    if found := _LEADING.match(text):
        still_open = found["bold"] if found["bold"] and not found["closed"] else ""
        return found["within"] or found["bare"], still_open + text[found.end() :]
    if found := _LEADING_WITH_MORE.match(text):
        return found["within"], found["opening"] + text[found.end() :]
    if found := _AFTER_A_LABEL.match(text):
        return found["within"], found["label"] + text[found.end() :]
    first, gap, rest = text.partition("\n")
    if found := _TRAILING.search(first):
        return found["within"] or found["bare"], first[: found.start()].rstrip() + found["stop"] + gap + rest
    return "", text
