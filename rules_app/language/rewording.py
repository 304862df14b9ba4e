"""Word a draft rule without the particulars of the task that it came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

import regex

from rules_app.language import particulars
from rules_app.language.common_words import GRAMMAR
from rules_app.language.drafts import instruction_in
from rules_app.language.particulars import DETAIL, MARK, Particular
from rules_app.language.words import may_be_english, words
from thrice.core import diffs
from thrice.core.text import shorten

_LONGEST_QUOTE = 200
_READ_WHOLE = 10_000
_AROUND = 500
_QUOTED = regex.compile(r"""“[^”]*”|"[^"]*"|(?<!\w)['‘][^'‘’]*['’](?!\w)|`[^`]*`""")
# What a sentence calls a particular that it may not quote.
_CALLED = {
    "email": "email address",
    "phone": "phone number",
    "card": "card number",
    "iban": "IBAN",
    "id": "ID",
    "last digits": "card’s last digits",
}
_CUSTOMERS = ("name", "address", "postcode", "email", "phone", "card", "iban")
# "Refund at most the amount" would be no rule, so these leave a gap.
_NO_NOUN = ("amount", "number", "date", "time", "place", DETAIL)
_LABELS = (
    "order|booking|reservation|invoice|ticket|case|flight|account|card|certificate|user|customer|passenger"
    "|client|patient|guest|id|number|code|reference|iban|e-?mail|address|phone|postcode|zip|link|name"
)
_IN_A_SENTENCE = regex.compile(
    r"(?i)(?P<article>\b(?:the|an?|their|his|her|this|that|your)\s|(?<=['’]s ))?"
    rf"(?P<label>(?:\b(?:{_LABELS}|gift|credit|payment|tracking) )*\b(?:{_LABELS}):? )?"
    rf"(?:\b(?:mrs?|ms|miss|dr)\.? )?(?P<bracket>\()?#?{MARK.pattern}(?(bracket)\))"
)
_OF_SOMEBODY = regex.compile(
    r"(?i)\bthe (?:user|customer|client|patient|passenger|recipient)(?:[ _-]?(?:id|name) “| “[^”]*\d)"
)


def without(text: str, found: list[Particular]) -> str:
    """An instruction says "the customer" for a name. Any other text gets marks, so that it stays no rule."""
    if not found:
        return text
    marked = particulars.marked(text, found)
    if not (instruction_in(text) and may_be_english(text)):
        return marked
    if len(quoted := _QUOTED.findall(marked)) == 1 and _is_bare(quoted[0]):
        marked = marked.replace(quoted[0], _listed(quoted[0]))
    quotes = [quote.span() for quote in _QUOTED.finditer(marked)]
    # A lone word with a capital may be a place or a product.
    anybody = any(each.mark == "name" and not each.sure for each in found)

    def worded(match: regex.Match[str]) -> str:
        mark = MARK.findall(match[0])[0]
        if mark in _NO_NOUN or any(start < match.end() < end for start, end in quotes):
            return match[0]
        if not match["label"] and mark == "name" and (anybody or marked.endswith(" as ", 0, match.start())):
            return match[0]
        noun = (match["label"] or "").rstrip(": ") or ("customer" if mark == "name" else _noun(mark))
        if match["bracket"] and not match["label"]:
            return ""
        if not match.start():
            return f"The {noun[0].lower()}{noun[1:]}"
        return f"{'the ' if match['article'] is None else match['article']}{noun}"

    return regex.sub(r" +(?=[ .,;])", "", _IN_A_SENTENCE.sub(worded, marked))


def has_gaps(text: str) -> bool:
    """Whether a particular was taken out and left a gap. “Dear [name]” shows a form, and has none."""
    bare = f"[{DETAIL}]" in text or any(map(_is_bare, _QUOTED.findall(text)))
    return bare or bool(MARK.search(_QUOTED.sub("", text)))


def singles_somebody_out(proposal: str) -> bool:
    """Whether a proposal from outcomes is about a tag such as `customer:maria-gonzalez`."""
    tags = [quote[1:-1] for quote in _QUOTED.findall(proposal)]
    spelled_out = "\n".join([*tags, *(regex.sub(r"[_.-]", " ", tag) for tag in tags)])
    personal = any(each.sure and each.kind not in ("id", "url") for each in particulars.find(spelled_out))
    return personal or bool(_OF_SOMEBODY.search(proposal))


