"""Which model may read whose text, and in which language it writes."""

from dataclasses import dataclass

from django.conf import settings
from django.db.models import Q

from rules_app import signals
from rules_app.language.identification import ENGLISH
from rules_app.models import ReviewChoice, Rule
from runs_app.models import Run
from runs_app.runs.rollups import run_counts
from thrice.core import workspace
from thrice.llm.models import Provider

AUTOMATIC = "automatic"
NONE = "none"
PROVIDER_PREFIX = "provider:"
LANGUAGE_SETTING = "language"
# In place of an agent's slug, as in the scope of a rule for all agents.
WORKSPACE = ""


@dataclass(frozen=True)
class ReviewModels:
    """Every agent's review model at one moment.

    An agent's choice outranks the workspace's. With neither, the model that an agent runs on reads the runs
    that were executed here, and no model reads a run from outside.
    """

    # What admins chose, by agent. None is the choice of no model.
    chosen: dict[str, Provider | None]
    # The model that each agent runs on, if it is set up here and is not scripted.
    own: dict[str, Provider]

    def __bool__(self) -> bool:
        return any(self.chosen.values()) or any(map(self.provider_for, self.own))

    def choice(self, agent: str) -> str:
        """`automatic`, `none`, or `provider:` and a name."""
        if agent not in self.chosen:
            return AUTOMATIC
        return f"{PROVIDER_PREFIX}{provider.name}" if (provider := self.chosen[agent]) else NONE

    def provider_for(self, agent: str) -> Provider | None:
        """It may read the agent's rules, and those of its runs that `readable_runs` selects."""
        return self.chosen.get(agent, self.chosen.get(WORKSPACE, self.own.get(agent)))

    def for_outside_runs(self, agent: str) -> Provider | None:
        return self.chosen.get(agent, self.chosen.get(WORKSPACE))

    def served_agents(self, field: str = "agent") -> Q:
        """Selects the rows whose agent has a review model for at least some of its runs."""
        if self.chosen.get(WORKSPACE):
            return ~Q(**{f"{field}__in": [agent for agent, model in self.chosen.items() if not model]})
        return Q(**{f"{field}__in": sorted(filter(self.provider_for, {*self.chosen, *self.own}))})

    def readable_runs(self, path: str = "") -> Q:
        """Selects the runs that their agent's review model may read. `path` leads to the run: `run__`."""
        served = self.served_agents(f"{path}agent")
        if WORKSPACE in self.chosen:
            return served
        by_choice = Q(**{f"{path}agent__in": sorted(self.chosen)})
        return served & (by_choice | Q(**{f"{path}source": Run.Source.EXECUTED}))


def review_models() -> ReviewModels:
    chosen = {}
    for choice in ReviewChoice.objects.select_related("provider"):
        if provider := choice.provider:
            # The admin chose this provider and no other. A review can wait until it answers again.
            provider.fallback = None
        chosen[choice.agent] = provider if provider and not provider.scripted else None
    own: dict[str, Provider] = signals.agent_providers_needed.ask(Provider)
    return ReviewModels(chosen, {agent: provider for agent, provider in own.items() if not provider.scripted})


def offered() -> list[Provider]:
    return list(Provider.objects.exclude(kind=Provider.Kind.SCRIPTED).order_by("name"))


def agents_sent_nowhere() -> list[str]:
    """Those whose own choice is no model, which keeps their text from a provider's embeddings too."""
    refusing = ReviewChoice.objects.filter(provider=None).exclude(agent=WORKSPACE)
    return list(refusing.order_by("agent").values_list("agent", flat=True))


def embedding_provider() -> str:
    """The name of the provider that is sent notes and rules for grouping, or "" if that is done here."""
    asked: str = settings.THRICE_EMBEDDING_MODEL
    return asked.removeprefix(PROVIDER_PREFIX) if asked.startswith(PROVIDER_PREFIX) else ""


def agents_with_no_judge(rule: Rule) -> list[str]:
    """The agents in a rule's scope whose reported runs no model may judge by its check."""
    if not rule.judged or rule.status == Rule.Status.RETIRED:
        return []
    models = review_models()
    counts = run_counts(rule.agent).filter(runs__gt=0)
    reporting = set(counts.filter(source=Run.Source.REPORTED).values_list("agent", flat=True))
    if rule.agent and rule.agent not in models.own and not counts.filter(source=Run.Source.EXECUTED).exists():
        reporting.add(rule.agent)
    return sorted(agent for agent in reporting if not models.for_outside_runs(agent))


def workspace_language() -> str:
    """The workspace's language, as a key of `READABLE`."""
    return str(workspace.get(LANGUAGE_SETTING, ENGLISH))
