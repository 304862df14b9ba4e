"""Finds the parts of a text that are more than prose: code, addresses and Markdown's emphasis."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache

import regex
from markdown_it import MarkdownIt

Span = tuple[int, int]

# Chinese and Japanese, in which a word may start or end anywhere.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_BLOCKS = MarkdownIt().disable("inline")
_MAY_HOLD_A_BLOCK = regex.compile(r"```|~~~|^[ >]*(?: {4}|\t)", regex.MULTILINE)
_INLINE_CODE = regex.compile(r"(?<![`\\])(`{1,3})(?!`)(?:[^`\n]|(?!\1(?!`))`++)++\1(?!`)")
_IN_URL = rf"[^\s<>\"`|\\()\[\]“”«»\u3000-\u303f\uff00-\uffef\p{{Emoji_Presentation}}{UNSPACED}]"
# The punctuation after an address belongs to its sentence.
_REST = rf"(?:{_IN_URL}|\({_IN_URL}*+\)|(?<=[/=#])[{UNSPACED}]++)+(?<![.,;:!?'’*_~…])"
_START = rf"(?<![^\W_{UNSPACED}]|[@./-])"
URL = rf"{_START}(?i:(?:https?|ftp)://|www\.){_REST}"
_ADDRESS = regex.compile(
    rf"{URL}|{_START}(?:[a-z\d-]++\.){{1,5}}[a-z]{{2,}}+/{_REST}"
    r"|(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+|(?<=\]\()[^\s()]++(?=[ )])"
    r"|</?[A-Za-z][\w-]*+(?:\s++[\w:-]++=(?:\"[^\"<>]*+\"|'[^'<>]*+'))*+\s*+/?>"
)
_MAY_HOLD_AN_ADDRESS = regex.compile(r"[/@<]|\]\(|(?i:www\.)")
_DELIMITER = regex.compile(r"(?<!\\)(?:\*++|_++|~~)|\n\s*\n")
_IN_WORD = regex.compile(rf"[^\W_{UNSPACED}]")


class Spans:
    """Stretches of a text, joined where they overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans: list[Span] = []
        for start, end in sorted(spans):
            if self.spans and start < self.spans[-1][1]:
                self.spans[-1] = self.spans[-1][0], max(end, self.spans[-1][1])
            else:
                self.spans.append((start, end))

    def hold(self, at: int) -> bool:
        """Whether the character at that index is in one."""
        index = bisect_right(self.spans, at, key=lambda span: span[0])
        return bool(index) and at < self.spans[index - 1][1]

    def split_by(self, start: int, end: int) -> bool:
        """Whether taking that stretch out would leave a piece of one behind."""
        return any(
            (index := bisect_right(self.spans, edge - 1, key=lambda span: span[0]))
            and edge < self.spans[index - 1][1]
            for edge in (start, end)
        )


# Every step of a repair asks again, and parsing is slow.
@lru_cache(maxsize=2)
def code(text: str) -> tuple[Span, ...]:
    """Fenced and indented blocks, and what stands between backticks."""
    found = [inline.span() for inline in _INLINE_CODE.finditer(text)]
    if _MAY_HOLD_A_BLOCK.search(text):
        lines = [0, *(end.end() for end in regex.finditer(r"\r\n?|\n", text)), len(text)]
        blocks = (token.map for token in _BLOCKS.parse(text) if token.type in ("fence", "code_block"))
        found += [(lines[first], lines[last]) for first, last in filter(None, blocks)]
    return tuple(found)


def addresses(text: str) -> list[Span]:
    """Web and mail addresses, the targets of links, and HTML tags."""
    return [found.span() for found in _ADDRESS.finditer(text)] if _MAY_HOLD_AN_ADDRESS.search(text) else []


def emphasis(text: str) -> list[tuple[Span, Span]]:
    """Each opening run of `*`, `_` or `~~` with its closing one. An underscore inside a word is neither."""
    runs = list(_DELIMITER.finditer(text))
    literal = Spans([*code(text), *addresses(text)] if any(run[0].strip() for run in runs) else [])
    pairs: list[tuple[Span, Span]] = []
    waiting: dict[str, list[Span]] = {}
    for run in runs:
        (start, end), mark = run.span(), run[0][0]
        before, after = text[start - 1 : start], text[end : end + 1]
        if mark == "\n":
            waiting.clear()
        elif not (literal.hold(start) or (before.isdigit() and after.isdigit())):
            opened = waiting.setdefault(mark, [])
            while opened and start < end and before.strip() and not (mark == "_" and _IN_WORD.match(after)):
                first, last = opened.pop()
                width = min(last - first, end - start)
                pairs.append(((last - width, last), (start, start + width)))
                opened += [(first, last - width)] * (last - width > first)
                start += width
            if start < end and after.strip() and not (mark == "_" and _IN_WORD.match(before)):
                opened.append((start, end))
    return pairs
