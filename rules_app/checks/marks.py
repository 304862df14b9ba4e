"""Finds hashtags, emoji, exclamation marks and links, and says how each can be taken out of a text.

A regular expression alone cannot tell them from order numbers, symbols, operators and code.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

from rules_app.checks import markup
from rules_app.checks.markup import UNSPACED, Spans


class Cut(NamedTuple):
    """Something forbidden in a text."""

    start: int
    end: int
    # What a repair leaves in its place. None if no repair is safe.
    put: str | None = ""


_SPACED_LETTER = rf"[^\W_{UNSPACED}]"
_TAGS = regex.compile(rf"(?<!{_SPACED_LETTER}|[&/#\\=$]|\w_)(?:[#＃][^\W_\ufe0f\u20e3]\w*(?<!_))++")
# Numbers, colours, commit hashes and references such as #W2378156 or #ORD-12.
_NO_TAG = regex.compile(
    r"(?:\d++\p{L}{0,2}\d*+|(?i:([a-f])\1\1|(?:([a-f])\2){3}|(?=[a-f]*\d)(?:[a-f\d]{6,}|(?!.2\D)[a-f\d]{3}))"
    r"|(?!\p{Lu}{2,}20\d\d\b)(?=\p{Lu}*\d)[\p{Lu}\d]{5,}|\p{Lu}+-\d+)(?![^\W_])"
    r"|(?<=\b(?i:order|ticket|booking|reservation|confirmation|invoice|case|ref|reference|flight|account)"
    r"(?i: (?:number|code|id))?(?: is|:)? #)(?:\p{Lu}++\b|[\p{L}-]*+\d)"
    r"|(?<=(?m:^)#)(?:include *[<\"]|(?:define|ifn?def|undef) [A-Z_]|pragma |endif\b)"
)
# No sentence ends here, so a tag that follows is its last word.
_UNFINISHED = regex.compile(r"(?:\b(?:a|the|is|are|in|on|at|to|of|for|with|from|about|and|or)|[:>→]) +\Z")
# Symbols that are pictures only when a variation selector asks for it, and those that never are.
_TEXT_SYMBOLS = "♀♂♟♠♣♥♦✔✖☑➡"
_EMOJI = regex.compile(
    r"(?V1)(?P<key>[#*0-9])\ufe0f?\u20e3|\p{Regional_Indicator}{1,2}"
    rf"|(?:\p{{Emoji_Presentation}}(?!\ufe0e)|[\p{{Extended_Pictographic}}--[©®™]](?=\ufe0f)"
    rf"|[[\p{{Emoji}}&&[\u2600-\u27bf\U0001f300-\U0001faff]]--[{_TEXT_SYMBOLS}]](?!\ufe0e))"
    r"(?:[\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]|\u200d\p{Extended_Pictographic})*+"
)
_CLOSERS = r"[\"'’”»)\]*_~]*+"
_EXCLAMATION = regex.compile(
    # French sets a space before it, and so does a shell, but there no sentence ends.
    rf"(?:(?<=[^\s!‼(\[{{<=&|$#\"'\\/])|(?<=[\w)][\"'])|(?<=\w)\p{{Zs}}(?=!++(?:\s*+$|\s++[^\p{{Ll}}\d\[$(-])))"
    rf"(?:!|‼(?!\ufe0f))++(?=[?.]*+{_CLOSERS}(?:[\s,:}}]|$|\\n|</|\p{{Extended_Pictographic}}|[{UNSPACED}]))"
    r"|！++|¡++",
    regex.MULTILINE,
)
_FACTORIAL = regex.compile(r"(?<=\d|\b[a-z]|\))!(?:\)? *[=*×/+^] *[\d(a-z]|\) *=| (?:is|equals|ways)\b)")
# An editor's ":q!", a commit's "feat!:", and a method in mid-sentence, as in "call user.save! first".
_COMMAND = regex.compile(r"(?<=(?<!\S):[a-z]{1,3})!|(?<=[a-z)])!:|(?<=[a-z][._][a-z]+)! [a-z]")
_LINK = regex.compile(
    rf"(?P<image>!)?\[(?P<label>[^\[\]\n]*+)\]\((?:{markup.URL}|[/#][^\s()]*+)(?: \"[^\"\n]*\")?\)"
    rf"|<a\s[^<>]*+>(?P<label>[^<>]*+)</a>|<{markup.URL}>|{markup.URL}"
)


def _found(pattern: "regex.Pattern[str]", text: str) -> list[tuple[regex.Match[str], bool]]:
    """Each match, and whether it is in code or an address. Those are slow to find, so only if need be."""
    matches = list(pattern.finditer(text))
    literal = Spans([*markup.code(text), *markup.addresses(text)] if matches else [])
    return [(found, literal.hold(found.start())) for found in matches]


def _hashtags(text: str) -> Iterator[Cut]:
    """One that is a word of its sentence only loses its sign."""
    tags = [
        tag for tag, literal in _found(_TAGS, text) if not (literal or _NO_TAG.match(text, tag.start() + 1))
    ]
    run: list[regex.Match[str]] = []
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        run.append(tag)
        if following and not text[tag.end() : following.start()].strip(" \t"):
            continue
        apart = _stands_apart(text, run[0].start(), tag.end(), several=len(run) > 1)
        yield from (Cut(*each.span(), "" if apart else regex.sub("[#＃]", " ", each[0])[1:]) for each in run)
        run = []


def _stands_apart(text: str, start: int, end: int, *, several: bool) -> bool:
    before, after = text[max(0, start - 40) : start], text[end : end + 40]
    after_a_sentence = regex.search(r"(?:^|[\n.!?。！？\p{Extended_Pictographic}\ufe0f])[ \t*_]*\Z", before)
    ends_the_line = regex.match(
        r"[ \t*_\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f]*(?:$|[\r\n\"])", after
    )
    if not several and _UNFINISHED.search(before):
        return False
    return bool(ends_the_line or (after_a_sentence and (several or regex.match(r" +\p{Lu}", after))))


def _emoji(text: str) -> Iterator[Cut]:
    """A keycap leaves its digit."""
    for found, literal in _found(_EMOJI, text):
        start, end = found.span()
        parts_words = regex.fullmatch(
            rf"(?:{_SPACED_LETTER}|[.,!?]){_SPACED_LETTER}", text[start - 1 : start] + text[end : end + 1]
        )
        put = found["key"] or ""
        yield Cut(start, end, None if literal else put or " " * bool(parts_words))


def _exclamation_marks(text: str) -> Iterator[Cut]:
    """Each becomes a full stop, unless its sentence already has an end, or goes on as after "Yahoo!"."""
    for found, literal in _found(_EXCLAMATION, text):
        start, end = found.span()
        if literal or _FACTORIAL.match(text, start) or _COMMAND.match(text, start):
            continue
        before, after = text[max(0, start - 40) : start], text[end : end + 10]
        put: str | None = "。" if regex.search(rf"[{UNSPACED}]\Z", before) else "."
        if "¡" in found[0] or regex.search(r"[.?…。？]\Z", before) or regex.match("[.?？、，]", after):
            put = ""
        elif regex.match(rf"{_CLOSERS}(?:,(?! ?[\"\n])| \p{{Ll}})", after) and (
            after[0] != " " or regex.search(r"\p{Lu}\w*\Z", before)
        ):
            put = None
        yield Cut(start, end, put)


def _links(text: str) -> Iterator[Cut]:
    """A link leaves its label, if that is not the address again."""
    code, tags = Spans(markup.code(text)), Spans(markup.addresses(text))
    for found in _LINK.finditer(text):
        label = "" if regex.search(markup.URL, found["label"] or "") else found["label"] or ""
        start, end = found.span()
        defined = text.endswith("]: ", 0, start)
        unsafe = code.hold(start) or tags.split_by(start, end) or found["image"] or defined
        yield Cut(start, end, None if unsafe else label)


FINDERS: dict[str, Callable[[str], Iterator[Cut]]] = {
    "hashtags": _hashtags,
    "emoji": _emoji,
    "exclamation_marks": _exclamation_marks,
    "links": _links,
}
# Expressions that stand for a mark, although they also match "#4417", "©", "!=" or a closing bracket.
LOOSE = {
    r"#\w+": "hashtags",
    r"\p{Extended_Pictographic}[\p{Extended_Pictographic}\p{Emoji_Modifier}\u200d\ufe0f]*": "emoji",
    "!+": "exclamation_marks",
    r"https?://\S+": "links",
}
