from typing import Any

from django import template

from thrice.llm import spending

register = template.Library()
register.filter("dollars", spending.dollars)


@register.inclusion_tag("thrice/llm/cap_notice.html")
def spending_cap_notice(link: bool = True) -> dict[str, Any]:
    """Says that model calls have stopped, if today's spending has reached the cap."""
    return {"today": spending.today(), "link": link}


@register.inclusion_tag("thrice/llm/unpriced_notice.html")
def unpriced_notice(only: str = "") -> dict[str, Any]:
    """Under a cap, names the providers that it has no price for."""
    today = spending.today()
    names = [] if today.daily_cap is None else [name for name in today.unpriced if only in ("", name)]
    return {"names": names, "assumed": spending.ASSUMED}
