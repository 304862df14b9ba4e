"""Suggests a check where a correction's words or its edit make one plain."""

import re
from collections.abc import Iterable, Iterator

from rules_app.checks.kinds import Check
from rules_app.checks.matching import in_text
from rules_app.language import particulars

_LIMIT = re.compile(r"(\d[\d,]{0,6})[ -]?(char(?:acter)?|word|bullet|item|section)s?\b", re.IGNORECASE)
_UNITS = {
    "char": "chars",
    "character": "chars",
    "word": "words",
    "bullet": "items",
    "item": "items",
    "section": "sections",
}
_AT_LEAST = re.compile(r"at least|minimum|or (?:more|longer)|(?:fewer|less|shorter) than|\b(?:under|below)\b")
_ABOVE = re.compile(r"(?:more|longer) than|\b(?:over|above|exceeds?)\b")
_AGAINST = re.compile(
    r"\b(?:no|not|never|stop|drop(?! an?\b)|remove|avoid|without|omit|skip|forget"
    r"|leave(?=.*\b(?:out|off)\b))\b"
    r"|n['’]t\b"
)
# These make a clause a report of what happened, or a matter of degree, and not a ban.
_NO_BAN = re.compile(
    r"\b(?:is|are|was|were|has|had|did)(?:n['’]t| not?)\b|\b(?:enough|many|more|only|unless|if)\b"
)
_REPORTED = re.compile(r"\b(?:it|this|that)(?: \w+)? (?:is|was|has|had|ran to)(?: only| just)? $")
_CLAUSE = re.compile(r"""(?:["“][^"”]{0,200}["”]|\d[,.]\d|[^.;,:!?\n])+""")
_QUOTED = r"[\"“](.{1,200}?)[\"”]"
_MARKS = {
    r"\bhashtag": r"#\w+",
    "emoji": r"\p{Extended_Pictographic}[\p{Extended_Pictographic}\p{Emoji_Modifier}\u200d\ufe0f]*",
    "exclamation": "!+",
    r"\blinks?\b|\burls?\b": r"https?://\S+",
}
_SHORT = 60


def suggest(
    note: str, original: str = "", corrected: str = "", own: Iterable[str] = (), known: Iterable[str] = ()
) -> Check | None:
    """With an edit, only a check that the original breaks and the corrected text passes.

    None quotes a particular of the corrected run, whose texts are `own`. `known` is its agent's instructions.
    """
    edited = original != corrected
    for check in (
        *_from_note(note),
        *(_from_edit(note, original.strip(), corrected.strip()) if edited else ()),
    ):
        fits = not edited or (in_text(check, original) and not in_text(check, corrected))
        if fits and not _quotes_its_task(check, note, own, known):
            return check
    return None


def _quotes_its_task(check: Check, note: str, own: Iterable[str], known: Iterable[str]) -> bool:
    """A mark counts too, since no output starts with “Dear [name]”."""
    if check.kind not in ("forbid_words", "starts_with", "ends_with"):
        return False
    quoted = check.value if isinstance(check.value, str) else " ".join(check.value)
    found = particulars.in_draft(quoted, own, known, typed=[quoted], meant=[note])
    return bool(found or particulars.MARK.search(quoted))


def _from_note(note: str) -> Iterator[Check]:
    clauses = _CLAUSE.findall(note)
    yield from filter(None, map(_limit, clauses))
    for clause in clauses:
        words = re.sub(_QUOTED, "", clause).lower()
        against = len(_AGAINST.findall(words))
        for verbs, kind in ((r"end|sign|close|finish", "ends_with"), (r"start|begin|open", "starts_with")):
            found = re.search(rf"\b(?:{verbs})\b[^\"“]{{0,40}}{_QUOTED}", clause, re.IGNORECASE)
            if found and found[1].strip() and against in (0, 2):
                yield Check(kind, found[1].strip())
        # Two negations make a demand: "never leave out the hashtags".
        if against == 1 and not _NO_BAN.search(words) and (ban := _AGAINST.search(clause.lower())):
            yield from _banned(clause[ban.end() :])


def _limit(clause: str) -> Check | None:
    clause = clause.lower()
    limit = _LIMIT.search(clause)
    if not limit or _REPORTED.search(clause[: limit.start()]):
        return None
    unit, count = _UNITS[limit[2]], int(limit[1].replace(",", ""))
    if "exactly" in clause:
        return Check(unit, count) if unit in ("items", "sections") else None
    negated = bool(_AGAINST.search(clause))
    if _ABOVE.search(clause) and not negated:
        # "Over 280 characters" may be the complaint or the demand.
        return None
    lower = _AT_LEAST.search(clause)
    at_least = lower and (negated or lower[0].startswith(("at least", "minimum", "or ")))
    return Check(("min_" if at_least else "max_") + unit, count)


def _banned(rest: str) -> Iterator[Check]:
    """From what follows the one negation in a clause."""
    if (quoted := re.match(rf"[^\"“]{{0,30}}{_QUOTED}", rest)) and quoted[1].strip():
        yield Check("forbid_words", [quoted[1].strip()[:100]])
    for name, expression in _MARKS.items():
        if re.match(rf"(?: \w+){{0,3}} (?:{name})", rest, re.IGNORECASE):
            yield _without(expression)


def _from_edit(note: str, original: str, corrected: str) -> Iterator[Check]:
    # In a rewrite, a mark that the note does not name may have gone by accident.
    only_cut = set(re.findall(r"\w+", corrected.lower())) <= set(re.findall(r"\w+", original.lower()))
    for name, expression in _MARKS.items():
        if only_cut or re.search(name, note, re.IGNORECASE):
            yield _without(expression)
    first, last = corrected.partition("\n")[0].strip(), corrected.rpartition("\n")[2].strip()
    ending = (
        corrected.removeprefix(original).strip()
        if corrected.startswith(original)
        else last * ("\n" in corrected)
    )
    opening = (
        corrected.removesuffix(original).strip()
        if corrected.endswith(original)
        else first * corrected.startswith(first + "\n\n" + original[:20])
    )
    for kind, added in (("ends_with", ending), ("starts_with", opening)):
        # A reworded sentence belongs to its task; a sign-off is short and shares nothing with the original.
        if 1 < len(added) <= _SHORT and added[:8] not in original:
            yield Check(kind, added)


def _without(expression: str) -> Check:
    return Check("forbid_regex", expression, replacement="." if expression == _MARKS["exclamation"] else "")
