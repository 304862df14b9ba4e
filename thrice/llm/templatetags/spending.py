from collections.abc import Iterable
from typing import Any

from django import template

from thrice.llm import spending

register = template.Library()
register.filter("dollars", spending.dollars)


@register.inclusion_tag("thrice/llm/cap_notice.html")
def spending_cap_notice(link: bool = True, beside: Iterable[Any] = ()) -> dict[str, Any]:
    """Says that the cap has stopped model calls, unless one of the health problems `beside` it does."""
    told = any(problem.key == spending.CAP_PROBLEM for problem in beside)
    return {} if told else {"today": spending.today(), "link": link}


@register.inclusion_tag("thrice/llm/unpriced_notice.html")
def unpriced_notice(only: str = "") -> dict[str, Any]:
    """Under a cap, names the providers that it has no price for."""
    today = spending.today()
    names = [] if today.daily_cap is None else [name for name in today.unpriced if only in ("", name)]
    return {"names": names, "only": only, "assumed": spending.ASSUMED}
