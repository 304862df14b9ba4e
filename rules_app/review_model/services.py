"""Which model helps with an agent's reviews, and in which language it writes."""

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from rules_app import signals
from rules_app.language.identification import ENGLISH, READABLE
from rules_app.patterns import selectors as patterns
from thrice.core import audit, workspace
from thrice.core.errors import Invalid
from thrice.core.roles import Actor
from thrice.llm import selectors as llm_selectors
from thrice.llm.models import Provider

AUTOMATIC = "automatic"
NONE = "none"
PROVIDER_PREFIX = "provider:"
_SETTING = "review_model"
_LANGUAGE = "language"


def chosen() -> str:
    """`automatic`, `none`, or `provider:` and a name."""
    return str(workspace.get(_SETTING, AUTOMATIC))


def choices() -> list[tuple[str, str]]:
    """Each value that `chosen` may have, with its label."""
    names = _real_providers().order_by("name").values_list("name", flat=True)
    return [
        (AUTOMATIC, "Each agent’s own model, or else the first connected"),
        *((PROVIDER_PREFIX + name, name) for name in names),
        (NONE, "None"),
    ]


def workspace_language() -> str:
    """The workspace's language, as a key of `READABLE`."""
    return str(workspace.get(_LANGUAGE, ENGLISH))


@transaction.atomic
def choose(actor: Actor, model: str | None = None, code: str | None = None) -> None:
    """Sets the model, the language or both."""
    if model is not None:
        _choose_model(actor, model)
    if code is not None:
        _choose_language(actor, code)


def provider_for(agent: str) -> Provider | None:
    """By default the model that the agent already uses, or the first connected if it runs elsewhere."""
    choice, real = chosen(), _real_providers()
    if choice != AUTOMATIC:
        return None if choice == NONE else real.filter(name=choice.removeprefix(PROVIDER_PREFIX)).first()
    own: Provider | None = signals.agent_provider_needed.ask(Provider, agent=agent)
    if own:
        return None if own.scripted else own
    return real.exclude(name=settings.THRICE_EMBEDDING_MODEL.removeprefix(PROVIDER_PREFIX)).first()


def _real_providers() -> QuerySet[Provider]:
    return Provider.objects.exclude(kind=Provider.Kind.SCRIPTED).order_by("pk")


def _choose_model(actor: Actor, choice: str) -> None:
    if choice.startswith(PROVIDER_PREFIX):
        if llm_selectors.named(choice.removeprefix(PROVIDER_PREFIX), "model").scripted:
            raise Invalid("The scripted stand-in cannot help with reviews.", "model")
    elif choice not in (AUTOMATIC, NONE):
        raise Invalid(f"Choose {AUTOMATIC}, {NONE} or {PROVIDER_PREFIX}NAME.", "model")
    workspace.put(_SETTING, choice)
    audit.record(actor, "review_model.changed", "review model", model=choice)


def _choose_language(actor: Actor, code: str) -> None:
    """Open patterns are drafted again. Notes need no reset, since each records its lesson's language."""
    if code not in READABLE:
        raise Invalid(f"Choose from {', '.join(sorted(READABLE))}.", "language")
    if (before := workspace_language()) != code:
        workspace.put(_LANGUAGE, code)
        patterns.find(status="open").filter(drafted_at_points__gt=0).update(drafted_at_points=0)
        audit.record(actor, "language.changed", "workspace language", language=code, before=before)
