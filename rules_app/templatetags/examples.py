"""How pages show the text of an example."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from rules_app.language.particulars import MARK

register = template.Library()


@register.filter
def with_marks(text: str) -> SafeString:
    """Highlights the marks, such as [name], that stand in for particulars."""
    *parts, rest = MARK.split(text)
    marked = format_html_join("", "{}<mark>[{}]</mark>", zip(parts[::2], parts[1::2], strict=True))
    return format_html("{}{}", marked, rest)
