"""What a repair may take out of a text, and how the text closes up afterwards."""

from collections.abc import Iterable, Iterator

import regex

from rules_app.checks import marks, markup
from rules_app.checks.marks import Cut
from rules_app.checks.markup import UNSPACED, Span, Spans
from rules_app.checks.phrases import searchable
from thrice.core import regexes

_WORD = rf"[^\W{UNSPACED}]++"
# Numbers, paths, file names, handles, and emoji that are made of several.
_UNIT = regex.compile(
    rf"(?<!\w)[#@/]?{_WORD}(?:(?:[./\\=]|(?<=\d)[,:](?=\d)){_WORD})*+|\X(?<=\u200d.\ufe0f?)"
)
_COMPOUND = regex.compile(rf"(?<!\w){_WORD}(?:[-‐‑'’]{_WORD})++")
_SPACE = " \t\u00a0\u202f"
_CLOSING_QUOTE = regex.compile(r'"(?!\w)')
_COMMA = regex.compile(r"[,;]++")
_PUNCTUATION = regex.compile(r"[,;.!]++(?=\s|$)")
_BRACKETS = ("()", "“”", "（）", "「」")


def of_phrases(phrases: list[str], text: str, replacement: str) -> Iterator[Cut]:
    """Never in code, and never a piece of an address or a number. A piece of a compound can be replaced."""
    find, code = searchable(text).phrase, Spans(markup.code(text))
    units = [*_UNIT.finditer(text), *(() if replacement else _COMPOUND.finditer(text))]
    # An underscore at the edge of a word is emphasis, or else the phrase would not have been found.
    whole = Spans([*markup.addresses(text), *(_without_underscores(unit) for unit in units)])
    for phrase in phrases:
        for start, end in find(phrase):
            yield Cut(start, end, None if code.hold(start) or whole.split_by(start, end) else replacement)


def _without_underscores(unit: regex.Match[str]) -> Span:
    return unit.end() - len(unit[0].lstrip("_")), unit.start() + len(unit[0].rstrip("_"))


def of_marks(names: list[str], text: str, replacement: str) -> Iterator[Cut]:
    for name in names:
        for cut in marks.FINDERS[name](text):
            yield cut._replace(put=replacement) if replacement and cut.put is not None else cut


def of_expression(expression: str, text: str, replacement: str) -> Iterator[Cut]:
    """Every match, wherever it is, but of an expression that stands for a mark only the true marks."""
    if name := marks.LOOSE.get(expression):
        matched = Spans(regexes.spans(expression, text))
        # A full stop is what an exclamation mark becomes anyway, where one belongs.
        cuts = of_marks([name], text, "" if (expression, replacement) == ("!+", ".") else replacement)
        if name == "hashtags":
            cuts = (cut._replace(put=replacement) for cut in cuts)
        return (cut for cut in cuts if any(map(matched.hold, range(cut.start, cut.end))))
    return (Cut(*span, replacement) for span in searchable(text).matches(expression))


def apply(text: str, cuts: Iterable[Cut]) -> str:
    """Makes the safe cuts. Only the spaces, brackets and commas that a removal leaves over are tidied."""
    pairs = markup.emphasis(text)
    openers = {opener[1]: (opener, closer) for opener, closer in pairs}
    closers = {closer[0]: (opener, closer) for opener, closer in pairs}
    done, at = "", 0
    for cut in _joined(text, cuts):
        if cut.start >= at and (widened := _with_emphasis(text, cut, openers, closers)):
            start, end, put = widened
            done += text[at:start]
            if put:
                done, at = done + put, end
            else:
                done, at = _closed_up(done, text, end, opens=start in openers, closes=end in closers)
    return done + text[at:]


def _joined(text: str, cuts: Iterable[Cut]) -> list[Cut]:
    """In order, the longer of two that overlap, and removals side by side as one."""
    joined: list[Cut] = []
    for cut in sorted((cut for cut in cuts if cut.put is not None), key=lambda cut: (cut.start, -cut.end)):
        last = joined[-1] if joined else None
        if last and not (last.put or cut.put or text[last.end : cut.start].strip(_SPACE)):
            joined[-1] = last._replace(end=max(last.end, cut.end))
        elif not last or cut.start >= last.end:
            joined.append(cut)
    return joined


def _with_emphasis(
    text: str, cut: Cut, openers: dict[int, tuple[Span, Span]], closers: dict[int, tuple[Span, Span]]
) -> Cut | None:
    """Takes along the emphasis that it would leave empty or unpaired. None if that cannot be done."""
    start, end, put = cut
    inside = (edges.get(at) for at in range(start + 1, end) for edges in (openers, closers))
    for opener, closer in filter(None, inside):
        if opener[1] < start or closer[0] > end:
            return None
        start, end = min(start, opener[0]), max(end, closer[1])
    while not put and start in openers and openers[start] == closers.get(end):
        start, end = openers[start][0][0], closers[end][1][1]
    while not put and text[start - 1 : start] + text[end : end + 1] in _BRACKETS:
        start, end = start - 1, end + 1
    empties_a_cell = regex.compile(r"\| *+\Z").search(text, max(0, start - 40), start) and regex.match(
        r" *\|", text[end : end + 40]
    )
    return None if empties_a_cell and not put else Cut(start, end, put)


def _closed_up(done: str, text: str, at: int, *, opens: bool, closes: bool) -> tuple[str, int]:
    """The text before a removal, and where it goes on after it. Indentation stays as it was."""
    before = done.rstrip(_SPACE)
    starts_line = not before or before.endswith("\n")
    following = regex.compile(rf"([{_SPACE}]*)(\r?\n|$|.)", regex.DOTALL).match(text, at)
    assert following
    space, first = following[1], following[2]
    if not first.strip():
        if not starts_line:
            return before, at
        blank = regex.compile(r"\r?\n").match(text, following.end())
        doubled = blank if not before or before.endswith(("\n\n", "\n\r\n")) else None
        return before, (doubled or following).end()
    left_over = (_COMMA if not starts_line and before[-1] in ",;(" else _PUNCTUATION).match(text, at)
    if left_over and (starts_line or before[-1] in ",;(.!?"):
        return _closed_up(done, text, left_over.end(), opens=opens, closes=False)
    if starts_line or opens or (before == done and before[-1] in "([“"):
        return done, at + len(space)
    if not space and (closes or first in ".,;:!?)]”。、，" or _CLOSING_QUOTE.match(text, at)):
        return before.removesuffix(",") if first in ".!?)" else before, at
    return done, at + len(space) * (before != done)
