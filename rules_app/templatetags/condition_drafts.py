from typing import Any

from django import template

from rules_app.condition_drafts import views
from rules_app.models import Rule

register = template.Library()


@register.inclusion_tag("rules_app/condition_drafts/offer.html", takes_context=True)
def condition_draft(context: template.RequestContext, rule: Rule, in_form: bool = False) -> dict[str, Any]:
    return {"request": context.request, **views.offer(rule, in_form=in_form)}
