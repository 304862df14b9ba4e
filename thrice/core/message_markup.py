"""The Markdown of a message in a conversation, which is evidence and was not always meant as Markdown.

Unlike a playbook, it keeps whatever might be code: underscores, backslashes, entities, tags, line breaks and
indentation. If rendering would lose a word or take long, there is no rendering.
"""

import re
from collections import Counter
from html import escape, unescape
from typing import Any

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from thrice.core.markup import TAGS
from thrice.core.text import storable

_WORD = re.compile(r"[^\W_]+")
_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)
# As in __init__, src/*.py, **/*.ts, a**2 and COUNT(*).
_NO_EMPHASIS = re.compile(
    r"_+|(?<=/)\*+|(?<![^\s(])\*++(?=/)|(?<=[A-Za-z0-9])\*++(?=[A-Za-z0-9(])|(?<=[^\w\s*])\*(?=[^\w\s*])"
)
_PLAIN = {"paragraph_open", "paragraph_close", "inline", "text", "hardbreak"}
_UNDER_A_TABLE_HEAD = re.compile(r"^[-|:> \t]++$", re.MULTILINE)


class _TooIntricate(Exception):
    pass


def _as_typed(state: StateInline, silent: bool) -> bool:
    state.env["looks"] -= 1
    if state.env["looks"] < 0:
        raise _TooIntricate
    if state.src[state.pos] == "\n":
        if not silent:
            state.push("hardbreak", "br", 0)
        state.pos += 1
        return True
    if found := _NO_EMPHASIS.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _adjust_blocks(state: StateCore) -> None:
    for token in state.tokens:
        token.hidden = False
        if token.nesting == 1 and not token.level:
            token.attrs["dir"] = "auto"
        if token.type == "list_item_open" and token.info:
            token.attrs["value"] = token.info
        elif token.type == "bullet_list_open" and token.markup == "+":
            token.attrs["class"] = "plus"
        elif token.type in ("heading_open", "heading_close"):
            # A message's headings stand below the page's own.
            token.tag = f"h{min(int(token.tag[1]) + 3, 6)}"
        elif token.tag in ("th", "td") and (style := token.attrs.pop("style", "")):
            token.attrs["class"] = str(style).removeprefix("text-align:")


def _fence(_: Any, tokens: list[Token], at: int, *__: Any) -> str:
    info = tokens[at].info.strip()
    label = f'<span class="language">{escape(info)}</span>' if info else ""
    return f"<pre>{label}<code>{escape(tokens[at].content)}</code></pre>"


def _image(_: Any, tokens: list[Token], at: int, *__: Any) -> str:
    """A remote image would tell its host who read the page, and whatever a model put in the address."""
    address, title = (escape(str(tokens[at].attrs.get(name, ""))) for name in ("src", "title"))
    return (
        f'<a href="{address}" title="{title or address}">[image: {escape(tokens[at].content) or address}]</a>'
    )


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        # Anything else, such as handlers[0](event), stays as it was typed.
        return bool(_ADDRESS.match(url))

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


_PARSER = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.disable(["reference", "lheading", "html_block", "html_inline", "entity", "escape", "newline"])
_PARSER.inline.ruler.before("text", "as_typed", _as_typed)
_PARSER.core.ruler.after("block", "adjust_blocks", _adjust_blocks)
_PARSER.add_render_rule("fence", _fence)
_PARSER.add_render_rule("image", _image)
_PARSER.add_render_rule("hardbreak", lambda *_: "<br>")
_CLEANER = nh3.Cleaner(
    tags={*TAGS, "s", "span"},
    attributes={"a": {"href", "title"}, "li": {"value"}, "*": {"dir"}},
    allowed_classes={"ul": {"plus"}, "span": {"language"}}
    | {tag: {"right", "center"} for tag in ("th", "td")},
    url_schemes={"http", "https", "mailto"},
)


def render_message(text: str) -> SafeString | None:
    """None if the text is best shown as it is."""
    text = storable(text).replace("\r\n", "\n").replace("\r", "\n")
    # A table fills its short rows up, so a few characters can ask for thousands of cells.
    columns = max((line.count("|") for line in _UNDER_A_TABLE_HEAD.findall(text)), default=0)
    if columns * text.count("\n") > len(text) + 1000:
        return None
    try:
        # Brackets that never close have the parser look at the same characters again and again.
        tokens = _PARSER.parse(text, {"looks": len(text) + 1000})
    except _TooIntricate:
        return None
    if all(each.type in _PLAIN for token in tokens for each in (token, *(token.children or ()))):
        return None
    html = _CLEANER.clean(_PARSER.renderer.render(tokens, _PARSER.options, {}))
    # Markdown drops a row's surplus cells, and whatever is nested too deeply.
    lost = Counter(_WORD.findall(text)) - Counter(_WORD.findall(unescape(html)))
    return None if lost else mark_safe(html)
