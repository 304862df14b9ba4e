"""Chooses how a change is tried: by running tasks, or by replaying steps of recorded conversations."""

from collections.abc import Sequence

from agents_app.models import Agent
from agents_app.trials import plans
from agents_app.trials.replay import plans as replays
from agents_app.trials.variants import Variant
from rules_app.trials import services as suites
from rules_app.trials import task_selection
from thrice.core.errors import Invalid
from thrice.core.roles import Actor


def suits_replay(agent: Agent, variant: Variant) -> bool:
    return bool(variant.rule) and (not agent.pk or task_selection.converses(agent.slug))


def plan(
    actor: Actor,
    agent: Agent,
    variant: Variant,
    *,
    tasks: Sequence[str] | None = None,
    suite: str = "",
    replay: bool | None = None,
    provider: str = "",
    conversations: int | None = None,
) -> plans.Plan | replays.Replay:
    given, asked = tasks is not None or bool(suite), bool(replay or provider or conversations)
    if tasks is not None and suite:
        raise Invalid("Give tasks or a suite, not both.")
    if asked and not variant.rule:
        raise Invalid("Only a rule or a pattern can be replayed.", "replay")
    if asked and given:
        raise Invalid(
            "A replay takes the agent's recorded conversations, so give it no tasks or suite.", "replay"
        )
    if asked and replay is False:
        raise Invalid("Only a replay of a rule takes a provider or a number of conversations.", "replay")
    if asked or (replay is None and not given and suits_replay(agent, variant)):
        try:
            return replays.plan(actor, agent, variant, provider, conversations or replays.USUAL)
        except replays.NothingToReplay:
            # An agent that runs here may also have tasks that stand by themselves.
            if asked or not (agent.pk and task_selection.from_the_past(agent.slug, "", variant.tags, ())):
                raise
    if not agent.pk:
        raise Invalid(
            f"A trial of tasks needs an agent that runs here, and {agent} does not. "
            "Replay its recorded conversations instead.",
            "agent",
        )
    return plans.plan(agent, variant, texts=tasks, suite=suites.named(suite) if suite else None)
