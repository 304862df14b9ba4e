"""The parts of other pages that say which model reviews what, and let an admin choose it."""

from typing import Any
from urllib.parse import urlsplit

from django import template
from django.conf import settings
from django.db.models import Count, Q

from rules_app.language.embedding_models import DEFAULT_MODEL, is_english_only
from rules_app.language.identification import ENGLISH, READABLE
from rules_app.models import Rule, Unchecked
from rules_app.review_model import assistant, lessons, reflections, selectors
from rules_app.review_model.selectors import AUTOMATIC, NONE, PROVIDER_PREFIX, WORKSPACE
from runs_app.models import Run
from runs_app.runs.rollups import run_counts
from thrice.core import workspace
from thrice.llm.models import Provider

register = template.Library()


@register.inclusion_tag("rules_app/review_model/form.html", takes_context=True)
def workspace_review_model(context: template.RequestContext) -> dict[str, Any]:
    language, models = selectors.workspace_language(), selectors.review_models()
    return {
        "request": context.request,
        "languages": READABLE.items(),
        "language": language,
        "by_wording": language != ENGLISH
        and is_english_only(settings.THRICE_EMBEDDING_MODEL or DEFAULT_MODEL),
        "discarded": workspace.get(lessons.DISCARDED),
        "choices": [
            (AUTOMATIC, "Each agent’s own, and none for outside agents"),
            *(
                (PROVIDER_PREFIX + provider.name, f"{provider}, for outside agents too")
                for provider in selectors.offered()
            ),
            (NONE, "None"),
        ],
        "chosen": models.choice(WORKSPACE),
        "exceptions": [(agent, models.chosen[agent]) for agent in sorted(models.chosen) if agent],
        "problem": workspace.get(assistant.PROBLEM),
    }


@register.inclusion_tag("rules_app/review_model/of_agent.html", takes_context=True)
def agent_review_model(context: template.RequestContext, slug: str, set_up: object) -> dict[str, Any]:
    """`set_up` is the agent's set-up, or None if it only runs elsewhere."""
    models, offered = selectors.review_models(), selectors.offered()
    if WORKSPACE in models.chosen:
        otherwise = f"The workspace’s: {models.chosen[WORKSPACE] or 'none'}"
    else:
        otherwise = "Its own, for runs executed here" if slug in models.own else "Not chosen"
    outside = models.for_outside_runs(slug)
    return {
        "request": context.request,
        "slug": slug,
        "provider": models.provider_for(slug),
        "outside": outside,
        "chosen": models.choice(slug),
        "offered": offered,
        "choices": [
            (AUTOMATIC, otherwise),
            *((PROVIDER_PREFIX + each.name, f"{each} at {host(each)}") for each in offered),
            (NONE, "None"),
        ],
        "embedding_provider": selectors.embedding_provider(),
        **({} if outside else _needing_a_judge(slug, runs_here=bool(set_up))),
    }


def _needing_a_judge(slug: str, runs_here: bool) -> dict[str, Any]:
    if runs_here and not run_counts(slug).filter(source=Run.Source.REPORTED, runs__gt=0).exists():
        return {}
    rules = Rule.objects.filter(agent__in=["", slug], status=Rule.Status.ACTIVE, check_spec__isnull=False)
    return {
        "judged_rules": [rule for rule in rules.order_by("pk") if rule.judged and not rule.expired],
        # The agent is not filtered on, or the database might go through all of that agent's runs.
        **Unchecked.objects.filter(needs_judge=True).aggregate(
            waiting=Count("pk", filter=Q(run__agent=slug))
        ),
    }


@register.inclusion_tag("rules_app/review_model/reflection_offer.html", takes_context=True)
def reflection_offer(context: template.RequestContext, slug: str) -> dict[str, Any]:
    count = reflections.awaiting_request(slug)
    provider = selectors.review_models().for_outside_runs(slug) if count else None
    return {
        "request": context.request,
        "slug": slug,
        "count": count,
        "provider": provider,
        "more": count == reflections.MOST_COUNTED,
    }


@register.inclusion_tag("rules_app/review_model/no_judge.html")
def no_judge(rule: Rule) -> dict[str, Any]:
    return {"rule": rule, "agents": selectors.agents_with_no_judge(rule)}


@register.inclusion_tag("rules_app/review_model/of_provider.html")
def reviewed_by(provider: Provider) -> dict[str, Any]:
    agents = list(provider.review_choices.order_by("agent").values_list("agent", flat=True))
    return {
        "of_workspace": WORKSPACE in agents,
        "agents": [agent for agent in agents if agent],
        "embeds": provider.name == selectors.embedding_provider(),
    }


@register.filter
def host(provider: Provider) -> str:
    return urlsplit(provider.base_url).hostname or ""