def describe_edit(original: str, corrected: str, own: Iterable[str] = (), known: Iterable[str] = ()) -> str:
    """What an edit did, as an instruction. `own` and `known` are as in `particulars`, and are read twice."""
    changes = _opening(original, corrected)
    original, corrected = (
        "".join(change.text for change in changes if change.kind != other) for other in ("added", "removed")
    )
    before = particulars.in_edit(original, own, known, by_hand=False)
    after = particulars.in_edit(corrected, own, known, by_hand=True)
    (removed, old), (added, new) = _changed(changes, "removed", before), _changed(changes, "added", after)
    if _only_marks(removed) and _only_marks(particulars.marked(added, particulars.find(added))):
        # One value for another is no lesson. Quoted whole, it groups with no other edit, and drafts nothing.
        removed, added = (shorten(", ".join(values), _LONGEST_QUOTE) for values in (old, new or [added]))
    # "Your order" for "Maria, order 123" only mends the sentence that the particulars have left.
    if _only_marks(removed) and _is_filler(added) and not MARK.search(added):
        added = ""
    elif _only_marks(added) and _is_filler(removed) and not MARK.search(removed):
        removed = ""
    if removed and added:
        return f"Write “{added}” instead of “{removed}”."
    verb, changed = ("Leave out", removed) if removed else ("Include", added)
    if _only_marks(changed):
        return f"{verb} {_listed(changed)}."
    return f"{verb} “{changed}”." if changed else ""


def only_leaves_out(described: str) -> bool:
    """Whether `describe_edit` found that an edit only removed particulars, and so quoted none of it."""
    return described.startswith("Leave out the ")


def _opening(original: str, corrected: str) -> list[diffs.Change]:
    """The changes. Of a long text only the first, with the words around them, since no more is quoted."""
    changes = diffs.compare(original, corrected)
    if max(len(original), len(corrected)) <= _READ_WHOLE:
        return changes
    opening, left = [], dict.fromkeys(("same", "removed", "added"), _READ_WHOLE // 2)
    for kind, text in changes:
        if kind == "same" and len(text) > 2 * _AROUND:
            text = f"{_start_of(text, _AROUND)}\n{_start_of(text[::-1], _AROUND)[::-1]}"
        elif kind != "same":
            text = _start_of(text, max(left[kind], _AROUND))
        opening.append(diffs.Change(kind, text))
        left[kind] -= len(text)
        if kind == "same" and min(left.values()) <= 0:
            break
    return opening


def _start_of(text: str, most: int) -> str:
    """It ends with a line, or else with a word, so that no particular is cut in two."""
    if len(text) <= most:
        return text
    return text[: text.rfind("\n", most // 2, most) + 1 or text.rfind(" ", 0, most) + 1 or most]


def _changed(changes: list[diffs.Change], kind: str, found: list[Particular]) -> tuple[str, list[str]]:
    """What was removed or added, with a mark for each particular that it holds any part of, and those."""
    pieces, at = [], 0
    touched: list[str] = []
    for change in (change for change in changes if change.kind in (kind, "same")):
        if change.kind == kind:
            first = bisect_right(found, at, key=lambda each: each.end)
            held = found[first : bisect_left(found, at + len(change.text), key=lambda each: each.start)]
            pieces.append(particulars.marked(change.text, list(_within(held, at, change.text))))
            touched += (each.text for each in held)
        at += len(change.text)
    once = {piece.strip(): piece for piece in pieces}.values()
    return shorten(" ".join(once), _LONGEST_QUOTE), list(dict.fromkeys(touched))


def _within(found: list[Particular], at: int, piece: str) -> Iterator[Particular]:
    for each in found:
        start, end = max(each.start - at, 0), min(each.end - at, len(piece))
        if start < end:
            yield Particular(piece[start:end], each.kind, each.mark, start)


def _is_bare(quote: str) -> bool:
    return _only_marks(quote) and not {"dear", "hi", "hello", "thanks"}.intersection(words(quote))


def _only_marks(changed: str) -> bool:
    """Whether it is particulars, with at most the words that introduce them."""
    marks = MARK.findall(changed)
    return bool(marks) and DETAIL not in marks and _is_filler(changed)


def _is_filler(changed: str) -> bool:
    rest = set(words(MARK.sub(" ", changed)))
    plain = all(word in GRAMMAR or regex.fullmatch(f"{_LABELS}|ending", word) for word in rest)
    return plain and rest.isdisjoint({"no", "not", "never"})


def _listed(changed: str) -> str:
    marks = sorted(dict.fromkeys(MARK.findall(changed)), key=lambda mark: mark not in _CUSTOMERS)
    *others, last = (_CALLED.get(mark, mark) for mark in marks)
    whose = "the customer’s" if marks[0] in _CUSTOMERS else "the"
    return f"{whose} {', '.join(others)} and {last}" if others else f"{whose} {last}"


def _noun(mark: str) -> str:
    return ("customer’s " if mark in _CUSTOMERS else "") + _CALLED.get(mark, mark)
