"""The parts of other apps' pages that show what was learned."""

from typing import Any

from django import template
from django.utils.html import format_html

from rules_app.corrections.views import form_context
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery.selection import OTHER_TAGS, REASONS, TRUNCATED
from rules_app.inbox.selectors import badge_count
from rules_app.language.headings import as_label
from rules_app.models import Comparison, Evidence, Example, Pattern, Receipt, Repeat, Rule
from rules_app.rules import differences, history, repeats
from rules_app.rules.views import merge_context
from runs_app.models import Reflection, Run
from thrice.core.text import shorten

register = template.Library()
register.simple_tag(history.latest_change, name="latest_rule_change")
register.filter("check_in_words", differences.check_in_words)
register.inclusion_tag("rules_app/rules/merge_preview.html", name="merge_preview")(merge_context)


@register.filter
def worded(rule: Any, length: int = 0) -> str:
    """A rule's text after its heading. The heading is never shortened, since any word can be its "not"."""
    text = shorten(rule.text, length) if length else rule.text
    if not rule.heading:
        return str(text)
    return format_html('<span class="under">{}</span> {}', as_label(rule.heading), text)


@register.inclusion_tag("rules_app/delivery/receipt.html")
def receipt(run: Run) -> dict[str, Any]:
    found = Receipt.objects.filter(run=run).first()
    results = {result.rule_id: result for result in run.check_results.select_related("version__rule")}
    if found is None:
        return {"run": run, "results": results}
    left_out = {
        "omitted": [
            (version, REASONS[reason]) for version, reason in delivery_selectors.with_texts(found.omitted)
        ],
        "out_of_scope": [
            (version, REASONS[OTHER_TAGS]) for version in delivery_selectors.for_other_tags(found)[:50]
        ],
    }
    return {
        "run": run,
        "receipt": found,
        "delivered": delivery_selectors.last_read(found),
        "changes": delivery_selectors.changes_in(found),
        "cut": any(entry["reason"] == TRUNCATED for entry in found.omitted),
        "memories": delivery_selectors.memories(run),
        "results": results,
        "examples": Example.objects.filter(pk__in=found.examples).select_related("rule"),
        **left_out,
    }


@register.inclusion_tag("rules_app/delivery/receipt_changes.html")
def receipt_changes(old: Run, new: Run) -> dict[str, Any]:
    before, after = (
        {version.rule_id: version for version in delivery_selectors.delivered(run)} for run in (old, new)
    )
    return {
        "issued": Receipt.objects.filter(run=new).exists(),
        "also_changed": delivery_selectors.other_differences(old, new),
        "added": [version for rule, version in after.items() if rule not in before],
        "edited": [
            version
            for rule, version in after.items()
            if rule in before and before[rule].wording != version.wording
        ],
        "removed": [version for rule, version in before.items() if rule not in after],
    }


@register.inclusion_tag("rules_app/corrections/form.html", takes_context=True)
def correction_form(context: template.RequestContext, run: Run) -> dict[str, Any]:
    return {"request": context.request, **form_context(context.request, run)}


@register.inclusion_tag("rules_app/corrections/of_run.html", takes_context=True)
def corrections(context: template.RequestContext, run: Run) -> dict[str, Any]:
    found = run.corrections.select_related("rule", "evidence__pattern", "repeat__rule").order_by("pk")
    return {"request": context.request, "run": run, "corrections": found}


@register.simple_tag
def patterns_of(listed: list[Reflection]) -> dict[int | None, Pattern | None]:
    """By reflection id, the pattern that it is evidence for."""
    found = Evidence.objects.filter(reflection__in=list(listed)).select_related("pattern")
    return {piece.reflection_id: piece.pattern for piece in found.defer("vector", "pattern__summary")}


@register.simple_tag
def inbox_size() -> int:
    return badge_count()


@register.inclusion_tag("rules_app/rules/repeat.html", takes_context=True)
def repeat(context: template.RequestContext, found: Repeat, run: Run) -> dict[str, Any]:
    return {"request": context["request"], "repeat": found, "run": run, "remedy": repeats.remedy_for(found)}


@register.inclusion_tag("agents_app/trials/card.html", takes_context=True)
def trials_of(context: template.RequestContext, tried: Rule | Pattern) -> dict[str, Any]:
    of_it = {"rule": tried} if isinstance(tried, Rule) else {"trial__pattern": tried}
    comparisons = Comparison.objects.filter(**of_it).select_related("trial").order_by("-pk")[:5]
    about = f"{tried._meta.model_name}={tried.pk}"
    return {"request": context["request"], "comparisons": comparisons, "about": about}
