"""Tell an order that holds for every task from one that names a step, an id or a pasted error."""

import re

_EXAMPLES = re.compile(r"\b(?:e\.g\.|like|such as|for example|as in|format|form)\b.*|e\.g\..*", re.IGNORECASE)
_NUMBERED = re.compile(
    r"\b(?:steps?|turn|line|row|index|attempt|trial|task|run|order|ticket|booking|reservation|invoice|flight"
    r"|schritt|étape|paso)[ -](?:no\. ?|number |id )?#?\d+\b(?![ -](?:[a-z]+s|or|per)\b|%)"
    r"|#[A-Z]?\d{3,}\b(?<!#\d{6})|(?:ステップ|步骤|مرحله) ?\d|第 ?\d+ ?步"
    r"|\b(?:this|that) (?:time|case|task|run|customer|user|order|ticket|booking|reservation|flight|one)\b"
    r"|\b(?:answer|total|result|count|amount|price|sum) (?:should|must) be \W?\d[\d.,]*\W*$",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(
    r"(?<![\w#-])(?:(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6,}|[a-z_]+_\d{4,}|(?=[a-f]*\d)(?=\d*[a-f])[a-f\d]{8,}"
    r"|[A-Z]{2,}-\d{3,}|\d{8,})\b"
)
_STANDARD = re.compile(r"(?:SHA|ISO|RFC|AES|RSA|UTF|PEP|BASE|HTTP|ES|WCAG|IEEE|ED|ARM|FLOAT|INT|WGS|CVE)-?\d")
# As in "desk 1" or "$40", unlike the limit in "under 280 characters".
_ONE_THING = re.compile(r"\b[a-z]{3,} \d+\b(?![ -](?:[a-z]+s\b|am\b|pm\b|hour)|[%:])|[$€£]\d")
# Words that point at something which only the writer can see.
_POINTING = re.compile(
    r"^(?:please |always |never |do not |don['’]t )?\w+ (?:with |to |for |on )?"
    r"(?:the \w+ ones?\b(?!-| (?:that|which|who)\b)|the other\b|(?:this|these|those)\b(?!.*:))"
    r"|^(?!.*\b(?:we|always|never)\b)(?:here\b|[^,;]*\bhere(?: instead)?(?:,? please)?(?:\W*$|[,;]))",
    re.IGNORECASE,
)
_ERROR = re.compile(
    r"^\W*(?:error|exception|fatal|traceback|warning|panic|invalid \w+|fehler|erreur)\b(?: code)?\s*[:(\[\d]"
    r"|^\W*[\w.]*[a-z](?-i:Error|Exception|Violation)\b|^\W*(?:http )?[45]\d\d\b|^\W*\w+=\S+$"
    r"|\b(?:error|status) code:? \d+",
    re.IGNORECASE,
)
# What an error message tells its own reader to do.
_ERROR_ADVICE = re.compile(
    r"\bplease\b.*\b(?:try again|retry|contact (?:us|support|your)|our documentation|log ?in|sign in"
    r"|enable (?:javascript|cookies))\b|^try again\b|\byou are (?:not a (?:ro)?bot|(?:a )?human)\b",
    re.IGNORECASE,
)


def names_one_task(text: str) -> bool:
    """Whether it names a step or an id, other than as an example of a format."""
    text = _EXAMPLES.sub("", text)
    identifiers = (found for found in _IDENTIFIER.findall(text) if not _STANDARD.match(found))
    return bool(_NUMBERED.search(text) or any(identifiers))


def names_one_thing(text: str) -> bool:
    """A stricter test for hindsight, which is usually about the things of its own task."""
    return bool(_ONE_THING.search(text))


def points_at_something(order: str) -> bool:
    """As "Use the blue one" and "Add a comma here" do."""
    return bool(_POINTING.search(order))


def is_pasted_error(sentence: str) -> bool:
    return bool(_ERROR.search(sentence))


def is_an_errors_advice(sentence: str) -> bool:
    return bool(_ERROR_ADVICE.search(sentence))
