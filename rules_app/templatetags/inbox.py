"""The rows of the inbox's queue."""

from functools import lru_cache
from typing import Any

from django import template
from django.template.loader import render_to_string

from rules_app.inbox.selectors import Item
from thrice.core.text import headline

register = template.Library()
_LONGEST_KEPT = 1000


@register.simple_tag
def queue_row(item: Item, current: str, query: str, selectable: bool) -> str:
    """`query` is the page's query string, without the item."""
    record, draw = item.record, _drawn if len(query) < _LONGEST_KEPT else _drawn.__wrapped__
    return draw(
        key=item.key,
        kind=item.kind,
        stamp=item.stamp,
        title=headline(record.title, 200),
        owner=str(record.of_agent or getattr(record, "panel", "")),
        explains=record.explains,
        scripted=getattr(record, "scripted", False),
        assignee=str(item.mark.assignee or "") if item.mark else "",
        comments=item.comments,
        current=item.key == current,
        query="?" if query in ("", "?") else f"{query}&",
        selectable=selectable,
    )


@lru_cache(512)
def _drawn(**shown: Any) -> str:
    """Every key press draws the queue again, and few of its rows have changed."""
    return render_to_string("rules_app/inbox/row.html", shown)
