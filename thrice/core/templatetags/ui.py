"""The pieces of interface that every page shares. Loaded in all templates."""

import json
import uuid
from datetime import datetime
from typing import Any

from django import template
from django.db.models import Model
from django.middleware.csrf import get_token
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from thrice.core import clock, diffs, navigation, paging, redaction, text
from thrice.core.errors import Invalid
from thrice.core.markup import render_markdown
from thrice.core.pages import FORM_KEY

register = template.Library()
register.filter("markdown", render_markdown)
register.filter("shorten", text.shorten)
register.filter("headline", text.headline)
register.filter("tokens", text.estimate_tokens)


@register.simple_tag(takes_context=True)
def form_keys(context: template.RequestContext) -> SafeString:
    """Goes in every form that posts: the CSRF token, and the key that makes sending it twice safe."""
    return format_html(
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<input type="hidden" name="{}" value="{}">',
        get_token(context["request"]),
        FORM_KEY,
        uuid.uuid4().hex,
    )


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@register.inclusion_tag("parts/button.html", takes_context=True)
def button(context: template.RequestContext, url: str, label: str, **options: Any) -> dict[str, Any]:
    """A button that posts. Options: `style`, `key`, `icon`, `confirm`, and `name` with `value`."""
    return {"url": url, "label": label, "keys": form_keys(context), **options}


@register.filter
def based_on(url: str, record: Any) -> str:
    """For a button that must be refused if the record gets a newer version than its page shows."""
    return f"{url}?base={record.version}"


@register.simple_tag(takes_context=True, name="navigation")
def navigation_entries(context: template.RequestContext) -> list[navigation.Entry]:
    return navigation.entries(context["request"].actor, context["request"].path)


@register.filter
def has_secrets(value: Any) -> bool:
    """Whether something is masked in a text, or in any column of a record."""
    return bool(redaction.secrets_in(list(vars(value).values()) if isinstance(value, Model) else value))


@register.inclusion_tag("parts/secrets.html", takes_context=True)
def secrets_note(
    context: template.RequestContext, kind: str, key: Any, *, delivered: bool = True
) -> dict[str, Any]:
    """Says that secrets are masked on this page, and offers an admin to reveal them."""
    warning = "" if delivered else redaction.NOT_DELIVERED
    return {"request": context["request"], "kind": kind, "key": key, "warning": warning}


@register.filter
def capped(count: int, most: int = paging.MANY) -> str:
    """For a count that stopped at `most`."""
    return str(count) if count < most else f"{most - 1}+"


@register.inclusion_tag("parts/diff.html")
def diff(old: str, new: str) -> dict[str, Any]:
    return {"changes": diffs.fold(diffs.compare(old, new)), "same": old == new}


@register.simple_tag
def status(value: str, label: str = "") -> SafeString:
    return format_html('<span class="status status-{}">{}</span>', value, label or value.capitalize())


@register.filter
def when(moment: datetime | None) -> str:
    """How long ago, or the date once that is over a week; the exact time is in the tooltip."""
    if moment is None:
        return ""
    seconds = (clock.now() - moment).total_seconds()
    local = timezone.localtime(moment)
    if not -60 < seconds < 7 * 86400:
        said = f"{local:%Y-%m-%d}" if seconds > 0 else f"{local:%Y-%m-%d %H:%M}"
    elif seconds < 60:
        said = "just now"
    else:
        size, unit = next(pair for pair in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= pair[0])
        said = f"{int(seconds // size)} {unit} ago"
    exact = f"{local:%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, said)


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@register.filter
def pretty(value: Any) -> str:
    """Indented JSON. Text that is not JSON comes back as it is."""
    if isinstance(value, str):
        try:
            value = text.parse_json(value)
        except Invalid:
            return str(value)
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


@register.filter
def at(mapping: dict[Any, Any], key: Any) -> Any:
    return mapping.get(key)


@register.filter
def left(whole: str, length: int) -> str:
    return whole[:length]


@register.filter
def pairs(values: dict[str, Any]) -> list[tuple[str, str]]:
    """For a mapping from outside, in which a key named "items" would shadow the method."""
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in values.items()
    ]
