"""The sections of a long text, such as a playbook: finding them, and ranking them for a query."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from markdown_it import MarkdownIt

from rules_app.language.words import terms
from thrice.core.text import estimate_tokens, shorten

# A longer section is split, so that one huge chapter, or a text with no headings, can still be chosen from.
_MOST_TOKENS = 400
_LONGEST_QUERY = 20_000
_HEADING_WEIGHT = 2
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PARSER = MarkdownIt("commonmark").disable(["inline", "html_block"])


@dataclass(frozen=True)
class Heading:
    # Where its line starts in the text.
    start: int
    level: int
    title: str


@dataclass(frozen=True)
class Section:
    number: int
    # The headings that it is under, outermost first.
    path: tuple[str, ...]
    text: str
    continued: bool = False

    @property
    def title(self) -> str:
        own = " › ".join(shorten(heading, 60) for heading in self.path[-2:]) or "Opening"
        return f"{own} (continued)" if self.continued else own

    @property
    def quoted(self) -> str:
        return f"[Section {self.number}: {self.title}]\n{self.text.strip()}"

    @cached_property
    def weights(self) -> Counter[str]:
        """In how many of its lines each term is, with more for a term of its headings."""
        counts = Counter(term for line in self.text.splitlines() for term in terms(line))
        counts.update(dict.fromkeys(terms(" ".join(self.path)), _HEADING_WEIGHT))
        return counts


def headings(body: str) -> list[Heading]:
    """A `#` in a code block, a quotation or a list starts no section."""
    starts = [line.start() for line in _LINE.finditer(body)]
    tokens = _PARSER.parse(body)
    return [
        Heading(starts[token.map[0]], int(token.tag[1]), " ".join(tokens[at + 1].content.split()))
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]


@lru_cache(maxsize=16)
def split(body: str) -> tuple[Section, ...]:
    """The sections' texts, joined, are the body again. A heading with no text goes with the next section."""
    found = [Heading(0, 0, ""), *headings(body)]
    ends = [heading.start for heading in found[1:]] + [len(body)]
    sections: list[Section] = []
    above: list[Heading] = []
    start = 0
    for heading, end in zip(found, ends, strict=True):
        above = [*(outer for outer in above if 0 < outer.level < heading.level), heading]
        own = body[heading.start : end].strip()
        if end < len(body) and not (own.partition("\n")[2] if heading.level else own):
            continue
        path = tuple(each.title for each in above if each.title)
        for index, part in enumerate(parts(body[start:end])):
            sections.append(Section(len(sections) + 1, path, part, continued=index > 0))
        start = end
    return tuple(sections)


def ranked(sections: Sequence[Section], query: str) -> list[tuple[Section, float]]:
    """Best first by BM25, so that a word found in every section counts for little. Ties keep their order."""
    wanted = {term for piece in parts(query[:_LONGEST_QUERY]) for term in terms(piece)}
    held_by = Counter(term for section in sections for term in wanted & section.weights.keys())
    rarity = {term: math.log(1 + (len(sections) - n + 0.5) / (n + 0.5)) for term, n in held_by.items()}
    usual = sum(section.weights.total() for section in sections) / max(len(sections), 1) or 1

    def score(section: Section) -> float:
        damping = 1.2 * (0.25 + 0.75 * section.weights.total() / usual)
        counts = ((term, section.weights[term]) for term in sorted(rarity.keys() & section.weights.keys()))
        return sum(rarity[term] * count / (count + damping) for term, count in counts)

    return sorted(((section, score(section)) for section in sections), key=lambda pair: -pair[1])


def parts(text: str) -> Iterator[str]:
    """Any text in parts of a section's length at most."""
    part = ""
    for piece in _pieces(text):
        if part and estimate_tokens(part + piece) > _MOST_TOKENS:
            yield part
            part = ""
        part += piece
    if part:
        yield part


def _pieces(text: str, breaks: Sequence[str] = (r"\n\n", r"\n", r"[.!?。] ?", " ")) -> Iterator[str]:
    """Paragraphs; of one that is too long its lines, then its sentences, its words and its characters."""
    if estimate_tokens(text) <= _MOST_TOKENS:
        yield text
    elif breaks:
        for piece in re.findall(f"(?s).*?(?:{breaks[0]}|\\Z)", text):
            yield from _pieces(piece, breaks[1:])
    else:
        yield from (text[at : at + _MOST_TOKENS] for at in range(0, len(text), _MOST_TOKENS))
