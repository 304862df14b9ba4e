"""A step's text or a call's arguments, in the form that reads best."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.utils.safestring import SafeString

from runs_app.images import markers
from runs_app.runs.blocks import as_text
from thrice.core import json_tree
from thrice.core.message_markup import render_message
from thrice.core.text import shorten

PREVIEW = 6000
# How much of a text is shown to a reader who asks for more. All of it can be opened as plain text.
LONGEST = 100_000
_GLANCE = 200
_SECONDS_A_PAGE = 2


@dataclass(frozen=True)
class Text:
    source: str
    length: int
    # A tree or rendered Markdown, or None if the source reads best.
    html: SafeString | None = None
    value: Any = None

    @property
    def cut(self) -> bool:
        return self.length > len(self.source)

    @property
    def cut_json(self) -> bool:
        """Its start is no tree, but the whole of it may be."""
        return self.cut and self.length <= json_tree.LONGEST_PARSED and json_tree.may_be_json(self.source)

    @property
    def glance(self) -> str:
        return shorten(self.source, _GLANCE) if self.value is None else json_tree.glance(self.value, _GLANCE)


class Renderer:
    """For one page. Should its texts use up its time, the remaining ones are shown as their source."""

    def __init__(self) -> None:
        self._deadline = time.thread_time() + _SECONDS_A_PAGE

    def text(self, text: str, length: int = 0, *, prose: bool = False, most: int = PREVIEW) -> Text:
        """`length` is that of the whole, if `text` is only its start. Only `prose` is read as Markdown."""
        # Attached images are shown as pictures instead, and some replies open with blank lines.
        words = markers.words(text).strip("\r\n") if prose else markers.words(text)
        text, source, length = words, words[:most], max(length, len(text)) - len(text) + len(words)
        if time.thread_time() > self._deadline:
            return Text(source, length)
        if (value := json_tree.parse(text if most > PREVIEW else source)) is not None:
            return Text(source, length, json_tree.render(value), value)
        return Text(source, length, render_message(source) if prose else None)


def tree(written: Any, picked: Collection[json_tree.Path] = ()) -> Text:
    """For JSON as text or as a stored value. The values at the `picked` paths are marked."""
    source = as_text(written)
    value = json_tree.parse(source)
    return Text(
        source[:LONGEST], len(source), None if value is None else json_tree.render(value, picked), value
    )
