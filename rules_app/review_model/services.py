"""Choosing the model that helps with reviews, and the language in which it writes."""

from django.db import transaction

from rules_app.language.identification import READABLE
from rules_app.models import ReviewChoice
from rules_app.patterns import selectors as patterns
from rules_app.review_model import selectors
from rules_app.review_model.selectors import AUTOMATIC, NONE, PROVIDER_PREFIX, WORKSPACE
from thrice.core import audit, workspace
from thrice.core.errors import Invalid
from thrice.core.roles import Actor, Right
from thrice.core.text import checked_slug
from thrice.llm import selectors as llm_selectors
from thrice.llm.models import Provider


@transaction.atomic
def choose(actor: Actor, model: str | None = None, code: str | None = None) -> None:
    """Sets the workspace's model, its language or both."""
    if model is not None:
        _choose_model(actor, WORKSPACE, model)
    if code is not None:
        _choose_language(actor, code)


@transaction.atomic
def choose_for_agent(actor: Actor, agent: str, model: str) -> None:
    """The agent need not have been seen yet, so that its first run can already be judged."""
    _choose_model(actor, checked_slug(agent), model)


def _choose_model(actor: Actor, agent: str, choice: str) -> None:
    actor.require(Right.ADMINISTER)
    before = selectors.review_models().choice(agent)
    if choice == AUTOMATIC:
        ReviewChoice.objects.filter(agent=agent).delete()
    else:
        ReviewChoice.objects.update_or_create(agent=agent, defaults={"provider": _provider_in(choice)})
    if choice != before:
        subject = f"agent:{agent}" if agent else "review model"
        audit.record(actor, "review_model.changed", subject, model=choice, before=before)


def _provider_in(choice: str) -> Provider | None:
    if choice == NONE:
        return None
    if not choice.startswith(PROVIDER_PREFIX):
        raise Invalid(f"Choose {AUTOMATIC}, {NONE} or {PROVIDER_PREFIX}NAME.", "model")
    provider = llm_selectors.named(choice.removeprefix(PROVIDER_PREFIX), "model")
    if provider.scripted:
        raise Invalid("The scripted stand-in cannot help with reviews.", "model")
    return provider


def _choose_language(actor: Actor, code: str) -> None:
    """Open patterns are drafted again. Notes need no reset, since each records its lesson's language."""
    if code not in READABLE:
        raise Invalid(f"Choose from {', '.join(sorted(READABLE))}.", "language")
    if (before := selectors.workspace_language()) != code:
        workspace.put(selectors.LANGUAGE_SETTING, code)
        patterns.find(status="open").filter(drafted_at_points__gt=0).update(drafted_at_points=0)
        audit.record(actor, "language.changed", "workspace language", language=code, before=before)
