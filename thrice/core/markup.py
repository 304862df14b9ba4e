"""Markdown to HTML that is safe to show, whoever wrote the text."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import markdown
import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor

from thrice.core.text import storable

TAGS = {
    *("p", "br", "hr", "blockquote", "pre", "code", "em", "strong", "a", "ul", "ol", "li"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}
_ITEM = re.compile(r"(?:(?P<number>\d{1,9})[.)]|[-*+]) +(?=\S)")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_RULE = re.compile(r"([-*_])(?: *\1){2,} *$")
_LEVEL = " " * 4
# Stands for the depth of a block's first item when the block began with something else.
_NO_ITEM = float("inf")


class _AsPeopleType(Preprocessor):
    """Rewrites lists and fenced code, as people type them, into the layout that Python-Markdown reads.

    It wants four spaces a level and a blank line before a list, and finds fences only at the margin.
    """

    def run(self, lines: list[str]) -> list[str]:
        def keep(code: str) -> str:
            return self.md.htmlStash.store(format_html("<pre><code>{}</code></pre>", code))

        return list(_strict_layout(lines, keep))


class _ImagesAsLinks(Treeprocessor):
    """A remote image would tell its host who read the page, and whatever a model put in the address."""

    def run(self, root: Element) -> None:
        for image in root.iter("img"):
            image.tag, image.text = "a", f"[image: {image.get('alt') or image.get('src')}]"
            image.attrib = {"href": image.get("src", "")}


def render_markdown(text: str) -> SafeString:
    text = storable(text)
    parser = markdown.Markdown(extensions=["tables", "sane_lists"])
    parser.preprocessors.register(_AsPeopleType(parser), "as_people_type", 25)
    # HTML in the text is shown as the characters that were typed.
    parser.preprocessors.deregister("html_block")
    parser.inlinePatterns.deregister("html")
    parser.treeprocessors.register(_ImagesAsLinks(parser), "images_as_links", 5)
    try:
        html = parser.convert(text)
    except RecursionError:
        return format_html("<pre>{}</pre>", text)
    cleaned = nh3.clean(
        html,
        tags=TAGS,
        attributes={"a": {"href", "title"}, "ol": {"start"}},
        url_schemes={"http", "https", "mailto"},
        set_tag_attribute_values={tag: {"dir": "auto"} for tag in ("p", "li", "h1", "h2", "h3")},
    )
    return mark_safe(cleaned)


class _Item(NamedTuple):
    indent: int
    text_indent: int
    numbered: bool


def _strict_layout(lines: Iterable[str], keep_code: Callable[[str], str]) -> Iterator[str]:
    """`keep_code` takes the text of a fenced block and gives the line that stands for it."""
    remaining = iter(lines)
    parents: list[_Item] = []
    after_blank, first_depth = True, _NO_ITEM
    for line in remaining:
        text = line.lstrip(" ")
        indent = len(line) - len(text)
        if not text:
            after_blank, first_depth = True, _NO_ITEM
            yield ""
            continue
        depth = sum(indent >= parent.indent + 2 for parent in parents)
        extra = max(0, indent - (parents[depth - 1].text_indent if depth else 0))
        item = None if _RULE.match(text) else _ITEM.match(text)
        # A wrapped sentence can begin a line with "2024. ".
        if item and not (after_blank or parents) and item["number"] not in (None, "1"):
            item = None
        if extra >= 4 and (after_blank or not parents):
            yield _LEVEL * depth + " " * extra + text
            del parents[depth:]
            continue
        if fence := _FENCE.match(text):
            yield from ("", _LEVEL * depth + keep_code(_code(remaining, fence[0], indent)), "", "")
            del parents[depth:]
            after_blank, first_depth = True, _NO_ITEM
            continue
        if item:
            numbered = item["number"] is not None
            if depth < first_depth or (depth < len(parents) and parents[depth].numbered != numbered):
                first_depth = depth
                yield ""
            parents[depth:] = [_Item(indent, indent + item.end(), numbered)]
            yield f"{_LEVEL * depth}{item['number'] + '.' if numbered else '-'} {text[item.end() :]}"
        elif after_blank or (text.startswith("#") and not depth):
            del parents[depth:]
            first_depth = _NO_ITEM
            yield _LEVEL * depth + text
        else:
            yield text
        after_blank = False


def _code(lines: Iterator[str], fence: str, indent: int) -> str:
    """Reads up to the closing fence, or to the end, since a reply can be cut short."""
    code = []
    for line in lines:
        if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            break
        code.append(line[:indent].lstrip(" ") + line[indent:])
    return "\n".join(code).rstrip("\n")
