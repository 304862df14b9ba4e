"""Lays out a replay: which steps, on which model, and what that will cost."""

from dataclasses import dataclass, replace

from agents_app.models import Agent
from agents_app.trials.plans import Estimate
from agents_app.trials.replay import conversations, steps
from agents_app.trials.replay.conversations import Conversation
from agents_app.trials.variants import Variant
from rules_app.delivery.selection import Selection
from rules_app.models import Comparison, Trial, TrialTask
from rules_app.review_model.selectors import review_models
from thrice.core.errors import Forbidden, Invalid
from thrice.core.roles import Actor, Right
from thrice.core.text import estimate_tokens
from thrice.llm import selectors as llm_selectors
from thrice.llm import spending
from thrice.llm.models import Provider
from thrice.llm.usage import Usage

USUAL, MOST = 40, 200
_USUAL_STEP = 200
_JUDGE_READS, _JUDGE_WRITES = 8000, 60


class NothingToReplay(Invalid):
    pass


@dataclass(frozen=True)
class Replay:
    agent: Agent
    variant: Variant
    provider: Provider
    trial: Trial
    comparison: Comparison
    tasks: list[TrialTask]
    conversations: list[Conversation]

    @property
    def steps(self) -> list[tuple[TrialTask, Conversation]]:
        return list(zip(self.tasks, self.conversations, strict=True))

    @property
    def left_out(self) -> str:
        return steps.in_words(self.trial.change["left_out"])

    @property
    def right(self) -> int:
        return sum(not task.is_evidence for task in self.tasks)

    @property
    def judged(self) -> int:
        return sum(task.scored_by == TrialTask.ScoredBy.JUDGE for task in self.tasks)

    @property
    def estimate(self) -> Estimate:
        change, judge, calls = self.trial.change, judge_for(self.agent.slug, self.provider), []
        for task, conversation in self.steps:
            read = conversation.tokens + conversations.tokens_of(conversation.offered(change["tools"]))
            for added in (0, estimate_tokens(change["delivered"])):
                calls.append((self.provider, Usage(read + added, _USUAL_STEP)))
                if task.scored_by == TrialTask.ScoredBy.JUDGE:
                    calls.append((judge, Usage(min(read + _USUAL_STEP, _JUDGE_READS), _JUDGE_WRITES)))
        priced = all(provider.priced for provider in {provider for provider, _ in calls})
        return Estimate(
            tasks=len(self.tasks),
            evidence=len(self.tasks) - self.right,
            runs=2 * len(self.tasks),
            calls=len(calls),
            tokens=sum(used.input_tokens + used.output_tokens for _, used in calls),
            cost=sum(spending.charge(*call).cost for call in calls) if priced else None,
        )


def chosen_for(agent: str) -> list[Provider]:
    """The models that an admin lets read the agent's runs: the one that it runs on, and its review model."""
    own = Provider.objects.filter(agents__slug=agent).first()
    return list(dict.fromkeys(filter(None, [own, review_models().for_outside_runs(agent)])))


def open_to(actor: Actor, agent: str) -> list[Provider]:
    """For an admin, naming a model is choosing it."""
    others = Provider.objects.order_by("name") if actor.may(Right.ADMINISTER) else []
    return list(dict.fromkeys([*chosen_for(agent), *others]))


def judge_for(agent: str, provider: Provider) -> Provider:
    return review_models().for_outside_runs(agent) or provider


def plan(actor: Actor, agent: Agent, variant: Variant, provider: str = "", most: int = USUAL) -> Replay:
    rule = variant.rule
    assert rule
    model = _model(actor, agent.slug, provider)
    choice = steps.choose(agent.slug, variant, most)
    if not (choice.wrong or choice.right):
        raise NothingToReplay(_why_nothing(agent, variant, choice))
    chosen = [(each, True) for each in choice.wrong] + [(each, False) for each in choice.right]
    tasks = [
        TrialTask(
            **{name: getattr(each.run, name) for name in ("task", "task_key", "tags")},
            source_run=each.run,
            step=each.step,
            call=each.call,
            scored_by=each.scored_by,
            is_evidence=wrong,
        )
        for (each, _), wrong in chosen
    ]
    cut = [conversation for (_, conversation), _ in chosen]
    trial = Trial(
        kind=Trial.Kind.REPLAY,
        title=variant.trial.title,
        pattern=variant.trial.pattern,
        scripted=model.scripted,
        change={
            "provider": model.pk,
            "model": model.name,
            "judge": judge_for(agent.slug, model).name,
            "by_admin": model not in chosen_for(agent.slug),
            "rule": replace(rule, enforce=False, fix=False).stored(),
            "delivered": Selection([rule]).prompt,
            "examples": [example.pk for example in variant.examples],
            "tools": conversations.usual_tools(agent),
            "inferred": sum(not each.tools for each in cut),
            "unprompted": sum(each.messages[0].role != "system" for each in cut),
            "left_out": dict(choice.left_out),
        },
    )
    comparison = Comparison(title=rule.full_text, rule_id=rule.id or None, rule_version=rule.version)
    return Replay(agent, variant, model, trial, comparison, tasks, cut)


def _model(actor: Actor, agent: str, name: str) -> Provider:
    if name:
        if (provider := llm_selectors.named(name)) not in open_to(actor, agent):
            raise Forbidden(
                f"Only an admin can send the conversations of {agent} to {provider}. "
                "Ask one to start the replay, or to make it the agent's review model."
            )
        return provider
    if chosen := chosen_for(agent):
        return chosen[0]
    if actor.may(Right.ADMINISTER) and Provider.objects.exists():
        raise Invalid(
            f"To replay the conversations of {agent}, choose a model that may read them.", "provider"
        )
    mend = "choose its review model" if Provider.objects.exists() else "connect one under Settings → Models"
    raise Invalid(f"No model may read the conversations of {agent} yet. An admin can {mend}.", "provider")


def _why_nothing(agent: Agent, variant: Variant, choice: steps.Choice) -> str:
    if choice.left_out:
        return f"No step of {agent} can be replayed for this. Left out: {steps.in_words(choice.left_out)}."
    if variant.rule and variant.rule.check:
        return f"Its check applies to no recorded step of {agent}, and nobody has corrected one for it."
    return (
        f"Nothing shows where {agent} broke this, so there is no step to replay. "
        "Give the rule a check, or correct a step that breaks it."
    )
