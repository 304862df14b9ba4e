"""A rollout's part of a rule's page, in words."""

from dataclasses import dataclass
from typing import Any

from django import template
from django.utils.html import format_html_join

from rules_app.models import Rule
from rules_app.rollouts import periods, selectors
from rules_app.rollouts.verdicts import Measure

register = template.Library()


@dataclass(frozen=True)
class Bar:
    """An interval on an axis that has no difference in its middle and better to the right, in percent."""

    x: float
    width: float


@register.inclusion_tag("rules_app/rollouts/card.html", takes_context=True)
def rollout_of(context: template.RequestContext, rule: Rule) -> dict[str, Any]:
    rollout = periods.latest(rule.pk) if rule.version > 1 or rule.in_rollout else None
    later = rollout and selectors.is_large(rollout)
    comparison = selectors.compare(rollout) if rollout and not later else None
    return {"request": context["request"], "rule": rule, "comparison": comparison, "later": later}


@register.filter
def as_percent(part: float) -> str:
    return f"{100 * part:.{1 if 0 < min(part, 1 - part) < 0.1 else 0}f}%"


@register.filter
def interval_in_words(measure: Measure) -> str:
    low, high = _towards_better(measure)
    if not measure.is_rate:
        least, most = (_number(50 + 50 * each, 50) for each in (low, high))
        return f"Beats a task without it {least}% to {most}% of the time"
    if low > 0 or high < 0:
        least, most = map(_number, sorted((abs(100 * low), abs(100 * high))))
        return f"{least} to {most} points {'better' if low > 0 else 'worse'}"
    return f"From {_number(-100 * low)} points worse to {_number(100 * high)} better"


@register.filter
def interval_bar(measure: Measure) -> Bar:
    low, high = _towards_better(measure)
    reach = max(-low, high, 0.01) * 1.1
    return Bar(round(50 + 50 * low / reach, 1), round(50 * (high - low) / reach, 1))


@register.filter
def with_code(text: str) -> str:
    """Sets what stands between backticks as code."""
    parts = [*text.split("`"), ""]
    pairs = zip(parts[::2], parts[1::2], strict=False)
    return format_html_join(
        "",
        "{}{}",
        ((plain, format_html_join("", "<code>{}</code>", [[code]] * bool(code))) for plain, code in pairs),
    )


def _towards_better(measure: Measure) -> tuple[float, float]:
    low, high = measure.interval or (0, 0)
    return (-high, -low) if measure.lower_is_better else (low, high)


def _number(value: float, even: float = 0) -> str:
    """With a decimal only where rounding would hide which side of even it is on."""
    return f"{abs(value):.{1 if abs(value - even) < 3 else 0}f}"
